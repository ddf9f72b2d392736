import json
import math
from dataclasses import replace
from random import Random

import pytest

from retrylab.fleet.comparison.compare import compare
from retrylab.fleet.comparison.libraries import LIBRARIES, library_of
from retrylab.fleet.comparison.measures import ATTEMPTS, ENERGY, SUCCESS, percent
from retrylab.fleet.comparison.simulation_file import comparison_json
from retrylab.fleet.comparison.survival import outage_kind_of, survival
from retrylab.fleet.simulator import estimate
from retrylab.fleet.simulator.figures import busiest_second
from retrylab.fleet.simulator.messages import SimulatedRequest
from retrylab.network.scenario import SCENARIOS
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import PRESETS
from support.fleets import fleet, policy, result_of, server_down, signal_lost

FLAKY = {"server": {"percent": 50}}


def best(comparison, measure):
    [row] = (row for row in comparison.rows if row.measure is measure)
    return [cell.best for cell in row.cells]


@pytest.mark.parametrize(("share", "size"), [(0.3, 263), (0, 20), (0.99, 1000)])
def test_wilsons_bounds_are_the_rates_that_the_share_is_just_consistent_with(share, size):
    for bound in estimate.wilson(share, size)[1:]:
        error = math.sqrt(bound * (1 - bound) / size)
        assert abs(share - bound) == pytest.approx(1.96 * error, rel=1e-4)


def test_intervals_cover_the_truth_though_a_devices_calls_fail_together():
    chance, covered = Random(1), 0
    for _ in range(400):
        devices = [(20 if chance.random() < 0.8 else 0, 1) for _ in range(100)]
        _, low, high = estimate.rate(devices, 20, 20)
        covered += low <= 0.8 <= high
    assert 0.92 <= covered / 400 <= 0.98


def test_percentiles_are_by_nearest_rank():
    counts = dict.fromkeys(range(1, 101), 1)
    assert estimate.percentile(counts, 0.95, 100) == (95, 91, 100)
    assert estimate.percentile(counts, 0.5, 100).value == 50
    assert estimate.percentile({}, 0.5, 100) is None


def test_the_busiest_second_may_begin_at_any_slice():
    assert busiest_second({0: 4, 9: 5, 10: 6, 18: 1, 19: 2}) == 12
    assert busiest_second({}) == 0


@pytest.mark.parametrize(
    ("share", "text"), [(1, "100%"), (0.99996, "99.996%"), (0.5, "50%"), (0.0001, "0.01%")]
)
def test_a_share_is_never_rounded_to_all_or_none(share, text):
    assert percent(share) == text


def test_recovery_counts_from_the_end_of_the_last_outage():
    steady = policy(jitter=None, backoff="fixed", baseDelayMs=3000)
    outage = fleet(*signal_lost(0, 4000), devices=10)
    assert result_of(steady, outage).figures.recover_ms.value == pytest.approx(2000, abs=100)
    assert result_of(policy(maxRetries=0), outage).figures.recover_ms is None
    assert result_of(steady, fleet(FLAKY, devices=10)).figures.recover_ms is None


def test_outages_are_joined_and_end_with_the_run():
    steps = [*signal_lost(1000, 2000), *server_down(2000, 3000), {"atMs": 5000, "signal": "lost"}]
    comparison = compare([policy(maxRetries=0)], fleet(*steps, devices=1, calls=8, every_ms=1000))
    assert comparison.outages == [(1000, 3000), (5000, 7100)]


def test_a_clear_lead_in_success_wins():
    comparison = compare([policy("Once", maxRetries=0), policy("Again")], fleet(FLAKY))
    once, again = (percent(result.figures.success_rate.value) for result in comparison.results)
    assert comparison.verdict.winner == 1
    assert comparison.verdict.headline == (
        f"Again does best here: it serves {again} of calls, against {once} for Once."
    )
    assert comparison.verdict.details[0].endswith(f"but serves only {once}.")
    assert best(comparison, SUCCESS) == [False, True]


def test_giving_up_earns_no_tick_for_time_or_cost():
    waiting = policy("Waits", device={"whenOffline": "wait"})
    policies = [policy("Once", maxRetries=0), waiting, policy("Calm", maxRetries=5)]
    comparison = compare(policies, fleet(*signal_lost(0, 3000), spread_ms=4000, devices=200))
    once, waits, _ = (result.figures for result in comparison.results)
    assert once.success_rate.value < 0.5
    assert ENERGY.beats(once, waits)
    assert not any(row.cells[0].best for row in comparison.rows)
    assert best(comparison, ATTEMPTS) == [False, True, False]


def test_the_only_policy_that_serves_is_not_ticked_beside_a_lower_figure():
    hasty = policy("Hasty", maxRetries=20, baseDelayMs=1, multiplier=1)
    policies = [policy("Once", maxRetries=0), policy("Calm", maxRetries=5), hasty]
    comparison = compare(policies, fleet(*signal_lost(0, 3000), devices=50))
    assert best(comparison, SUCCESS) == [False, True, False]
    assert best(comparison, ATTEMPTS) == [False, False, False]


@pytest.mark.parametrize("failing_percent", [30, 90])
def test_a_policy_far_behind_or_failing_most_calls_is_never_the_cheapest(failing_percent):
    policies = [policy("Once", maxRetries=0), policy("Twice", maxRetries=1)]
    comparison = compare(policies, fleet({"server": {"percent": failing_percent}}))
    assert [row.measure for row in comparison.rows if any(c.best for c in row.cells)] == [SUCCESS]


def test_a_difference_within_the_noise_is_no_win():
    policies = [policy("Five", maxRetries=5), policy("Four", maxRetries=4)]
    comparison = compare(policies, fleet(FLAKY, devices=200))
    five, four = (result.metrics.succeeded for result in comparison.results)
    assert five > four
    assert comparison.verdict.winner is None
    assert "within the noise" in comparison.verdict.text
    assert not any(cell.best for row in comparison.rows for cell in row.cells)


def test_equal_success_with_different_costs_is_a_trade_off():
    policies = [policy("Eager", device={"whenOffline": "wait"}), policy("Calm", maxRetries=5)]
    verdict = compare(policies, fleet(*signal_lost(0, 3000))).verdict
    assert verdict.winner is None
    assert "Eager has a quicker answer at p95" in verdict.text
    assert "Calm has a lower peak load" in verdict.text


def test_success_bought_with_duplicate_writes_does_not_win():
    lossy = fleet({"loseResponses": {"percent": 40}}, exchange=SimulatedRequest(method="POST"))
    reckless = policy("Reckless", unsafeMethods="always", maxRetries=5)
    verdict = compare(
        [reckless, policy("Keyed", unsafeMethods="keyed", maxRetries=1)], lossy
    ).verdict
    assert verdict.winner == 1
    assert "at the price of duplicate writes" in verdict.headline
    assert "Reckless risks" in verdict.text


def test_a_winner_that_the_checker_warns_of_is_flagged():
    verdict = compare([policy("Bare", jitter=None), policy(maxRetries=0)], fleet(FLAKY)).verdict
    assert verdict.winner == 0
    assert "The checker warns of Bare: no jitter." in verdict.cautions


def test_nothing_wins_when_nothing_is_served():
    comparison = compare([policy(), policy()], fleet({"signal": "lost"}, devices=5))
    assert comparison.verdict.headline == "No policy serves any call here."
    assert comparison.names == ["Example (1)", "Example (2)"]
    assert json.loads(comparison_json(comparison))["results"][0]["figures"]["p95Ms"] is None


def test_survival_without_jitter_is_a_step_at_the_last_attempt():
    waiting = policy(device={"whenOffline": "wait"}, timeouts={"totalMs": 20_000})
    curve = survival([policy(jitter=None), waiting], fleet(), longest_ms=24_000)
    assert set(curve.chances[0]) == {0, 1}
    assert curve.longest_survived_ms(0) == 7000
    assert curve.longest_survived_ms(1) == 19_900


def test_survival_with_jitter_follows_the_spread_of_the_wait():
    curve = survival([policy(maxRetries=1)], fleet(), longest_ms=2400)
    for length_ms, chance in zip(curve.lengths_ms, curve.chances[0], strict=True):
        assert chance == pytest.approx(min(1, max(0, 1.5 - length_ms / 1000)), abs=0.07)


@pytest.mark.parametrize("kind", ["signal", "dead", "server", "dns"])
def test_survival_agrees_with_simulating_each_length(kind):
    begin, end = {
        "signal": ({"signal": "lost"}, {"signal": "ok"}),
        "dead": ({"signal": "dead"}, {"signal": "ok"}),
        "server": ({"server": {}}, {"server": None}),
        "dns": ({"dns": "fail"}, {"dns": "ok"}),
    }[kind]
    short = policy(timeouts={"attemptMs": 1000, "totalMs": 11_000})
    curve = survival([short], fleet({"network": "3g"}), kind=kind, longest_ms=12_000)
    for length_ms, chance in list(zip(curve.lengths_ms, curve.chances[0], strict=True))[40::50]:
        outage = fleet({"network": "3g", **begin}, {"atMs": length_ms, **end}, devices=400)
        assert chance == pytest.approx(result_of(short, outage).metrics.succeeded / 400, abs=0.01)


def test_the_kind_of_outage_comes_from_the_scenario():
    keys = ["tunnel", "dead-zone", "maintenance", "dns-failure"]
    kinds = [outage_kind_of(SCENARIOS.resolve(key)) for key in keys]
    assert kinds == ["signal", "dead", "server", "dns"]


@pytest.mark.parametrize(
    ("key", "waits_s"),
    [
        ("ktor", [(1, 2), (2, 3), (4, 5)]),
        ("alamofire", [(0.5, 0.5), (1, 1)]),
        ("okhttp", [(0, 0)]),
        ("resilience4j", [(0.5, 0.5), (0.5, 0.5)]),
        ("botocore", [(0, 0.05), (0, 0.1)]),
        ("urllib3", [(0, 0)] * 3),
        ("axios-retry", [(0, 0)] * 3),
        ("grpc", [(0.08, 0.12), (0.16, 0.24), (0.32, 0.48)]),
    ],
)
def test_a_librarys_preset_waits_as_it_does_and_says_where_it_differs(key, waits_s):
    preset = PRESETS.resolve(key)
    ranges = wait_ranges(preset.retry)
    assert [(wait.least_ms / 1000, wait.most_ms / 1000) for wait in ranges] == waits_s
    assert library_of(preset.model_copy(update={"name": "Ours"})) is LIBRARIES[key]
    assert library_of(preset.model_copy(update={"retry": policy().retry})) is None


def test_a_recovery_that_never_came_is_written_as_a_word():
    latched = policy(maxRetries=0, breaker={"failureThreshold": 1, "openMs": 3_600_000})
    crowd = replace(fleet(*server_down(0, 500), devices=5), calls=10, every_ms=1000)
    comparison = compare([latched], crowd)
    assert comparison.results[0].figures.recover_ms.value == math.inf
    assert (
        json.loads(comparison_json(comparison))["results"][0]["figures"]["recoverMs"]["value"]
        == "never"
    )
    assert "still fail after the outage" in comparison.verdict.text
