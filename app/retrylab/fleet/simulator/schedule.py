"""A scenario played once through the link model, so that every device can look ahead in it."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from retrylab.fleet.simulator.messages import Answer, empty_answer_bytes
from retrylab.network.conditions import Conditions, Share, StandIn
from retrylab.network.link import Failure, Impact, Link
from retrylab.network.profiles import Profile
from retrylab.network.scenario import Scenario, Step
from retrylab.policy.retry_after import retry_after_ms


class Outage(NamedTuple):
    start_ms: float
    end_ms: float  # infinite if the scenario never ends it


@dataclass(slots=True)
class Stretch:
    """A time in which the link stays as it is."""

    number: int
    start_ms: float
    step: Step | None  # None at the start, and at the end of a handover's gap
    impact: Impact
    conditions: Conditions
    profile: Profile
    offline: Failure | None
    refusal: Failure | None
    switching: bool
    dead: bool
    backgrounded: bool
    lag_ms: float  # how far link time is behind the clock, at its start
    stand_in: Answer | None
    # The number of the latest stretch, up to this one, that began by doing each of these.
    dropped_idle: int = 0
    hung_idle: int = 0
    flushed_pipes: int = 0
    set_server: int = 0
    set_lose_responses: int = 0
    # What lies ahead.
    end_ms: float = math.inf
    flows_until_ms: float = math.inf  # until then, link time keeps step with the clock
    online_at_ms: float = math.inf
    backgrounded_at_ms: float = math.inf

    @property
    def is_outage(self) -> bool:
        server = self.conditions.server
        failing = server is not None and server.status >= 400 and _lasts(server)
        broken = self.offline or self.refusal or self.dead
        return bool(broken or failing or _lasts(self.conditions.lose_responses))


class Timeline:
    def __init__(self, scenario: Scenario) -> None:
        self.stretches = list(_play(scenario))
        self._starts_ms = [stretch.start_ms for stretch in self.stretches]
        _look_back(self.stretches)
        _look_ahead(self.stretches)
        self.stranded_at_ms = self._stranded_at_ms(scenario)

    def at(self, now_ms: float) -> Stretch:
        return self.stretches[bisect_right(self._starts_ms, now_ms) - 1]

    def link_ms(self, now_ms: float) -> float:
        stretch = self.at(now_ms)
        return stretch.start_ms - stretch.lag_ms if stretch.dead else now_ms - stretch.lag_ms

    def cross(
        self, stretch: Stretch, now_ms: float, cost_ms: float, connected: bool, limit_ms: float
    ) -> tuple[float, Failure | None]:
        """When an attempt has spent `cost_ms` of link time, or when and why a step breaks it.

        A time past `limit_ms` means that it is still running then.
        """
        while True:
            done_ms = math.inf if stretch.dead else now_ms + cost_ms
            if done_ms < stretch.end_ms:
                return done_ms, None
            if stretch.end_ms > limit_ms:
                return math.inf, None
            if not stretch.dead:
                cost_ms = done_ms - stretch.end_ms
            now_ms, stretch = stretch.end_ms, self.stretches[stretch.number + 1]
            befalls = stretch.impact.connected if connected else stretch.impact.connecting
            if isinstance(befalls, Failure):
                return now_ms, befalls
            if befalls:
                cost_ms = math.inf

    def outages(self) -> list[Outage]:
        outages: list[Outage] = []
        for stretch in self.stretches:
            if stretch.is_outage and stretch.end_ms > stretch.start_ms:
                goes_on = outages and outages[-1].end_ms == stretch.start_ms
                start_ms = outages.pop().start_ms if goes_on else stretch.start_ms
                outages.append(Outage(start_ms, stretch.end_ms))
        return outages

    def _stranded_at_ms(self, scenario: Scenario) -> float:
        """From then on the signal is lost, and no step is left to release a held call."""
        releasing = scenario.steps[: scenario.steps_that_may_release]
        after_ms = releasing[-1].at_ms if releasing else 0
        for stretch in self.stretches:
            if stretch.end_ms > after_ms and stretch.conditions.signal == "lost":
                return max(after_ms, stretch.start_ms)
        return math.inf


def _lasts(share: Share | None) -> bool:
    return share is not None and share.next is None and share.percent != 0


def _play(scenario: Scenario) -> Iterator[Stretch]:
    link = Link()
    for step in scenario.steps:
        if step.at_ms == 0:
            link.apply(step.changes, 0, starting=True)
    number = 0
    yield _stretch(link, number, 0.0)
    for later in (*(step for step in scenario.steps if step.at_ms), None):
        gap_ends_ms = link.gap_ends_ms
        if gap_ends_ms is not None and (later is None or gap_ends_ms <= later.at_ms):
            link.end_gap()
            yield _stretch(link, number := number + 1, gap_ends_ms)
        if later:
            impact = link.apply(later.changes, later.at_ms)
            yield _stretch(link, number := number + 1, later.at_ms, later, impact)


def _stretch(
    link: Link, number: int, at_ms: float, step: Step | None = None, impact: Impact | None = None
) -> Stretch:
    conditions = link.conditions
    return Stretch(
        number=number,
        start_ms=float(at_ms),
        step=step,
        impact=impact or Impact(),
        conditions=conditions,
        profile=link.profile,
        offline=link.offline,
        refusal=link.refusal,
        switching=link.gap_ends_ms is not None,
        dead=conditions.signal == "dead",
        backgrounded=conditions.app == "background",
        lag_ms=at_ms - link.link_ms(at_ms),
        stand_in=_answer(conditions.server) if conditions.server else None,
    )


def _answer(stand_in: StandIn) -> Answer:
    status, header = stand_in.status, stand_in.retry_after
    # A virtual clock has no date. Counting from midnight keeps a day's results the same.
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    asked_ms = retry_after_ms(header, midnight) if header and status >= 400 else None
    return Answer(status, empty_answer_bytes(status, header), asked_ms)


def _look_back(stretches: list[Stretch]) -> None:
    for before, stretch in pairwise(stretches):
        number, impact = stretch.number, stretch.impact
        named = stretch.step.model_fields_set if stretch.step else set()
        stretch.dropped_idle = number if impact.idle == "drop" else before.dropped_idle
        stretch.hung_idle = number if impact.idle == "hang" else before.hung_idle
        stretch.flushed_pipes = number if impact.connected else before.flushed_pipes
        stretch.set_server = number if "server" in named else before.set_server
        stretch.set_lose_responses = (
            number if "lose_responses" in named else before.set_lose_responses
        )


def _look_ahead(stretches: list[Stretch]) -> None:
    end_ms = online_at_ms = backgrounded_at_ms = math.inf
    for stretch in reversed(stretches):
        if not stretch.offline and end_ms > stretch.start_ms:
            online_at_ms = stretch.start_ms
        if stretch.backgrounded:
            backgrounded_at_ms = stretch.start_ms
        stretch.end_ms, end_ms = end_ms, stretch.start_ms
        stretch.flows_until_ms = stretch.start_ms if stretch.dead else stretch.end_ms
        stretch.online_at_ms, stretch.backgrounded_at_ms = online_at_ms, backgrounded_at_ms
