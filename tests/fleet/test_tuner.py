from dataclasses import replace
from functools import partial
from random import Random

import pytest

from retrylab.fleet.comparison.description import describe_policy
from retrylab.fleet.runner import SimulationRunner
from retrylab.fleet.simulator.messages import SimulatedRequest
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.tuning import space
from retrylab.fleet.tuning.feasibility import unmeetable_needs
from retrylab.fleet.tuning.needs import Needs
from retrylab.fleet.tuning.tuner import TuningTask, tune
from retrylab.fleet.workers import Workers
from retrylab.formats.errors import InputError
from retrylab.network.scenario import SCENARIOS
from retrylab.policy.checker import check
from retrylab.policy.model import PRESETS, Policy
from support.fleets import fleet, result_of, server_down


def small(*keys):
    return [Fleet(SCENARIOS.resolve(key), devices=10).with_suggested_calls() for key in keys]


BRIEF = TuningTask(small("tunnel", "maintenance"), Needs(0.99, p95_ms=40_000), trials=40, seed=1)


@pytest.fixture(scope="module")
def tuning():
    return tune(BRIEF)


def test_the_pick_meets_the_needs_on_seeds_that_the_search_did_not_use(tuning):
    assert tuning.meets_needs
    assert BRIEF.seed not in tuning.confirm_seeds
    for each in BRIEF.fleets:
        figures = result_of(tuning.policy, replace(each, seed=tuning.confirm_seeds[0])).figures
        assert figures.success_rate.value >= 0.99
        assert figures.p95_ms.value <= 40_000


def test_a_need_met_on_too_few_calls_is_not_promised():
    flaky = fleet({"server": {"percent": 1}}, devices=5)
    found = tune(TuningTask([flaky], Needs(0.999), trials=10, seed=1))
    assert found.meets_needs
    assert "the true success rate could be as low as 79.6%" in found.summary


def test_no_time_to_an_answer_is_quoted_when_there_is_no_answer():
    down = fleet({"server": {"status": 503}}, devices=2)
    assert "p95" not in tune(TuningTask([down], goal="waiting", trials=10)).summary


def test_it_says_how_lost_answers_to_writes_could_be_retried():
    post = SimulatedRequest(method="POST")
    lossy = fleet({"loseResponses": {"percent": 50}}, devices=10, exchange=post)
    assert "resends them with an idempotency key" in tune(TuningTask([lossy], trials=10)).summary


def test_the_pick_costs_less_than_the_policy_to_beat(tuning):
    assert tuning.baseline.policy == PRESETS.resolve("mobile-default")
    assert tuning.confirmed.cost < tuning.baseline.cost


def test_every_trial_is_a_different_policy_that_can_be_saved(tuning):
    policies = [trial.policy for trial in tuning.trials]
    assert len(set(policies)) == BRIEF.trials
    assert all(Policy.from_json(each.to_json()) == each for each in policies)


def test_no_trial_beats_one_on_the_front(tuning):
    for leader in tuning.front:
        assert not any(
            trial.cost <= leader.cost and trial.success_rate > leader.success_rate
            for trial in tuning.trials
        )
    assert tuning.front[-1].success_rate == max(trial.success_rate for trial in tuning.trials)


def test_it_finds_the_same_on_any_number_of_cores(tuning):
    seen = []
    with Workers(2) as workers:
        assert workers.run_blocking(partial(tune, BRIEF), seen.append).to_json() == tuning.to_json()
    assert seen[-1] == 1


def test_the_goal_decides_the_pick():
    picks = {
        goal: tune(
            TuningTask(small("flaky-server"), Needs(0.9), goal, trials=30)
        ).confirmed.figures[0]
        for goal in ("waiting", "load")
    }
    assert picks["waiting"].p95_ms.value < picks["load"].p95_ms.value


@pytest.mark.parametrize("base", ["naive", "ktor", "okhttp", "background-sync", "no-retry"])
def test_it_never_proposes_what_the_checker_warns_of(base):
    writes = [replace(each, exchange=SimulatedRequest(method="POST")) for each in small("tunnel")]
    tuning = tune(TuningTask(writes, base=PRESETS.resolve(base), trials=20))
    for trial in (tuning.pick, *tuning.trials):
        assert not [finding.code for finding in check(trial.policy, "POST") if finding.warns]


def test_when_nothing_meets_the_needs_it_says_so_and_shows_the_nearest():
    hopeless = [fleet({"server": {"percent": 80}}, devices=200)]
    tuning = tune(TuningTask(hopeless, trials=40))
    assert not tuning.meets_needs
    assert tuning.summary.startswith("None of the 40 policies tried meets the needs.")
    assert tuning.policy.retry.max_retries == 5
    assert "of calls succeed, not 99%" in tuning.summary


def test_a_need_for_no_duplicates_lets_it_add_a_key():
    writes = [
        replace(each, exchange=SimulatedRequest(method="POST")) for each in small("lost-response")
    ]
    tuning = tune(TuningTask(writes, Needs(no_duplicates=True), trials=10))
    assert tuning.meets_needs
    assert tuning.policy.retry.unsafe_methods == "keyed"
    assert "honours Idempotency-Key" in tuning.summary
    assert tuning.baseline.misses


def test_a_need_that_is_only_just_met_counts_as_a_strain():
    figures = result_of(PRESETS.resolve("mobile-default"), fleet(devices=100)).figures
    assert not list(Needs(peak_rps=100).misses(figures))
    assert Needs(peak_rps=100).risk(figures) > 0
    assert Needs(1, peak_rps=130).risk(figures) == 0


def test_progress_only_rises():
    seen = []
    tune(TuningTask(small("tunnel"), trials=10), SimulationRunner(seen.append))
    assert seen == pytest.approx(sorted(seen))


def test_a_point_and_its_policy_map_to_each_other():
    chance, base = Random(1), PRESETS.resolve("mobile-default")
    for _ in range(200):
        found = space.policy_at(space.random_point(chance), base)
        assert space.policy_at(space.point_of(found), base).timeouts == found.timeouts
        assert describe_policy(found)


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: TuningTask([]), "scenarios"),
        (lambda: TuningTask(small("tunnel"), trials=5001), "limit of 5,000"),
        (lambda: TuningTask([Fleet(devices=1_000_000, calls=10)]), "limit is 200,000,000"),
        (lambda: Needs(1.5), "success"),
        (lambda: Needs(p95_ms=0), "p95"),
    ],
)
def test_a_task_past_a_limit_is_refused(make, named):
    with pytest.raises(InputError, match=named):
        make()


def test_it_leaves_out_parts_that_never_act(tuning):
    seeds = tuning.confirm_seeds
    runs = [result_of(tuning.policy, replace(each, seed=n)) for each in BRIEF.fleets for n in seeds]
    assert bool(tuning.policy.budget) == any("budget" in run.reasons for run in runs)
    assert bool(tuning.policy.breaker) == any(run.metrics.rejected for run in runs)
    assert min(run.figures.success_rate.value for run in runs) == tuning.confirmed.success_rate
    assert tuning.left_out and "never acted" in tuning.summary


POLLS = {"devices": 100, "calls": 20, "every_ms": 1000}


@pytest.mark.parametrize(
    ("needs", "crowd", "reason"),
    [
        (Needs(p95_ms=5000), fleet(*server_down(0, 10_000), **POLLS), "25% of them start more"),
        (Needs(0.7, p95_ms=5000), fleet(*server_down(0, 10_000), **POLLS), None),
        (Needs(p95_ms=10_000), fleet(*server_down(0, 10_000), **POLLS), None),
        (Needs(), fleet({"atMs": 15_000, "signal": "lost"}, **POLLS), "never ends"),
        (Needs(p95_ms=50), fleet({"network": "lte"}), "one round trip alone takes 70 ms"),
        (Needs(peak_rps=50), fleet(**POLLS), "first requests alone come at 100/s"),
        (Needs(p95_ms=1000), fleet(capacity_rps=10, **POLLS), "can answer only 11%"),
    ],
)
def test_a_need_that_no_policy_can_meet_is_named(needs, crowd, reason):
    found = unmeetable_needs(needs, [crowd])
    assert [reason in each for each in found] == ([True] if reason else [])
