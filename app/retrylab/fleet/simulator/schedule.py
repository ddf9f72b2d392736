"""A scenario played once through the link model, so that every device can look ahead in it."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from retrylab.network.conditions import Conditions
from retrylab.network.conditions.definition import ConnectionEffect
from retrylab.network.failures import NetworkFailure
from retrylab.network.faults.action import GivenAnswer
from retrylab.network.faults.aim import RequestTarget
from retrylab.network.faults.rule import FaultRule, Stage
from retrylab.network.link import Link
from retrylab.network.profiles import Profile
from retrylab.network.scenario import Scenario, Step


class Outage(NamedTuple):
    start_ms: float
    end_ms: float  # infinite if the scenario never ends it


@dataclass(slots=True)
class LinkPeriod:
    """A time in which the link stays as it is."""

    number: int
    start_ms: float
    step: Step | None  # None at the start, and at the end of a handover's gap
    effect: ConnectionEffect
    conditions: Conditions
    profile: Profile
    offline: NetworkFailure | None
    refusal: NetworkFailure | None
    switching: bool
    dead: bool
    backgrounded: bool
    lag_ms: float  # how far link time is behind the clock, at its start
    rules: dict[Stage, tuple[FaultRule, ...]]  # those that match the simulated request
    rules_by_key: dict[str, tuple[FaultRule, ...]]
    # The number of the latest period, up to this one, that began by doing each of these.
    dropped_idle: int = 0
    hung_idle: int = 0
    flushed_pipes: int = 0
    # What lies ahead.
    end_ms: float = math.inf
    flows_until_ms: float = math.inf  # until then, link time keeps step with the clock
    online_at_ms: float = math.inf
    backgrounded_at_ms: float = math.inf

    @property
    def is_outage(self) -> bool:
        """Whether requests go on failing for as long as it lasts, if only some of them."""
        rules = (rule for rules in self.rules.values() for rule in rules)
        failing = any(rule.lasts and rule.actions[0].fails for rule in rules)
        return bool(self.offline or self.refusal or self.dead or failing)

    @property
    def server_error(self) -> GivenAnswer | None:
        """The failure that is given in the server's place, if that lasts."""
        actions = (rule.actions[0] for rule in self.rules["arrival"] if rule.lasts)
        return next((action.answer for action in actions if action.fails), None)

    def fails_always_at(self, stage: Stage) -> bool:
        return any(rule.hits_always and rule.actions[0].fails for rule in self.rules[stage])


class LinkSchedule:
    def __init__(self, scenario: Scenario, target: RequestTarget | None = None) -> None:
        """With a `target`, it holds only the faults that such a request meets."""
        self.periods = list(_play(scenario))
        if target:
            matching = cache(lambda rules: tuple(each for each in rules if each.matches(target)))
            for period in self.periods:
                period.rules = {stage: matching(rules) for stage, rules in period.rules.items()}
        self._starts_ms = [period.start_ms for period in self.periods]
        _look_back(self.periods)
        _look_ahead(self.periods)
        self.stranded_at_ms = self._stranded_at_ms(scenario)

    def at(self, now_ms: float) -> LinkPeriod:
        return self.periods[bisect_right(self._starts_ms, now_ms) - 1]

    def link_ms(self, now_ms: float) -> float:
        period = self.at(now_ms)
        return period.start_ms - period.lag_ms if period.dead else now_ms - period.lag_ms

    def cross(
        self, period: LinkPeriod, now_ms: float, cost_ms: float, connected: bool, limit_ms: float
    ) -> tuple[float, NetworkFailure | None]:
        """When an attempt has spent `cost_ms` of link time, or when and why a step breaks it.

        A time past `limit_ms` means that it is still running then.
        """
        while True:
            done_ms = math.inf if period.dead else now_ms + cost_ms
            if done_ms < period.end_ms:
                return done_ms, None
            if period.end_ms > limit_ms:
                return math.inf, None
            if not period.dead:
                cost_ms = done_ms - period.end_ms
            now_ms, period = period.end_ms, self.periods[period.number + 1]
            befalls = period.effect.connected if connected else period.effect.connecting
            if isinstance(befalls, NetworkFailure):
                return now_ms, befalls
            if befalls:
                cost_ms = math.inf

    def carried_at_ms(self, period: LinkPeriod, start_ms: float, size: float, *, up: bool) -> float:
        """When bytes that set out in this period or a later one have crossed, in link time."""
        while True:
            ends_ms = (period.start_ms if period.dead else period.end_ms) - period.lag_ms
            if start_ms < ends_ms:
                kbps = period.profile.up_kbps if up else period.profile.down_kbps
                if (done_ms := start_ms + (size * 8 / kbps if kbps else 0)) <= ends_ms:
                    return done_ms
                size, start_ms = size * (done_ms - ends_ms) / (done_ms - start_ms), ends_ms
            if period.end_ms == math.inf:
                return math.inf
            period = self.periods[period.number + 1]

    def outages(self) -> list[Outage]:
        outages: list[Outage] = []
        for period in self.periods:
            if period.is_outage and period.end_ms > period.start_ms:
                goes_on = outages and outages[-1].end_ms == period.start_ms
                start_ms = outages.pop().start_ms if goes_on else period.start_ms
                outages.append(Outage(start_ms, period.end_ms))
        return outages

    def _stranded_at_ms(self, scenario: Scenario) -> float:
        """From then on the signal is lost, and no step is left to release a held call."""
        releasing = scenario.steps[: scenario.steps_that_may_release]
        after_ms = releasing[-1].at_ms if releasing else 0
        for period in self.periods:
            if period.end_ms > after_ms and period.conditions.signal == "lost":
                return max(after_ms, period.start_ms)
        return math.inf


def _play(scenario: Scenario) -> Iterator[LinkPeriod]:
    link = Link()
    for step in scenario.steps:
        if step.at_ms == 0:
            link.apply(step.changes, 0, starting=True)
    number = 0
    yield _period(link, number, 0.0)
    for later in (*(step for step in scenario.steps if step.at_ms), None):
        gap_ends_ms = link.gap_ends_ms
        if gap_ends_ms is not None and (later is None or gap_ends_ms <= later.at_ms):
            link.end_gap()
            yield _period(link, number := number + 1, gap_ends_ms)
        if later:
            effect = link.apply(later.changes, later.at_ms)
            yield _period(link, number := number + 1, later.at_ms, later, effect)


def _period(
    link: Link,
    number: int,
    at_ms: float,
    step: Step | None = None,
    effect: ConnectionEffect | None = None,
) -> LinkPeriod:
    conditions = link.conditions
    return LinkPeriod(
        number=number,
        start_ms=float(at_ms),
        step=step,
        effect=effect or ConnectionEffect(),
        conditions=conditions,
        profile=link.profile,
        offline=link.offline,
        refusal=link.refusal,
        switching=link.gap_ends_ms is not None,
        dead=link.stalled,
        backgrounded=conditions.app == "background",
        lag_ms=float(at_ms - link.link_ms(at_ms)),
        rules=link.rules,
        rules_by_key=link.rules_by_key,
    )


def _look_back(periods: list[LinkPeriod]) -> None:
    for before, period in pairwise(periods):
        number, effect = period.number, period.effect
        period.dropped_idle = number if effect.idle == "drop" else before.dropped_idle
        period.hung_idle = number if effect.idle == "hang" else before.hung_idle
        period.flushed_pipes = number if effect.connected else before.flushed_pipes


def _look_ahead(periods: list[LinkPeriod]) -> None:
    end_ms = online_at_ms = backgrounded_at_ms = math.inf
    for period in reversed(periods):
        if not period.offline and end_ms > period.start_ms:
            online_at_ms = period.start_ms
        if period.backgrounded:
            backgrounded_at_ms = period.start_ms
        period.end_ms, end_ms = end_ms, period.start_ms
        period.flows_until_ms = period.start_ms if period.dead else period.end_ms
        period.online_at_ms, period.backgrounded_at_ms = online_at_ms, backgrounded_at_ms
