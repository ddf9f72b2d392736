"""One call in real time: it asks the engine what to do, does it, and reports."""

import math
from functools import partial

from retrylab.live.answer import AnswerReading, read_answer
from retrylab.live.context import DeviceContext
from retrylab.live.exchange import Exchange
from retrylab.network.draws import WAIT, draw
from retrylab.policy.breaker import origin_of
from retrylab.policy.call import Call, Wait, needs_key
from retrylab.record.model import events
from retrylab.record.model.causes import BACKGROUNDED, STRANDED, rejected_by
from retrylab.record.model.entries import Attempt
from retrylab.request.prepare import Prepared
from retrylab.shaping.transfer import Transfer

_LONGEST_CAUSE = 300
_NO_ANSWER = AnswerReading(None)


class LiveCall:
    """Starts when it is made; `run` takes it to its end."""

    def __init__(self, index: int, key: int, prepared: Prepared, context: DeviceContext) -> None:
        self.cause = ""
        self._index = index
        self._key = key
        self._prepared = prepared
        self._context = context
        self._now_ms = context.shaper.clock.now_ms
        self._emit = context.emit
        policy, start_ms = context.active_policy.policy, self._now_ms()
        origin = origin_of(prepared.url.scheme, prepared.url.host, prepared.url.port)
        self._shown_origin = prepared.masker.text(origin)
        self._breaker = context.active_policy.breaker_for(origin, self._shown_origin)
        chance = partial(draw, key, WAIT)
        self.engine = Call(
            policy, prepared.method, start_ms, chance, self._breaker, context.active_policy.budget
        )
        key_header = policy.retry.key_header if needs_key(policy, prepared.method) else None
        self._request = prepared.for_call(key_header)
        shown = context.recorder.request(self._request, prepared.masker)
        self._emit(events.CallStarted(start_ms, shown))

    async def run(self) -> None:
        moved_breaker_to = None
        try:
            while (start_ms := await self._await_turn()) is not None:
                if (next_ms := await self._attempt(start_ms)) is None:
                    break
                await self._context.shaper.clock.sleep_until(next_ms)
            else:
                moved_breaker_to = self.engine.moved_breaker_to
        finally:
            if self.engine.outcome is None:
                self.engine.cancel()
            outcome, reason = self.engine.outcome or "cancelled", self.engine.reason
            cause = self.cause if outcome in ("rejected", "cancelled") else ""
            self._emit(
                events.CallFinished(
                    self._now_ms(), self._index, outcome, reason, cause, moved_breaker_to
                )
            )

    async def _await_turn(self) -> float | None:
        """When the next attempt starts, or None if the call ended before it."""
        shaper, player, held = self._context.shaper, self._context.player, False
        while True:
            player.catch_up()
            # The steps just played may have left the background as well as entered it.
            backgrounded = shaper.link.conditions.app == "background" or self.cause == BACKGROUNDED
            now_ms = self._now_ms()
            gate = self.engine.gate(now_ms, shaper.link.offline is not None, backgrounded)
            if gate == "go":
                return now_ms
            if gate == "ended":
                self.cause = self._refusal() if self.engine.outcome == "rejected" else BACKGROUNDED
                return None
            if not held:
                held = True
                self._emit(events.CallHeld(now_ms, self._index))
            timed = self.engine.deadline_ms < math.inf
            if not (timed or self._context.attended or player.may_release):
                self.cause = STRANDED
                return None
            await shaper.next_change(self.engine.deadline_ms)

    def _refusal(self) -> str:
        breaker = self._breaker
        assert breaker
        which = "the breaker"
        if breaker not in (self._context.active_policy.breakers or ()):
            which += " of the policy that it started with"
        elif breaker.settings.per == "host":
            which += f" for {self._shown_origin}"
        return rejected_by(breaker, self._now_ms(), which)

    async def _attempt(self, start_ms: float) -> float | None:
        """Returns when the next attempt is due, if there is one."""
        self._emit(events.AttemptStarted(start_ms, self._index))
        shaper = self._context.shaper
        transfer = Transfer(shaper, self._key, self.engine.attempts)
        exchange = Exchange(shaper, self._context.pool, self._prepared, transfer)
        try:
            await exchange.run(self._request, start_ms, self.engine.attempt_ends_by_ms(start_ms))
        except BaseException:
            exchange.failure, exchange.injected = None, False
            self._record(exchange, start_ms, self._now_ms())
            raise
        end_ms, answer = self._now_ms(), _NO_ANSWER
        if exchange.response_so_far and not exchange.failure:
            retry = self.engine.policy.retry
            answer = read_answer(exchange.response_so_far, retry, self._prepared.masker)
        error = exchange.failure.error if exchange.failure else None
        wait = self.engine.settle(
            end_ms, answer.status, error, exchange.sent, answer.asked_ms, bool(answer.failed_body)
        )
        self._record(exchange, start_ms, end_ms, answer, wait)
        return end_ms + wait.ms if wait else None

    def _record(
        self,
        exchange: Exchange,
        start_ms: float,
        end_ms: float,
        answer: AnswerReading = _NO_ANSWER,
        wait: Wait | None = None,
    ) -> None:
        masker, transfer, failure = self._prepared.masker, exchange.transfer, exchange.failure
        response_so_far = exchange.response_so_far
        attempt = Attempt(
            start_ms,
            end_ms,
            answer.status,
            failure.error if failure else None,
            exchange.sent,
            wait.ms if wait else None,
            cause=masker.text(failure.cause)[:_LONGEST_CAUSE] if failure else "",
            injected=exchange.injected,
            reached=transfer.reached,
            probe=self.engine.is_probe,
            delay_ms=wait.delay_ms if wait else None,
            jittered_ms=wait.jittered_ms if wait else None,
            retry_after_ms=answer.asked_ms,
            wait_header=answer.wait_header,
            failed_body=answer.failed_body,
            moved_breaker_to=self.engine.moved_breaker_to,
            bytes_up=transfer.bytes_up,
            bytes_down=transfer.bytes_down,
            timing=transfer.timing(),
            response=self._context.recorder.response(response_so_far, masker)
            if response_so_far
            else None,
            notes=tuple(map(masker.text, (*exchange.notes, *answer.notes))),
        )
        self._emit(events.AttemptFinished(end_ms, self._index, attempt))
