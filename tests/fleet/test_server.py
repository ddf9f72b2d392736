"""The server's options, and the shortcuts that must not change any count."""

from dataclasses import replace

import pytest

from retrylab.fleet.simulator import call, driver
from retrylab.fleet.simulator.model import Fleet
from retrylab.formats.errors import InputError
from retrylab.network.scenario import SCENARIOS
from retrylab.policy.model import PRESETS
from support.fleets import fleet, policy, result_of, server_down, signal_lost

ONCE = policy(maxRetries=0)


@pytest.mark.parametrize(("queue_ms", "served"), [(1000, 100), (250, 25), (0, 1)])
def test_a_bounded_queue_takes_that_much_work_and_sheds_the_rest(queue_ms, served):
    result = result_of(ONCE, fleet(capacity_rps=100, queue_ms=queue_ms))
    assert (result.metrics.succeeded, result.server.shed) == (served, 1000 - served)
    assert result.server.longest_wait_ms == (served - 1) * 10


@pytest.mark.parametrize("server", [{}, {"queue_ms": 100}])
def test_a_shed_request_is_told_when_to_come_back(server):
    burst = fleet(devices=20, capacity_rps=100, shed_retry_after_s=7, **server)
    assert result_of(policy(jitter=None), burst).requests[70] == 10
    assert result_of(policy(jitter=None, retryAfter=None), burst).requests[10] == 10
    other_header = policy(jitter=None, retryAfter={"headers": ["retry-after-ms"]})
    assert result_of(other_header, burst).requests[10] == 10


@pytest.mark.parametrize("server", [{}, {"queue_ms": 50}])
def test_capacity_climbs_from_a_tenth_after_a_server_outage(server):
    busy = fleet(*server_down(1000, 2000), devices=40, calls=140, every_ms=100, spread_ms=100)
    served = result_of(ONCE, replace(busy, capacity_rps=200, warm_up_ms=10_000, **server)).served
    by_second = [sum(served[start : start + 10]) for start in range(0, 140, 10)]
    assert by_second[0] == pytest.approx(200, abs=5)
    assert by_second[3:12] == pytest.approx([29 + 18 * n for n in range(1, 10)], abs=6)
    assert by_second[13] == pytest.approx(200, abs=2)


def test_a_lost_signal_leaves_the_server_warm():
    busy = fleet(*signal_lost(0, 2000), devices=20, calls=50, every_ms=100, capacity_rps=100)
    assert result_of(ONCE, replace(busy, warm_up_ms=10_000)) == result_of(ONCE, busy)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"queue_ms": 1000}, "queue-ms: applies only to a server that has a capacity"),
        ({"warm_up_ms": 1}, "warm-up: applies only"),
        ({"capacity_rps": 1, "queue_ms": -1}, "queue-ms: must be from 0"),
        ({"capacity_rps": 1, "warm_up_ms": float("nan")}, "warm-up: must be from 0"),
        ({"capacity_rps": 1, "overload": "queue", "shed_retry_after_s": 1}, "sheds no request"),
    ],
)
def test_a_server_option_that_cannot_apply_is_refused(settings, named):
    with pytest.raises(InputError, match=named):
        Fleet(**settings)


def test_staleness_is_the_age_of_the_newest_good_answer():
    polling = fleet(*server_down(25_000, 55_000), devices=3, calls=10, every_ms=10_000)
    figures = result_of(ONCE, polling).figures
    assert figures.staleness_max_ms.value == 40_000
    assert figures.staleness_p95_ms.value == pytest.approx(35_000)
    assert result_of(ONCE, replace(polling, calls=1)).figures.staleness_max_ms is None


def test_an_answer_after_the_last_poll_does_not_make_a_policy_look_staler():
    polling = fleet(*server_down(1500, 6000), devices=1, calls=4, every_ms=1000)
    patient = result_of(policy(jitter=None), polling)
    assert patient.metrics.succeeded == 4
    for result in (patient, result_of(ONCE, polling)):
        assert result.figures.staleness_max_ms.value == 3000


@pytest.mark.parametrize("key", SCENARIOS.by_key)
def test_the_shortcut_for_steady_attempts_changes_nothing(key, monkeypatch):
    crowd = Fleet(SCENARIOS.by_key[key], devices=8, spread_ms=3000).with_suggested_calls()
    policies = [PRESETS.resolve(name) for name in ("naive", "payments")]
    quick = [result_of(each, crowd) for each in policies]
    monkeypatch.setattr(call, "run_steadily", lambda *_: None)
    assert [result_of(each, crowd) for each in policies] == quick


@pytest.mark.parametrize("server", [{}, {"overload": "queue"}, {"queue_ms": 500}])
def test_devices_that_are_dropped_from_memory_come_back_as_they_were(server, monkeypatch):
    tunnel = SCENARIOS.by_key["tunnel"]
    crowd = Fleet(tunnel, 60, calls=5, every_ms=1500, spread_ms=2000, capacity_rps=12, **server)
    whole = result_of(PRESETS.resolve("mobile-default"), crowd)
    monkeypatch.setattr(driver, "MAX_DEVICES_IN_MEMORY", 5)
    assert result_of(PRESETS.resolve("mobile-default"), crowd) == whole
