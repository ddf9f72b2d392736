import gc
import math
import socket
from dataclasses import replace

import pytest

from retrylab.analysis.energy import energy_joules
from retrylab.fleet.comparison.compare import compare
from retrylab.fleet.runner import SimulationRunner
from retrylab.fleet.simulator.messages import SimulatedRequest
from retrylab.fleet.simulator.model import Fleet
from retrylab.formats.errors import InputError
from retrylab.network.scenario import SCENARIOS
from retrylab.policy.model import PRESETS
from retrylab.record.model.run import Run
from retrylab.request.model import Body, Pair, Request
from support.fleets import fleet, policy, result_of, server_down, signal_lost

POST = SimulatedRequest(method="POST")
SLOW_LINK = {"network": {"kind": "cellular", "rttMs": 200}}


def busy_slices(result):
    return {number: count for number, count in enumerate(result.requests) if count}


@pytest.mark.parametrize(("chance", "retries"), [(0.5, 0), (0.5, 3), (0.3, 1), (0.8, 5)])
def test_success_and_attempts_follow_their_closed_forms(chance, retries):
    devices = 10_000
    flaky = fleet({"server": {"status": 503, "percent": chance * 100}}, devices=devices)
    figures = result_of(policy(maxRetries=retries), flaky).figures
    success = 1 - chance ** (retries + 1)
    error = math.sqrt(success * (1 - success) / devices)
    assert figures.success_rate.value == pytest.approx(success, abs=4 * error)
    assert figures.attempts_per_call.value == pytest.approx(success / (1 - chance), rel=0.02)


def test_without_jitter_clients_retry_in_one_spike_and_with_it_they_spread():
    outage = fleet(*server_down(0, 400))
    assert busy_slices(result_of(policy(jitter=None), outage)) == {0: 1000, 10: 1000}
    spread = result_of(policy(), outage).requests
    assert sum(spread[5:15]) == 1000
    assert max(spread[1:]) < 140


class TestAQueueingServerAfterAnOutage:
    """Its usual load is 50 requests a second, and it can serve 70."""

    crowd = fleet(
        *signal_lost(10_000, 20_000),
        devices=100,
        calls=60,
        every_ms=2000,
        spread_ms=2000,
        capacity_rps=70,
        overload="queue",
    )

    def result(self, **brakes):
        eager = policy(maxRetries=5, backoff="fixed", timeouts={"attemptMs": 1000}, **brakes)
        return result_of(eager, self.crowd)

    def test_naive_retries_keep_it_down(self):
        result = self.result()
        assert result.figures.recover_ms.value == math.inf
        assert sum(result.served[400:]) == 0
        assert result.overloaded_until_ms > self.crowd.last_start_ms

    @pytest.mark.parametrize(
        "brake", [{"budget": {}}, {"breaker": {"counts": "attempts", "openMs": 15_000}}]
    )
    def test_a_budget_or_a_breaker_lets_it_recover(self, brake):
        result = self.result(**brake)
        assert result.figures.recover_ms.value < 20_000
        assert sum(result.served[600:]) == pytest.approx(sum(result.started[600:]), abs=5)


def test_a_request_arrives_after_the_handshakes_and_half_a_round_trip():
    plain = fleet(SLOW_LINK, devices=3, exchange=SimulatedRequest(tls=False))
    assert busy_slices(result_of(policy(), plain)) == {3: 3}
    result = result_of(policy(), fleet(SLOW_LINK, devices=3, calls=2, every_ms=1000))
    assert busy_slices(result) == {5: 3, 11: 3}
    assert [call.end_ms for call in result.sample.calls] == [600, 1200]


@pytest.mark.parametrize(("capacity", "served"), [(1000, 100), (25, 2), (5, 0)])
def test_shedding_serves_a_tenth_of_the_capacity_in_a_slice(capacity, served):
    result = result_of(policy(maxRetries=0), fleet(capacity_rps=capacity))
    assert (result.metrics.succeeded, result.requests) == (served, [1000])


def test_shedding_carries_fractions_over():
    steady = fleet(devices=5, calls=100, every_ms=100, capacity_rps=2.3)
    assert result_of(policy(maxRetries=0), steady).metrics.succeeded == 23


def test_a_queue_also_serves_those_who_gave_up():
    impatient = policy(maxRetries=1, jitter=None, timeouts={"attemptMs": 1000})
    result = result_of(impatient, fleet(capacity_rps=100, overload="queue"))
    assert result.metrics.succeeded == 100
    assert result.metrics.succeeded_after_retry == 0
    assert result.served == [10] * 10


def test_a_queue_moves_on_while_a_device_is_in_a_dead_zone():
    dead = [{"atMs": 100, "signal": "dead"}, {"atMs": 5000, "signal": "ok"}]
    queued = fleet(*dead, devices=1, calls=2, capacity_rps=1, overload="queue")
    assert [call.end_ms for call in result_of(policy(), queued).sample.calls] == [0, 5000]


def test_a_stand_in_takes_none_of_the_capacity_and_each_device_has_its_own_count():
    once = fleet({"server": {"next": 1}}, devices=10, capacity_rps=100)
    result = result_of(policy(jitter=None, baseDelayMs=0), once)
    assert (result.metrics.succeeded_after_retry, result.requests) == (10, [20])


def test_a_capacity_that_is_never_reached_changes_nothing():
    free = Fleet(SCENARIOS.resolve("commute"), 40, spread_ms=3000).with_suggested_calls()
    policies = [PRESETS.resolve("mobile-default")]
    ample = compare(policies, replace(free, capacity_rps=1e6))
    assert ample.results == compare(policies, free).results


def test_devices_start_evenly_within_the_spread():
    requests = result_of(policy(), fleet(devices=5000, spread_ms=1000)).requests
    assert len(requests) == 10
    assert all(400 < count < 600 for count in requests)


def test_changing_the_policy_leaves_the_network_as_it_was():
    flaky = fleet({"server": {"percent": 50}}, devices=1, calls=40, every_ms=10)
    first_tries = [
        [call.attempts[0].status for call in result_of(each, flaky).sample.calls]
        for each in (policy(maxRetries=0), policy(maxRetries=5, jitter=None))
    ]
    assert first_tries[0] == first_tries[1]
    assert set(first_tries[0]) == {200, 503}


@pytest.mark.parametrize(
    ("unsafe", "unkeyed", "keyed", "succeeded"),
    [("always", 50, 0, 50), ("keyed", 0, 50, 50), ("never", 50, 0, 0)],
)
def test_duplicate_writes_with_a_key_are_kept_apart(unsafe, unkeyed, keyed, succeeded):
    lossy = fleet({"loseResponses": {"next": 1}}, devices=50, exchange=POST)
    result = result_of(policy(unsafeMethods=unsafe), lossy)
    assert result.figures.duplicate_writes.value == unkeyed
    assert result.figures.keyed_duplicates.value == keyed
    assert result.metrics.succeeded == succeeded


@pytest.mark.parametrize(
    ("outcome", "settings"),
    [
        ("failed", {"maxRetries": 0}),
        ("rejected", {"breaker": {"failureThreshold": 1, "counts": "attempts"}}),
        ("cancelled", {"device": {"whenBackgrounded": "cancel"}, "baseDelayMs": 5000}),
    ],
)
def test_a_write_that_arrived_counts_however_its_call_fell_short(outcome, settings):
    steps = {"loseResponses": {"next": 1}}, {"atMs": 3000, "app": "background"}
    always = policy(unsafeMethods="always", jitter=None, **settings)
    result = result_of(always, fleet(*steps, devices=50, exchange=POST))
    [call] = result.sample.calls
    assert (call.outcome, [each.reached for each in call.attempts]) == (outcome, [True])
    assert result.figures.duplicate_writes.value == 50


def test_reads_and_requests_that_were_not_carried_out_are_no_duplicates():
    always = policy(unsafeMethods="always")
    for harmless in (
        fleet({"loseResponses": {"next": 1}}, devices=50),
        fleet({"server": {"next": 2}}, devices=50, exchange=POST),
        fleet(devices=50, capacity_rps=100, exchange=POST),
    ):
        result = result_of(always, harmless)
        assert result.metrics.retries > 0
        assert result.figures.duplicate_writes.value == 0


def test_the_request_gives_its_size_its_scheme_and_its_own_key():
    request = Request(
        method="post",
        url="http://user:hunter2@api.test/orders",
        headers=(Pair("idempotency-key", "abc"),),
        body=Body.raw("x" * 5000),
    )
    exchange = SimulatedRequest.of(request)
    assert (exchange.method, exchange.tls, exchange.is_keyed(policy())) == ("POST", False, True)
    assert 5100 < exchange.request_bytes < 5400
    assert "hunter2" not in result_of(policy(), fleet(exchange=exchange)).sample.to_json()


def test_a_held_call_that_nothing_can_release_is_cancelled():
    patient = policy(timeouts={"totalMs": None}, device={"whenOffline": "wait"})
    result = result_of(patient, fleet({"signal": "lost"}, devices=7))
    assert (result.metrics.cancelled, result.metrics.attempts, result.requests) == (7, 0, [])


def test_the_figures_of_one_device_are_those_of_its_sample():
    alone = Fleet(SCENARIOS.resolve("commute"), devices=1).with_suggested_calls()
    result = result_of(PRESETS.resolve("quick-to-give-up"), alone)
    sample = Run.from_json(result.sample.to_json())
    attempts = [attempt for call in sample.calls for attempt in call.attempts]
    assert sample.metrics == result.metrics
    assert result.figures.joules_per_call.value * 12 == pytest.approx(energy_joules(sample), 0.001)
    assert result.figures.bytes_per_call.value * 12 == pytest.approx(
        sum(attempt.bytes_up + attempt.bytes_down for attempt in attempts)
    )


def test_the_series_for_charts_run_to_the_last_call():
    result = result_of(policy(jitter=None), fleet(*server_down(0, 400), devices=10))
    assert result.served_share() == [0] * 10 + [1]
    assert result.started_share() == [1] * 11
    assert result.load_rps(1) == [100, *[0] * 9, 100]
    assert result.load_rps() == [10] * 11


def test_it_opens_no_socket(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.setattr(socket, "getaddrinfo", None)
    exchange = SimulatedRequest.of(Request(url="http://api.test/"))
    assert result_of(policy(), fleet(devices=5, exchange=exchange)).metrics.succeeded == 5


def test_finished_devices_leave_nothing_for_the_collector():
    def garbage(devices):
        gc.collect()
        gc.disable()
        try:
            result_of(policy(breaker={}), fleet(devices=devices, calls=3, capacity_rps=100))
            return gc.collect()
        finally:
            gc.enable()

    assert garbage(300) <= garbage(3) + 100


@pytest.mark.parametrize("capacity", [None, 500])
def test_progress_only_rises_and_ends_at_one(capacity):
    seen = []
    compare(
        [policy(), policy()],
        fleet(devices=2500, capacity_rps=capacity),
        SimulationRunner(seen.append),
    )
    assert len(seen) > 5
    assert seen == sorted(seen)
    assert seen[-1] == 1


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"devices": 0}, "clients: must be from 1"),
        ({"devices": 1_000_001}, "limit of 1,000,000"),
        ({"calls": 10_001}, "limit of 10,000"),
        ({"devices": 1_000_000, "calls": 11}, "limit is 10,000,000"),
        ({"devices": 1_000_000, "calls": 3, "capacity_rps": 9}, "with a capacity is 2,000,000"),
        ({"calls": 4, "every_ms": 86_400_000}, "limit on simulated time is 48 h"),
        ({"spread_ms": math.nan}, "spread"),
        ({"capacity_rps": 0}, "capacity"),
        ({"capacity_rps": math.inf}, "capacity"),
    ],
)
def test_a_fleet_past_a_limit_is_refused_with_the_limit_named(settings, named):
    with pytest.raises(InputError, match=named):
        Fleet(**settings)


def test_a_policy_that_outlasts_the_limit_on_time_is_refused():
    day = 86_400_000
    sleepy = policy(baseDelayMs=day, maxDelayMs=day, timeouts={"totalMs": None})
    with pytest.raises(InputError, match=r"could last until.*48 h"):
        result_of(sleepy, fleet(devices=1_000_000))
    patient = policy(timeouts={"attemptMs": day, "totalMs": None})
    with pytest.raises(InputError, match=r"went on until.*48 h"):
        result_of(patient, fleet({"signal": "dead"}, devices=1))
