"""One call in real time: it asks the engine what to do, does it, and reports."""

import asyncio
import math
from dataclasses import replace
from functools import partial

from retrylab.live.answer import AnswerReading, read_answer
from retrylab.live.context import DeviceContext
from retrylab.live.dialing import NoSocketError
from retrylab.live.exchange import Exchange, with_cookies
from retrylab.live.messages import PartialResponse, recorded_request
from retrylab.live.plan import CallEnding, CallPlan
from retrylab.live.verdicts import LiveVerdicts
from retrylab.network.draws import WAIT, draw
from retrylab.policy.breaker import origin_of
from retrylab.policy.call import Call, Outcome, Reason, Wait, needs_key
from retrylab.record.model import events
from retrylab.record.model.causes import BACKGROUNDED, STRANDED, rejected_by
from retrylab.record.model.entries import Attempt, RecordedBody, Response, SentRequest
from retrylab.request.prepare import CallValues
from retrylab.shaping.clock import Timer
from retrylab.shaping.transfer import Transfer

_LONGEST_CAUSE = 300
_NO_ANSWER = AnswerReading(None)
_NO_SOCKET = "this computer had no socket left for RetryLab"
_HIDDEN_BODY = "The body is not shown, because it is incomplete and may hold a captured secret."


class LiveCall:
    """Starts when it is made; `run` takes it to its end."""

    def __init__(self, index: int, key: int, plan: CallPlan, context: DeviceContext) -> None:
        self.cause = ""
        self._index = index
        self._key = key
        self._plan = plan
        self._masker = plan.prepared.masker
        self._context = context
        self._now_ms = context.shaper.clock.now_ms
        self._emit = context.emit
        self._attempts = 0
        self._response: PartialResponse | None = None
        self._failure = ""
        self._refresh_is_due = False
        self._changed_request: SentRequest | None = None
        self._stood_still_ms = context.stalls.stood_still_ms()
        prepared, shared = plan.prepared, context.active_policy
        policy, start_ms = plan.policy or shared.policy, self._now_ms()
        origin = origin_of(prepared.url.scheme, prepared.url.host, prepared.url.port)
        self._shown_origin = prepared.masker.text(origin)
        self._breaker = shared.breaker_for(policy, origin, self._shown_origin)
        chance = partial(draw, key, WAIT)
        self.engine = Call(
            policy, prepared.method, start_ms, chance, self._breaker, shared.budget_for(policy)
        )
        self._key_header = policy.retry.key_header if needs_key(policy, prepared.method) else None
        self._values = CallValues()
        self._request = prepared.for_call(self._key_header, self._values)
        self._verdicts = LiveVerdicts(self._request, context, policy.retry.key_header)
        self._failed_inside = False
        operation = self._verdicts.operation
        operation = operation._replace(name=self._masker.url(operation.name))
        shown = self._shown_request()
        self._emit(events.CallStarted(start_ms, shown, plan.step, plan.policy, operation=operation))

    @property
    def ending(self) -> CallEnding:
        outcome, _ = self._outcome()
        cause = self.cause if outcome in ("rejected", "cancelled") else self._failure
        return CallEnding(self._index, outcome, self._response, cause)

    def _outcome(self) -> tuple[Outcome, Reason | None]:
        """A policy sees only a good status in an answer that fails in its own protocol."""
        if self.engine.outcome == "success" and self._failed_inside:
            return "failed", "notRetryable"
        return self.engine.outcome or "cancelled", self.engine.reason

    async def run(self) -> None:
        moved_breaker_to = None
        try:
            while (start_ms := await self._await_turn()) is not None:
                if (next_ms := await self._attempt(start_ms)) is None:
                    break
                if self._refresh_is_due and not await self._refresh():
                    break
                await self._wait_until(next_ms)
            else:
                moved_breaker_to = self.engine.moved_breaker_to
        except NoSocketError:
            self.cause = _NO_SOCKET
        finally:
            if self.engine.outcome is None:
                self.engine.cancel()
            outcome, reason = self._outcome()
            verdict = self._verdicts.verdict(succeeded=outcome == "success").masked(
                self._masker.text
            )
            cause = self.cause if outcome in ("rejected", "cancelled") else ""
            self._emit(
                events.CallFinished(
                    self._now_ms(), self._index, outcome, reason, cause, moved_breaker_to, verdict
                )
            )

    async def _wait_until(self, due_ms: float) -> None:
        self._context.retries_due_ms[self._index] = due_ms
        try:
            await self._context.shaper.clock.sleep_until(due_ms)
        finally:
            del self._context.retries_due_ms[self._index]

    async def _refresh(self) -> bool:
        """Returns whether the call goes on. If its deadline passes first, `gate` will end it."""
        assert self._plan.refresh
        refreshing = asyncio.ensure_future(self._plan.refresh())
        self._plan, self._refresh_is_due = replace(self._plan, refresh=None), False
        deadline = Timer(self._context.shaper.clock, refreshing.cancel)
        deadline.set(self.engine.deadline_ms)
        try:
            await asyncio.wait([refreshing])
        finally:
            deadline.cancel()
            refreshing.cancel()
        if refreshing.cancelled() and self._now_ms() >= self._deadline_ms():
            return True
        if refreshing.cancelled() or (prepared := refreshing.result()) is None:
            self.engine.give_up()
            return False
        self._plan, self._masker = replace(self._plan, prepared=prepared), prepared.masker
        self._request = prepared.for_call(self._key_header, self._values)
        self._changed_request = self._shown_request()
        return True

    def _deadline_ms(self) -> float:
        """Moves the call's deadline by the time for which RetryLab itself has stood still."""
        stood_still_ms = self._context.stalls.stood_still_ms()
        self.engine.deadline_ms += stood_still_ms - self._stood_still_ms
        self._stood_still_ms = stood_still_ms
        return self.engine.deadline_ms

    def _shown_request(self) -> SentRequest:
        request = with_cookies(self._request, self._plan.cookies)
        return recorded_request(request, self._context.recorder, self._masker)

    async def _await_turn(self) -> float | None:
        """When the next attempt starts, or None if the call ended before it."""
        shaper, player, held = self._context.shaper, self._context.player, False
        while True:
            timed = self._deadline_ms() < math.inf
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
            if not (timed or self._context.attended or player.may_release):
                self.cause = STRANDED
                return None
            await shaper.next_change(self.engine.deadline_ms)

    def _refusal(self) -> str:
        breaker = self._breaker
        assert breaker
        which = "the breaker"
        if breaker not in self._context.active_policy.all_breakers():
            which += " of the policy that it started with"
        elif breaker.settings.per == "host":
            which += f" for {self._shown_origin}"
        return rejected_by(breaker, self._now_ms(), which)

    async def _attempt(self, start_ms: float) -> float | None:
        """Returns when the next attempt is due, if there is one."""
        self._emit(events.AttemptStarted(start_ms, self._index))
        self._attempts += 1
        self._response = None
        transfer = Transfer(self._context.shaper, self._key, self._attempts)
        exchange = Exchange(self._context, self._plan, transfer)
        try:
            await exchange.run(self._request, start_ms, self.engine.attempt_ends_by_ms(start_ms))
        except BaseException:
            exchange.failure, exchange.injected = None, False
            self._record(exchange, start_ms, self._now_ms())
            raise
        self._deadline_ms()
        end_ms, answer = self._now_ms(), _NO_ANSWER
        if exchange.response_so_far and not exchange.failure:
            self._response = exchange.response_so_far
            answer = read_answer(self._response, self.engine.policy.retry, self._masker)
        if answer.status == 401 and self._plan.refresh:
            self._refresh_is_due = True
            self.engine.settle_for_refresh(end_ms)
            self._record(exchange, start_ms, end_ms, answer)
            return end_ms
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
        real = exchange.lost_response or exchange.response_so_far
        response = self._recorded(real) if real else None
        masker, transfer, failure = self._masker, exchange.transfer, exchange.failure
        self._failure = masker.text(failure.cause)[:_LONGEST_CAUSE] if failure else ""
        got = self._response if answer.status else None
        result = self._verdicts.result_of(got)
        self._failed_inside = bool(result.failure)
        notes = (*exchange.notes, *answer.notes, *([f"{result.note}."] if result.note else []))
        attempt = Attempt(
            start_ms,
            end_ms,
            answer.status,
            failure.error if failure else None,
            exchange.sent,
            wait.ms if wait else None,
            cause=self._failure,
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
            faults=tuple(transfer.faults),
            response=response,
            request=self._changed_request,
            http_version=exchange.http_version,
            led_to_refresh=self._refresh_is_due,
            notes=tuple(map(masker.text, notes)),
            failure=masker.text(result.failure),
            redirects=tuple(
                replace(each, url=masker.text(each.url)) for each in exchange.redirects
            ),
        )
        self._verdicts.add(attempt, real)
        self._emit(events.AttemptFinished(end_ms, self._index, attempt))

    def _recorded(self, response: PartialResponse) -> Response:
        hides_body = False
        if self._plan.masking_for:
            self._masker, hides_body = self._plan.masking_for(response)
        masker = self._masker.including(response.secrets)
        recorded = response.recorded(self._context.recorder, masker)
        if hides_body:
            return replace(recorded, body=RecordedBody("", response.body.size, _HIDDEN_BODY))
        return recorded
