"""Giving the planned faults to the requests of one run, as they reach the proxy."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from retrylab.analysis.calls.transports import resender
from retrylab.explore.faults import OUTAGE_ATTEMPTS, FaultPair
from retrylab.masking import ANY_MASK
from retrylab.network.faults.action import PASS_ON, FaultAction
from retrylab.network.faults.aim import RequestTarget
from retrylab.network.faults.rule import FaultRule
from retrylab.protocols import patterns
from retrylab.proxy.hits import FaultHit
from retrylab.proxy.hosts import Origin
from retrylab.proxy.server import ProxyServer


class FaultInjector:
    """Each pair hits the first call of its operation. With `only_one`, only one pair hits."""

    def __init__(
        self,
        pairs: Iterable[FaultPair],
        patience_ms: float,
        *,
        only_one: bool = False,
        on_hit: Callable[[FaultPair], None] = lambda _: None,
    ) -> None:
        self._pairs = list(pairs)
        self._patience_ms = patience_ms
        self._only_one = only_one
        self._on_hit = on_hit
        self._hits: dict[FaultPair, list[FaultHit]] = {}

    def install(self, proxy: ProxyServer) -> None:
        rule = FaultRule(lambda target: self._pair_for(target) is not None, (PASS_ON,))
        proxy.set_faults([rule] if self._pairs else [], self._decide)

    def calls_hit(self) -> dict[FaultPair, int]:
        """The index of the call that each fault has really hit, in the order of the hits."""
        calls = {}
        for pair, (first, *_) in self._hits.items():
            ending = first.ended.result() if first.ended.done() else None
            call = ending.call if ending else first.call
            # A hang takes effect without an answer, so the app may leave before one comes.
            applied = (
                not ending or ending.applied or (pair.fault == "hang" and ending.attempt.reached)
            )
            if applied and call is not None:
                calls[pair] = call
        return calls

    def _pair_for(self, target: RequestTarget) -> FaultPair | None:
        origin = Origin.parse("http", target.host)
        for pair in self._hits if self._only_one and self._hits else self._pairs:
            name, host = pair.operation.name, pair.operation.host
            pattern = ANY_MASK.sub("*", name)  # the target's name is not masked
            named = name == target.operation or (
                pattern != name and patterns.matches(pattern, target.operation)
            )
            if named and origin and origin.host == host and not target.is_preflight:
                return pair
        return None

    def _decide(self, hit: FaultHit) -> Awaitable[FaultAction] | None:
        pair = self._pair_for(hit.target)
        assert pair
        earlier = self._hits.setdefault(pair, [])
        if earlier and not self._goes_on(pair, earlier, hit):
            return None
        earlier.append(hit)
        if len(earlier) == 1:
            self._on_hit(pair)
        return asyncio.sleep(0, pair.action(self._patience_ms))

    def _goes_on(self, pair: FaultPair, earlier: list[FaultHit], hit: FaultHit) -> bool:
        first, last = earlier[0], earlier[-1]
        call = first.ended.result().call if first.ended.done() else first.call
        is_same = (hit.target.path, hit.target.body) == (first.target.path, first.target.body)
        is_resend = hit.call in (None, call) or (is_same and pair.operation.is_sent_once)
        if not is_resend or len(earlier) >= OUTAGE_ATTEMPTS:
            return False
        if pair.fault == "outage":
            return hit.at_ms - first.at_ms < self._patience_ms
        # A browser would otherwise hide the fault from its page.
        was_open = last.reused_connection or last.start_ms == last.at_ms
        if (
            pair.fault != "lost-answer"
            or pair.operation.writes
            or not (was_open and last.ended.done())
        ):
            return False
        agent = hit.target.header("user-agent")
        return resender(last.ended.result().attempt, hit.start_ms, agent, safe=True) == "browser"
