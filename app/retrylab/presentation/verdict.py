"""A story's closing words, worked out from its two runs."""

import math
from collections.abc import Callable
from typing import NamedTuple

from retrylab.analysis.energy import energy_joules, rough_energy
from retrylab.analysis.explain import status_text
from retrylab.fleet.comparison.measures import BATTERY_JOULES
from retrylab.formats.units import counted, rough_duration
from retrylab.presentation.big_numbers import (
    BigNumber,
    battery_used,
    failed_logins_at,
    locked_at,
    orders_at,
)
from retrylab.presentation.crowd import CrowdView
from retrylab.presentation.story import Point
from retrylab.presentation.story_run import StoryRun
from retrylab.record.model.run import Run

NO_LESSON = "This time, the second policy did no better."
_HOUR_MS = 3_600_000


class StoryFinding(NamedTuple):
    figure: BigNumber
    sentence: str
    harm: float  # comparable between the sides of one story


class StoryVerdict(NamedTuple):
    lesson: str
    poor: StoryFinding
    good: StoryFinding
    footnote: str
    holds: bool  # the good policy did better


def verdict_on(story_run: StoryRun) -> StoryVerdict:
    story = story_run.story
    if story.point == "load" and (comparison := story_run.comparison):
        poor, good = (_load(CrowdView(comparison, side)) for side in (0, 1))
    else:
        poor, good = map(_FINDINGS[story.point], story_run.runs)
    footnote = f"{story.method}. Both policies had the same network and seed ({story.seed})."
    if story.point == "energy":
        footnote = (
            f"{_saving(*story_run.runs)} Energy is an estimate, from a model of an LTE radio "
            "and a 4,000 mAh battery."
        )
    holds = good.harm < poor.harm
    return StoryVerdict(story.lesson if holds else NO_LESSON, poor, good, footnote, holds)


def _calls(run: Run) -> StoryFinding:
    metrics = run.metrics
    lost = metrics.calls - metrics.succeeded
    figure = BigNumber(f"{metrics.succeeded} of {metrics.calls}", "calls succeeded", lost > 0)
    slowest_ms = max((call.end_ms or 0) - call.start_ms for call in run.calls)
    attempts = counted(metrics.attempts, "attempt")
    if lost:
        return StoryFinding(
            figure, f"The user saw {counted(lost, 'error')}, after {attempts}.", lost
        )
    sentence = f"It made {attempts}, and the slowest call took {rough_duration(slowest_ms)}."
    return StoryFinding(figure, sentence, 0)


def _orders(run: Run) -> StoryFinding:
    orders, calls = orders_at(run, math.inf), run.metrics.calls
    extra = orders - calls
    figure = BigNumber(counted(orders, "charge"), f"for {counted(calls, 'purchase')}", extra > 0)
    sent = f"The app sent {counted(run.metrics.attempts, 'request')}"
    if extra > 0:
        return StoryFinding(
            figure, f"{sent}. The server charged {counted(extra, 'repeat')} as new.", extra
        )
    return StoryFinding(figure, f"{sent}. The server charged no purchase twice.", 0)


def _lock(run: Run) -> StoryFinding:
    locked, got_in = locked_at(run, math.inf), run.calls[-1].outcome == "success"
    failures = counted(failed_logins_at(run, math.inf), "failed login")
    state = "Logged in" if got_in else "Locked out" if locked else "Not logged in"
    figure = BigNumber(state, f"after {failures}", not got_in)
    sends, status = len(run.calls[0].attempts), run.calls[-1].attempts[-1].status
    sentence = (
        f"The typo was sent {'once' if sends == 1 else f'{sends} times'}. "
        f"The right password then got {status_text(status) if status else 'no answer'}."
    )
    return StoryFinding(figure, sentence, not got_in)


def _energy(run: Run) -> StoryFinding:
    joules, metrics = energy_joules(run), run.metrics
    hourly = joules / BATTERY_JOULES * _HOUR_MS / run.end_ms
    sentence = (
        f"At this rate, an hour takes {hourly:.1%} of the battery. "
        f"{metrics.succeeded} of {counted(metrics.calls, 'call')} succeeded."
    )
    figure = battery_used(joules)
    label = f"{figure.label}, or {rough_energy(joules)}"
    return StoryFinding(figure._replace(label=label), sentence, joules)


def _saving(poor: Run, good: Run) -> str:
    change = 1 - energy_joules(good) / energy_joules(poor)
    saving = f"The breaker used {abs(change):.0%} {'less' if change > 0 else 'more'} energy"
    missed = poor.metrics.succeeded - good.metrics.succeeded
    if missed > 0:
        return f"{saving}, and stopped {counted(missed, 'call')} that would have succeeded."
    return f"{saving}, and cost no call."


def _load(crowd: CrowdView) -> StoryFinding:
    end_ms = crowd.result.end_ms
    served, peak_rps = crowd.served(end_ms), crowd.peak_since_outage_rps(end_ms)
    figure = BigNumber(f"{served:,}", f"of {crowd.users:,} users served", served < crowd.users)
    sentence = (
        f"After the outage, load peaked at {peak_rps:,.0f} requests a second: "
        f"{peak_rps / crowd.capacity_rps:.0%} of capacity."
    )
    return StoryFinding(figure, sentence, crowd.users - served)


_FINDINGS: dict[Point, Callable[[Run], StoryFinding]] = {
    "calls": _calls,
    "orders": _orders,
    "lock": _lock,
    "energy": _energy,
}
