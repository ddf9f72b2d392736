import pytest

from retrylab.analysis.energy import EnergyMeter, energy_joules
from retrylab.network.conditions import Conditions
from retrylab.record.model.entries import Attempt, CallRecord, NetworkChange
from retrylab.record.model.run import Run

WAKE_J = 0.26 * 1.21
TAIL_J = 10 * 1.06
LTE = NetworkChange(0, Conditions(network="lte"))


def joules(spans, network=(LTE,), **fields):
    calls = [CallRecord(start_ms=span[0], attempts=[Attempt(*span, **fields)]) for span in spans]
    return energy_joules(Run.model_construct(calls=calls, network=list(network)))


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([], 0),
        ([(0, 1000)], WAKE_J + 1.2 + TAIL_J),
        ([(500, 700), (0, 1000), (900, 2000)], WAKE_J + 2 * 1.2 + TAIL_J),
        ([(0, 1000), (4000, 5000)], WAKE_J + 2 * 1.2 + 3 * 1.06 + TAIL_J),
        ([(0, 1000), (12_000, 13_000)], 2 * (WAKE_J + 1.2 + TAIL_J)),
    ],
    ids=["idle", "one", "overlapping", "within the tail", "after the tail"],
)
def test_cellular_costs_a_wake_its_active_time_and_a_tail(spans, expected):
    assert joules(spans) == pytest.approx(expected)


def test_an_attempt_that_starts_offline_costs_nothing_but_one_cut_off_does():
    network = [LTE, NetworkChange(1000, Conditions(network="lte", signal="lost"))]
    failed = {"error": "offline", "injected": True}
    assert joules([(1000, 1001)], network, **failed) == 0
    assert joules([(0, 1000)], network, **failed) == pytest.approx(WAKE_J + 1.2 + TAIL_J)


def test_the_meter_keeps_the_two_radios_apart():
    meter = EnergyMeter()
    wifi = meter.start(0, "wifi")
    first, second = meter.start(500, "cellular"), meter.start(600, "cellular")
    first.stop(700)
    wifi.stop(1000)
    second.stop(1500)
    assert meter.joules == pytest.approx(1.25 * 0.403 + WAKE_J + 1.2 + TAIL_J)
