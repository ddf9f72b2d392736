"""Cases that once gave a wrong verdict, and how often chance alone gives one."""

from dataclasses import replace

import pytest

from retrylab.fleet.comparison.compare import compare
from retrylab.fleet.comparison.measures import P95, PEAK
from retrylab.fleet.comparison.preview import compare_in_stages
from retrylab.fleet.comparison.sweep import sweep_policies
from retrylab.fleet.comparison.sweep_fields import Sweep
from retrylab.fleet.runner import SimulationRunner
from retrylab.fleet.simulator.estimate import t_quantile
from retrylab.fleet.simulator.messages import SimulatedRequest
from retrylab.policy.checker import check
from retrylab.policy.model import PRESETS
from support.fleets import fleet, policy, result_of, server_down

NO_RETRY, DEFAULT, NAIVE = map(PRESETS.resolve, ("no-retry", "mobile-default", "naive"))
STORM = fleet(
    {"network": "lte"},
    *server_down(30_000, 90_000),
    devices=150,
    calls=20,
    every_ms=30_000,
    spread_ms=30_000,
    capacity_rps=5.6,
    overload="queue",
    seed=1,
)


@pytest.fixture(scope="module")
def storm():
    return compare([NO_RETRY, DEFAULT, NAIVE], STORM)


def test_a_small_gain_bought_with_overload_is_a_trade_off(storm):
    once, _, naive = (result.metrics.succeeded for result in storm.results)
    assert naive > once
    assert storm.verdict.winner is None
    assert storm.verdict.headline.startswith("It is a trade-off: Naive serves")
    assert "to a server that takes 5.6/s" in storm.verdict.headline


def test_a_load_past_the_capacity_is_never_ticked(storm):
    [peaks] = (row.cells for row in storm.rows if row.measure is PEAK)
    assert [(cell.over_capacity, cell.best) for cell in peaks] == [(True, False)] * 3


def test_a_storm_is_explained_with_a_fix_that_was_simulated(storm):
    assert storm.results[1].figures.success_rate.value < 0.15
    assert [bool(each) for each in storm.storms] == [False, True, False]
    fix = storm.storms[1].fix
    assert result_of(fix.policy, STORM).figures.success_rate.value == fix.success_rate > 0.9
    assert "Mobile default keeps the server overloaded" in storm.verdict.text
    assert "Raise the attempt timeout to 20 s" in storm.verdict.text


def test_the_checkers_fix_and_the_preset_for_large_fleets_prevent_the_storm():
    [finding] = check(DEFAULT)
    assert (finding.code, finding.warns) == ("retry-storm", False)
    for fixed in (finding.fixed, PRESETS.resolve("mobile-at-scale")):
        assert result_of(fixed, STORM).figures.success_rate.value > 0.9


def test_a_large_gain_still_wins_though_both_policies_overload_the_server():
    burst = fleet(devices=200, capacity_rps=100, queue_ms=200)
    assert compare([NO_RETRY, DEFAULT], burst).verdict.winner == 1


def test_a_policy_that_loses_calls_does_not_win_on_cost():
    eager = {"maxRetries": 3, "baseDelayMs": 0}
    breaker = {"failureThreshold": 10, "window": 100, "openMs": 5000, "counts": "attempts"}
    policies = [policy("Plain", **eager), policy("Breaker", **eager, breaker=breaker)]
    flaky = fleet({"server": {"percent": 5}}, devices=10, calls=500, every_ms=100, seed=1)
    comparison = compare(policies, flaky)
    plain, braked = (result.figures.success_rate for result in comparison.results)
    assert plain.low > 0.998 > braked.value
    assert comparison.verdict.winner == 0


def lossy_writes(**settings):
    lossy = {"loseResponses": {"percent": 10}}
    return fleet(lossy, exchange=SimulatedRequest(method="POST"), **settings)


@pytest.mark.parametrize("policies", [(NAIVE, NO_RETRY), (NO_RETRY, NAIVE)])
def test_a_gain_bought_by_writing_twice_is_a_trade_off(policies):
    comparison = compare(policies, lossy_writes(devices=500, seed=1))
    assert [each.figures.duplicate_writes.value for each in comparison.results] == [54, 54]
    assert comparison.verdict.winner is None
    assert comparison.verdict.headline == (
        "It is a trade-off: Naive serves 100% of calls, against 89.2% for No retry, "
        "but the server carries out 54 writes more than once."
    )


def test_a_policy_does_not_win_on_duplicates_by_refusing_to_send():
    latched = policy("Latched", breaker={"failureThreshold": 1, "openMs": 600_000})
    verdict = compare([latched, NO_RETRY], lossy_writes(devices=50, calls=50, every_ms=500)).verdict
    assert verdict.winner is None
    assert "but it risks more duplicate writes" in verdict.headline


@pytest.mark.parametrize("devices", [1, 10])
def test_chance_names_no_winner_on_a_tiny_fleet(devices):
    alike = [policy(maxRetries=9, multiplier=1, baseDelayMs=ms) for ms in (1000, 1010)]
    outage = fleet({"network": "lte"}, *server_down(1, 4000), devices=devices)
    assert all(
        compare(alike, replace(outage, seed=seed)).verdict.winner is None for seed in range(40)
    )


def test_one_lucky_call_is_not_a_quicker_p95():
    spans = [(0.5, 1.5), (1.44, 1.46)]  # both reach 1.45 at p95
    alike = [policy(jitter={"kind": "scale", "min": low, "max": high}) for low, high in spans]
    results = compare(alike, fleet({"server": {"next": 1}}, devices=1, seed=2)).results
    wide, narrow = (result.figures for result in results)
    assert wide.p95_ms.value < 0.9 * narrow.p95_ms.value
    assert not P95.beats(wide, narrow)


def test_a_winner_on_one_device_says_what_it_rests_on():
    verdict = compare([NO_RETRY, DEFAULT], fleet(*server_down(0, 500), devices=1)).verdict
    assert verdict.winner == 1
    assert "The figures come from only 1 device, so they are rough." in verdict.text


def test_a_sweep_does_not_call_noise_a_step():
    flaky = fleet({"server": {"percent": 30}}, seed=1)
    swept = sweep_policies([policy(maxRetries=3)], flaky, Sweep("clients", (10, 100)))
    assert swept.verdict.text == "Example serves from 90% to 98% of calls, with no clear step."


def test_it_warns_of_a_queue_too_short_to_mean_much():
    text = compare([NO_RETRY], fleet(devices=50, capacity_rps=15, queue_ms=100)).verdict.text
    assert "queue holds fewer than 10 requests" in text


def test_pairing_finds_a_lead_that_overlapping_intervals_hide():
    policies = [policy(maxRetries=4), policy(maxRetries=5)]
    comparison = compare(policies, fleet({"server": {"percent": 50}}, seed=2))
    four, five = (result.figures.success_rate for result in comparison.results)
    assert four.high > five.low
    assert comparison.verdict.winner == 1


def test_a_queue_gives_fleets_of_any_size_the_same_answer():
    def outcome(devices):
        polls = {"calls": 8, "every_ms": 20_000, "spread_ms": 20_000}
        steady = fleet(devices=devices, capacity_rps=devices / 30, queue_ms=1000, **polls)
        return result_of(NO_RETRY, steady).figures.success_rate

    small, large = outcome(300), outcome(1500)
    assert small.value == pytest.approx(large.value, abs=0.01)


@pytest.mark.parametrize(
    ("server", "warns"),
    [
        ({"capacity_rps": 15}, True),
        ({"capacity_rps": 15, "queue_ms": 1000}, False),
        ({"capacity_rps": 1000}, False),
    ],
)
def test_it_warns_of_a_slice_too_small_to_mean_much(server, warns):
    text = compare([NO_RETRY], fleet(devices=300, **server)).verdict.text
    assert ("too small to mean much" in text) == warns


def test_a_fleet_near_a_tipping_point_is_said_to_be():
    verdict = compare([DEFAULT], replace(STORM, devices=100, capacity_rps=4.25)).verdict
    assert "Mobile default is near a tipping point" in verdict.text


def test_an_estimate_near_a_tipping_point_says_that_scaling_is_unsafe():
    class Seen(Exception):
        pass

    def show(preview):
        notices.append(preview.notice)
        if preview.checked:
            raise Seen

    notices = []
    with pytest.raises(Seen):
        compare_in_stages(
            [DEFAULT], replace(STORM, devices=5000, capacity_rps=212), show, SimulationRunner()
        )
    assert "a tipping point is not yet ruled out" in notices[0]
    assert "Scaling is unsafe near a tipping point" in notices[1]


@pytest.mark.parametrize(
    ("degrees", "outside", "size"),
    [(1, 0.05, 12.706), (2, 0.05, 4.303), (4, 0.05, 2.776), (4, 0.01, 4.604), (49, 0.005, 2.94)],
)
def test_students_t_matches_its_tables(degrees, outside, size):
    assert t_quantile(degrees, outside) == pytest.approx(size, rel=0.005)


def test_the_success_rates_interval_covers_the_truth_on_few_devices():
    flaky = fleet({"server": {"percent": 30}}, devices=4, calls=15, every_ms=100)
    found = (result_of(policy(maxRetries=1), replace(flaky, seed=seed)) for seed in range(300))
    rates = [result.figures.success_rate for result in found]
    assert 0.92 <= sum(rate.low <= 0.91 <= rate.high for rate in rates) / 300 <= 0.99
