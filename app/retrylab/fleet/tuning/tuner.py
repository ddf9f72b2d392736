"""Searching for the policy that meets the user's needs at the least cost."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import chain, islice
from random import Random
from typing import Literal

from pydantic.alias_generators import to_camel

from retrylab.fleet.comparison.measures import percent
from retrylab.fleet.comparison.simulation_file import figures_json
from retrylab.fleet.runner import Progress, SimulationRunner
from retrylab.fleet.simulator.driver import run_devices
from retrylab.fleet.simulator.estimate import wilson
from retrylab.fleet.simulator.figures import figures_of
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.tuning import space
from retrylab.fleet.tuning.feasibility import unmeetable_needs
from retrylab.fleet.tuning.idle_parts import PolicyPart, idle_parts, parts_that_acted, without
from retrylab.fleet.tuning.needs import GOAL_TITLES, Goal, Needs, Score, Trial, cost_text, judge
from retrylab.fleet.tuning.space import Point
from retrylab.formats.errors import InputError
from retrylab.formats.units import counted, listed
from retrylab.network.draws import MAX_SEED
from retrylab.policy.model import DEFAULT_PRESET, PRESETS, Policy

DEFAULT_TRIALS = 120
DEFAULT_DEVICES = 200
MIN_TRIALS, MAX_TRIALS = 10, 5000
MAX_TUNING_CALLS = 200_000_000
FINALISTS = 6
SEEDS_PER_CHECK = 3
SEARCH_CALLS, CONFIRM_CALLS = 2500, 25_000  # in a scenario, for a goal that scales down
_BATCH = 8  # fixed, so that the search is the same on any number of cores
_PARENTS = 4


@dataclass(frozen=True)
class TuningTask:
    """One fleet for each scenario; their own seeds are not used. Raises InputError past a limit."""

    fleets: Sequence[Fleet]
    needs: Needs = field(default_factory=Needs)
    goal: Goal = "load"
    base: Policy = field(default_factory=lambda: PRESETS.resolve(DEFAULT_PRESET))
    trials: int = DEFAULT_TRIALS
    seed: int = 0
    method: Literal["evolve", "random"] = "evolve"
    scales_down: bool = False  # a large fleet, with its server, to keep the search short

    def __post_init__(self) -> None:
        if not self.fleets:
            raise InputError("choose at least one", "scenarios")
        if not MIN_TRIALS <= self.trials <= MAX_TRIALS:
            cause = f"must be from {MIN_TRIALS} to the limit of {MAX_TRIALS:,}"
            raise InputError(f"{cause} (got {self.trials:,})", "trials")
        calls = self.trials * sum(self.searched(fleet).total_calls for fleet in self.fleets)
        if calls > MAX_TUNING_CALLS:
            raise InputError(
                f"trials × clients × calls is {calls:,}, and the limit is {MAX_TUNING_CALLS:,}"
            )
        for fleet in self.fleets:
            fleet.check_fits(self.base)

    def searched(self, fleet: Fleet) -> Fleet:
        return fleet.scaled_down(SEARCH_CALLS) if self.scales_down else fleet

    def confirmed(self, fleet: Fleet) -> Fleet:
        return fleet.scaled_down(CONFIRM_CALLS) if self.scales_down else fleet

    def unmeetable(self) -> list[str]:
        return unmeetable_needs(self.needs, self.fleets)

    def seeds(self, first: int, count: int) -> list[int]:
        return [(self.seed + first + step) % (MAX_SEED + 1) for step in range(count)]


@dataclass(frozen=True)
class Tuning:
    task: TuningTask
    trials: list[Trial]  # on the search's seed, in the order they were tried
    front: list[Trial]  # those that no other beats on both success and cost, cheapest first
    pick: Trial  # as it did in the search; the nearest, if none meets the needs
    confirmed: Trial  # the pick again, on `confirm_seeds`
    baseline: Trial  # the task's base policy, on `confirm_seeds`
    confirm_seeds: list[int]
    left_out: list[PolicyPart]  # of the pick, because they never acted on `confirm_seeds`

    @property
    def policy(self) -> Policy:
        return self.pick.policy

    @property
    def meets_needs(self) -> bool:
        return self.confirmed.meets_needs

    @property
    def unmeetable(self) -> list[str]:
        return [] if self.meets_needs else self.task.unmeetable()

    @property
    def summary(self) -> str:
        pick, base = self.confirmed, self.baseline
        seeds = f"{counted(len(self.confirm_seeds), 'seed')} that the search did not use"
        if pick.meets_needs:
            opening = f"This policy meets every need, on {seeds}."
        elif self.pick.meets_needs:
            opening = f"The best policy met the needs in the search, but not on {seeds}."
        else:
            opening = f"None of the {len(self.trials):,} policies tried meets the needs."
            opening += " This is the nearest."
        return " ".join(
            [
                opening,
                *self.unmeetable[:3],
                *(f"{miss}." for miss in pick.misses[:3]),
                f"At worst it serves {percent(pick.success_rate)} of calls, against "
                f"{percent(base.success_rate)} for {base.policy.name}.",
                *self._costs(),
                *self._doubts(),
                *self._assumptions(),
            ]
        )

    def _costs(self) -> Iterator[str]:
        pick, base, goal = self.confirmed, self.baseline, self.task.goal
        if goal != "waiting" or (pick.success_rate and base.success_rate):  # or there is no time
            costs = f"{cost_text(goal, pick.cost)}, against {cost_text(goal, base.cost)}"
            mean = ", averaged over the scenarios" * (len(self.task.fleets) > 1)
            yield f"{GOAL_TITLES[goal]}{mean}: {costs}."

    def _doubts(self) -> Iterator[str]:
        needed = self.task.needs.success_rate
        if not self.meets_needs or needed == 1:  # no number of calls can prove 100%
            return
        sizes = (self.task.confirmed(fleet).total_calls for fleet in self.task.fleets)
        lowest = min(
            wilson(figures.success_rate.value, calls * len(self.confirm_seeds)).low
            for figures, calls in zip(self.confirmed.figures, sizes, strict=True)
        )
        if lowest < needed:
            yield (
                f"With so few calls, the true success rate could be as low as {percent(lowest)}. "
                "Use more devices to be sure."
            )

    def _assumptions(self) -> Iterator[str]:
        retry = self.policy.retry
        if retry.unsafe_methods == "keyed" != self.task.base.retry.unsafe_methods:
            yield f"It resends writes, which is safe only if the server honours {retry.key_header}."
        writes = any(figures.duplicate_writes.value for figures in self.confirmed.figures)
        if writes and not self.meets_needs and retry.unsafe_methods == "never":
            yield (
                "It never resends a write. Ask for no duplicate writes, and the search resends "
                "them with an idempotency key."
            )
        if self.left_out:
            parts = listed([f"the {part}" for part in self.left_out])
            yield f"It leaves out {parts}, which never acted in these scenarios."
        fleet = self.task.fleets[0]
        if (devices := self.task.confirmed(fleet).devices) < fleet.devices:
            yield (
                f"These figures are estimates, from {devices:,} of the {fleet.devices:,} devices. "
                "Check the pick on all of them in Compare."
            )

    def to_json(self) -> str:
        document = {
            "format": "retrylab.tuning",
            "version": 1,
            "seed": self.task.seed,
            "confirmSeeds": self.confirm_seeds,
            "scenarios": [fleet.scenario.name for fleet in self.task.fleets],
            "needs": {to_camel(name): need for name, need in asdict(self.task.needs).items()},
            "minimise": self.task.goal,
            "trials": len(self.trials),
            "meetsNeeds": self.meets_needs,
            "unmeetable": self.unmeetable,
            "summary": self.summary,
            "pick": _trial_json(self.confirmed),
            "baseline": _trial_json(self.baseline),
            "front": [_trial_json(trial) for trial in self.front],
        }
        return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _trial_json(trial: Trial) -> dict[str, object]:
    return {
        "policy": trial.policy.model_dump(mode="json"),
        "successRate": round(trial.success_rate, 6),
        "cost": round(trial.cost, 6),
        "misses": trial.misses,
        "figures": [figures_json(figures) for figures in trial.figures],
    }


def tune(task: TuningTask, runner: SimulationRunner | None = None) -> Tuning:
    """Searches on one seed, chooses among the finalists on others, and confirms on yet others."""
    runner = runner or SimulationRunner()
    each_run = sum(task.searched(fleet).total_calls for fleet in task.fleets)
    confirming = 2 * SEEDS_PER_CHECK * sum(task.confirmed(each).total_calls for each in task.fleets)
    calls = (task.trials + FINALISTS * SEEDS_PER_CHECK) * each_run + confirming
    searched, chosen = task.trials * each_run / calls, 1 - confirming / calls
    trials = _search(task, runner.part(0, searched))
    finalists = _finalists(trials)
    again = evaluate(
        task,
        [trial.policy for trial in finalists],
        task.seeds(1, SEEDS_PER_CHECK),
        runner.part(searched, chosen),
    )
    pick = finalists[min(range(len(again)), key=lambda place: again[place].rank)]
    seeds = task.seeds(1 + SEEDS_PER_CHECK, SEEDS_PER_CHECK)
    confirmed, baseline = evaluate(
        task, [pick.policy, task.base], seeds, runner.part(chosen, 1), confirming=True
    )
    left_out = idle_parts(pick.policy, confirmed.acted)
    pick, confirmed = (_without(trial, left_out) for trial in (pick, confirmed))
    front = [_without(trial, idle_parts(trial.policy, trial.acted)) for trial in _front(trials)]
    return Tuning(task, trials, front, pick, confirmed, baseline, seeds, left_out)


def _without(trial: Trial, parts: list[PolicyPart]) -> Trial:
    return replace(trial, policy=without(trial.policy, parts))


def evaluate(
    task: TuningTask,
    policies: Sequence[Policy],
    seeds: Sequence[int],
    runner: SimulationRunner,
    *,
    confirming: bool = False,
) -> list[Trial]:
    sized = task.confirmed if confirming else task.searched
    tasks = [
        partial(_score, policy, replace(sized(fleet), seed=seed), fleet.devices)
        for policy in policies
        for fleet in task.fleets
        for seed in seeds
    ]
    scores = iter(runner.map(tasks))
    return [
        judge(
            policy,
            task.fleets,
            [list(islice(scores, len(seeds))) for _ in task.fleets],
            task.needs,
            task.goal,
        )
        for policy in policies
    ]


def _score(policy: Policy, fleet: Fleet, devices: int, report: Progress) -> Score:
    """`fleet` stands for this many `devices`."""
    tally = run_devices(policy, fleet, range(fleet.devices), report, sample=False)
    figures = figures_of(tally, policy, fleet).scaled(devices / fleet.devices)
    requests_per_call = sum(tally.requests.values()) / fleet.total_calls
    return Score(figures, requests_per_call, parts_that_acted(tally, fleet))


def _search(task: TuningTask, runner: SimulationRunner) -> list[Trial]:
    chance = Random(task.seed)
    method = task.fleets[0].exchange.method
    writes = any(fleet.exchange.writes for fleet in task.fleets)
    base = space.made_safe(task.base, keyed=writes and task.needs.no_duplicates)
    tried: dict[Point, Trial] = {}
    seen: set[Policy] = set()
    starts = iter([task.base, *PRESETS.by_key.values()][:5] if task.method == "evolve" else [])
    while (done := len(tried)) < task.trials:
        batch: dict[Point, Policy] = {}
        for point in chain(map(space.point_of, starts), _proposals(task, tried, chance)):
            policy = space.policy_at(point, base)
            if policy not in seen and space.is_sound(policy, method):
                seen.add(policy)
                batch[point] = policy
                if len(batch) == min(_BATCH, task.trials - done):
                    break
        part = runner.part(done / task.trials, (done + len(batch)) / task.trials)
        trials = evaluate(task, list(batch.values()), [task.seed], part)
        tried.update(zip(batch, trials, strict=True))
    return list(tried.values())


def _proposals(task: TuningTask, tried: dict[Point, Trial], chance: Random) -> Iterator[Point]:
    """At random for the first fifth of the trials, and then near the best so far."""
    exploring = task.method == "random" or len(tried) < task.trials / 5
    parents = _unlike(tried)[:_PARENTS]
    while True:
        if exploring:
            yield space.random_point(chance)
        else:
            parent = parents[min(chance.randrange(len(parents)), chance.randrange(len(parents)))]
            yield space.near(parent, chance.choice(parents), chance)


def _unlike(tried: dict[Point, Trial]) -> list[Point]:
    """Best first. Of points that did exactly alike only the newest counts, so the search drifts."""
    by_rank = {trial.rank: point for point, trial in tried.items()}
    return [by_rank[rank] for rank in sorted(by_rank)]


def _finalists(trials: list[Trial]) -> list[Trial]:
    """The best, and the cheapest with some room, as the best may only just meet the needs."""
    by_rank = {trial.rank: trial for trial in reversed(trials)}
    ranked = [by_rank[rank] for rank in sorted(by_rank)]
    finalists = ranked[: FINALISTS // 2]
    for trial in ranked[FINALISTS // 2 :]:
        if trial.meets_needs and trial.success_rate > max(each.success_rate for each in finalists):
            finalists.append(trial)
    finalists = finalists[:FINALISTS]
    others = [trial for trial in ranked if trial not in finalists]
    return finalists + others[: FINALISTS - len(finalists)]


def _front(trials: list[Trial]) -> list[Trial]:
    front, best_rate = [], -math.inf
    for trial in sorted(trials, key=lambda trial: (trial.cost, -trial.success_rate)):
        if trial.success_rate > best_rate:
            front.append(trial)
            best_rate = trial.success_rate
    return front
