"""The fault rule, and the counting that decides which rule hits a request."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from retrylab.network import draws
from retrylab.network.faults.action import FaultAction
from retrylab.network.faults.aim import RequestTarget

# When a rule is tried. A request counts only at the stages that it gets to.
Stage = Literal[
    "arrival",  # before the server sees it
    "delivery",  # once the server has it
    "answer",  # while it waits for an answer, whoever gives that
    "body",  # once the server's answer turns out to have a body
]
DRAWS: dict[Stage, int] = {
    "arrival": draws.INJECTED_ANSWER,
    "delivery": draws.LOST_RESPONSE,
    "answer": draws.DELAYED_ANSWER,
    "body": draws.CUT_RESPONSE,
}


@dataclass(frozen=True, slots=True, eq=False)
class FaultRule:
    """Each rule object is counted by itself, so setting a fault again starts its count again."""

    matches: Callable[[RequestTarget], bool]
    actions: tuple[FaultAction, ...]  # one for each hit; the last repeats
    skip: int = 0  # how many matching requests to spare first
    count: int | None = None  # how many to hit
    percent: float | None = None
    # Given the first request that was hit and a later one. If set, only retries are hit again.
    is_retry: Callable[[RequestTarget, RequestTarget], bool] | None = None
    for_ms: float = math.inf  # from its first hit
    stage: Stage = "arrival"
    condition: str = ""  # the key of the condition that made it, if one did
    index: int = 0  # in that condition's list
    names_operation: bool = False  # so a request's body may be needed to match it

    @property
    def hits_always(self) -> bool:
        return not self.skip and self.count is None and self.percent in (None, 100)

    @property
    def lasts(self) -> bool:
        """Whether it goes on hitting requests for as long as it is set."""
        return self.count is None and self.percent != 0

    def action_of(self, hit: int) -> FaultAction:
        return self.actions[min(hit, len(self.actions) - 1)]


def same_endpoint(first: RequestTarget, later: RequestTarget) -> bool:
    """A plain `is_retry`. The query does not count, because it may hold a cache-buster."""
    return all(
        getattr(first, part) == getattr(later, part)
        for part in ("method", "host", "operation", "bare_path")
    )


class FaultCounter:
    """How many requests each rule has matched and hit, on one device."""

    __slots__ = ("_counts", "_first_hits")

    def __init__(self) -> None:
        self._counts: dict[FaultRule, tuple[int, int]] = {}
        self._first_hits: dict[FaultRule, tuple[RequestTarget, float]] | None = None

    def hits(self, rule: FaultRule) -> int:
        return self._counts.get(rule, (0, 0))[1]

    def used_up(self, rules: Iterable[FaultRule]) -> bool:
        return all(self.hits(rule) == rule.count for rule in rules)

    def choose(
        self, matching: Iterable[FaultRule], key: int, attempt: int, *, counts: bool = True
    ) -> FaultRule | None:
        """The first rule that hits this attempt. All of them count it towards their `skip`."""
        chosen = None
        for rule in matching:
            matched, hits = self._counts.get(rule, (0, 0))
            if (
                chosen is None
                and matched >= rule.skip
                and hits != rule.count
                and (
                    rule.percent is None
                    or draws.draw(key, DRAWS[rule.stage], attempt, rule.index) * 100 < rule.percent
                )
            ):
                chosen, hits = rule, hits + 1
            if counts:
                self._counts[rule] = matched + 1, hits
        return chosen

    def choose_for(
        self,
        rules: Iterable[FaultRule],
        target: RequestTarget,
        key: int,
        attempt: int,
        at_ms: float,
    ) -> FaultRule | None:
        """As `choose`, among rules that may not match."""
        first_hits = self._first_hits = self._first_hits or {}

        def matches(rule: FaultRule) -> bool:
            if rule not in first_hits:
                return rule.matches(target)
            first, since_ms = first_hits[rule]
            in_time = at_ms - since_ms < rule.for_ms
            return in_time and rule.matches(target) and (rule.is_retry or _always)(first, target)

        chosen = self.choose(filter(matches, rules), key, attempt)
        if chosen and (chosen.is_retry or chosen.for_ms < math.inf):
            first_hits.setdefault(chosen, (target, at_ms))
        return chosen


def _always(_first: RequestTarget, _later: RequestTarget) -> bool:
    return True
