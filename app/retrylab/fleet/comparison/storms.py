"""Finding a policy that keeps the server down by itself, and trying the changes that fix it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from retrylab.fleet.comparison.measures import percent
from retrylab.fleet.comparison.repeats import MAX_REPEAT_CALLS
from retrylab.fleet.runner import SimulationRunner
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.result import SimulationResult
from retrylab.fleet.simulator.simulation import figures_for
from retrylab.formats.model import DAY_MS
from retrylab.formats.units import rough_duration
from retrylab.policy.checker.advice import PATIENT_ATTEMPT_MS, with_budget
from retrylab.policy.checker.rule import changed
from retrylab.policy.model import Policy

_MIN_WASTED_SHARE = 0.25  # of the server's work
_MIN_GAIN = 0.1  # in success rate
_CLOSE_ENOUGH = 0.02  # to the best fix, for a milder one to be preferred


class StormFix(NamedTuple):
    change: str  # as an instruction, such as "Add a retry budget of 10 tokens"
    policy: Policy
    success_rate: float


class RetryStorm(NamedTuple):
    """Requests wait past the attempt timeout, so each retry adds work and none gets an answer."""

    attempt_ms: float
    wasted_share: float
    fix: StormFix | None  # None if no change that was tried helps

    def explanation(self, name: str) -> str:
        text = (
            f"{name} keeps the server overloaded with its own retries: once the queue is longer "
            f"than its {rough_duration(self.attempt_ms)} attempt timeout, it retries requests that "
            f"the server still has to work through, and {self.wasted_share:.0%} of that work is "
            "wasted."
        )
        if self.fix:
            rate = percent(round(self.fix.success_rate, 2))
            text += f" {self.fix.change}, and it serves about {rate}."
        return text


def retry_storms(
    results: Sequence[SimulationResult], fleet: Fleet, runner: SimulationRunner
) -> list[RetryStorm | None]:
    """One entry for each result. Every fix that it names has been simulated."""
    smaller = fleet.scaled_down(MAX_REPEAT_CALLS)
    changes = [list(_changes(each.policy)) if _is_storm(each) else [] for each in results]
    tasks = [partial(figures_for, policy, smaller) for each in changes for _, policy in each]
    rates = iter([figures.success_rate.value for figures in runner.map(tasks)])
    return [
        _storm(result, [StormFix(*change, next(rates)) for change in tried]) if tried else None
        for result, tried in zip(results, changes, strict=True)
    ]


def _wasted_share(result: SimulationResult) -> float:
    return 1 - result.metrics.succeeded / max(1, result.server.admitted)


def _is_storm(result: SimulationResult) -> bool:
    policy = result.policy
    return (
        "timeout" in policy.retry.on_error
        and result.server.admitted > result.metrics.calls
        and result.metrics.retries > 0
        and result.server.longest_wait_ms >= policy.timeouts.attempt_ms
        and _wasted_share(result) >= _MIN_WASTED_SHARE
    )


def _changes(policy: Policy) -> Iterator[tuple[str, Policy]]:
    """The mildest comes first."""
    longer_ms = max(2 * policy.timeouts.attempt_ms, PATIENT_ATTEMPT_MS)
    if longer_ms <= (policy.timeouts.total_ms or DAY_MS):
        longer = changed(policy, "timeouts", attempt_ms=longer_ms)
        yield f"Raise the attempt timeout to {rough_duration(longer_ms)}", longer
    errors = tuple(error for error in policy.retry.on_error if error != "timeout")
    patient = changed(policy, "retry", on_error=errors)
    budgeted = with_budget(policy)
    assert budgeted.budget
    budget = f"{'Use' if policy.budget else 'Add'} a retry budget of"
    budget += f" {budgeted.budget.max_tokens:g} tokens"
    if budgeted != policy:
        yield budget, budgeted
    yield "Stop retrying timeouts", patient
    if budgeted != policy:
        yield f"{budget} and stop retrying timeouts", with_budget(patient)


def _storm(result: SimulationResult, fixes: list[StormFix]) -> RetryStorm:
    best_rate = max(fix.success_rate for fix in fixes)
    needed = max(best_rate - _CLOSE_ENOUGH, result.figures.success_rate.value + _MIN_GAIN)
    fix = next((each for each in fixes if each.success_rate >= needed), None)
    return RetryStorm(result.policy.timeouts.attempt_ms, _wasted_share(result), fix)
