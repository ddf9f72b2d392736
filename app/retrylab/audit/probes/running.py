"""One probe while it runs: it replies to each attempt, and decides when the call is over."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from statistics import quantiles
from typing import Literal

from retrylab.audit.model import (
    GOOD,
    IdempotencyKey,
    Probe,
    ProbeResult,
    Reply,
    SeenAttempt,
)
from retrylab.audit.probes.plan import AuditSettings
from retrylab.protocols.keys import key_of
from retrylab.proxy.hits import FaultHit

Action = Callable[[], Awaitable[object]]
"""Makes the app do its call, and returns when the command has ended. A cancel ends the command."""

CUT_OFF_PATIENCES = 5
_TICK_S = 0.01
_FIRST_LOOK_MS = 3000  # for a retry that no earlier probe has shown
_BY_HAND_MS = 3000
_STREAM_OPEN_S = 0.7


class RunningProbe:
    def __init__(
        self,
        probe: Probe,
        settings: AuditSettings,
        earlier: list[ProbeResult],
        now_ms: Callable[[], float],
        key_header: str = "",
    ) -> None:
        """`key_header` counts as an idempotency key, besides those that are recognised."""
        self.probe = probe
        self.seen: list[tuple[FaultHit, Reply]] = []
        self._due_ms: list[float] = []  # when each reply could first be sent
        self._settings = settings
        self._earlier = earlier
        self._now_ms = now_ms
        self._key_header = key_header.lower()
        self._start_ms = now_ms()
        self._ending: Literal["finished", "cutOff", "skipped"] | None = None
        self._command_end_ms: float | None = None
        self._elsewhere = settings.by_hand or any(each.stays_running for each in earlier)
        self._lateness_ms = [0.0, 0.0]

    def add(self, request: FaultHit) -> Reply:
        reply = self.probe.reply_to(len(self.seen))
        self.seen.append((request, reply))
        self._due_ms.append(self._now_ms() + reply.delay_ms)
        self._elsewhere |= self._command_end_ms is not None
        return reply

    @property
    def expected_wait_ms(self) -> float:
        """How long it will wait from now, if the app does nothing more."""
        unanswered = self.seen[-1][1].failure == "timeout"
        return self._quiet_ms() + unanswered * self._settings.patience_ms

    @property
    def may_go_on(self) -> bool:
        """Whether it was ended while an app that runs elsewhere could still retry."""
        failed = bool(self.seen) and self.seen[-1][1] != GOOD
        return self._elsewhere and failed and self._ending != "finished"

    def end(self, ending: Literal["finished", "cutOff", "skipped"]) -> None:
        self._ending = self._ending or ending

    async def run(self, action: Action | None, hopeless: Callable[[], bool] = bool) -> ProbeResult:
        command = asyncio.ensure_future(self._run_command(action)) if action else None
        try:
            await self._watch(command, hopeless)
            return self._result()
        finally:
            if command:
                command.cancel()
                await asyncio.wait([command])

    async def _run_command(self, action: Action) -> None:
        await action()
        self._command_end_ms = self._now_ms()

    async def _watch(
        self, command: asyncio.Future[None] | None, hopeless: Callable[[], bool]
    ) -> None:
        # The run's clock stands still until the first connection, so this goes by the loop's.
        loop = asyncio.get_running_loop()
        started_s = active_s = loop.time()
        limit_ms = self.probe.limit_ms or CUT_OFF_PATIENCES * self._settings.patience_ms
        counted, latest_s = 0, started_s
        while self._ending is None:
            before_s = loop.time()
            await asyncio.sleep(_TICK_S)
            now_s = loop.time()
            self._lateness_ms.append(1000 * (now_s - before_s - _TICK_S))
            if command and command.done():
                command.result()
            latest_s = now_s if counted < len(self.seen) else latest_s
            if self._holds_open_stream(now_s - latest_s):
                self.end("finished")
            # An app may retry without hanging up, so an earlier attempt can stay open.
            watched = self.seen if self.probe.purpose == "clean" else self.seen[-1:]
            in_flight = any(not request.ended.done() for request, _ in watched)
            if in_flight or counted < len(self.seen) or (command and not command.done()):
                started_s = now_s if not (command or counted) else started_s
                active_s, counted = now_s, len(self.seen)
            elif 1000 * (now_s - active_s) >= self._quiet_ms():
                self.end("finished")
            if 1000 * (now_s - started_s) > limit_ms or hopeless():
                self.end("cutOff")

    def _quiet_ms(self) -> float:
        """How long nothing must come. An app that runs elsewhere may be in a wait of its own."""
        settings = self._settings
        if not self.seen:
            return settings.patience_ms if settings.by_hand else settings.settle_ms
        floor_ms = max(settings.settle_ms, _BY_HAND_MS * settings.by_hand)
        reply, retry = self.seen[-1][1], len(self.seen)
        if self.probe.purpose == "clean" or not self._elsewhere:
            return floor_ms
        if reply == GOOD:
            return settings.settle_ms
        asked_ms = 1000 * (reply.retry_after_s or 0)
        plain = [each for each in self._earlier if each.probe.replies[0].retry_after_s is None]
        if known := [each.waits_ms[retry - 1] for each in plain if len(each.waits_ms) >= retry]:
            return max(floor_ms, 2 * max(known) + 200) + asked_ms
        looked = any(e.probe.purpose == "schedule" and len(e.attempts) == retry for e in plain)
        if self.probe.purpose != "schedule" or looked:
            return floor_ms + asked_ms
        so_far = ProbeResult(self.probe, 0, tuple(map(self._attempt, range(retry))))
        longest_ms = max(so_far.waits_ms, default=0)
        return max(floor_ms, min(settings.patience_ms, max(_FIRST_LOOK_MS, 3.5 * longest_ms)))

    def _result(self) -> ProbeResult:
        return ProbeResult(
            self.probe,
            self._start_ms,
            tuple(map(self._attempt, range(len(self.seen)))),
            self._ending or "finished",
            self._command_end_ms,
            max(0, quantiles(self._lateness_ms, n=10, method="inclusive")[-1]),
            self._elsewhere,
            self._quiet_ms() if self._ending else 0,
        )

    def _attempt(self, number: int) -> SeenAttempt:
        request, reply = self.seen[number]
        ending = request.ended.result() if request.ended.done() else None
        end_ms = ending.attempt.end_ms if ending else self._now_ms()
        # Sending wakes the app, which may run before we read the clock. Taking the earlier time
        # means that noise can only lengthen a wait, and the inference relies on that.
        abandoned = ending is not None and ending.how == "abandoned"
        on_time = self.probe.purpose != "clean" and reply.failure != "timeout"
        on_time &= not (ending and ending.attempt.reached)
        if ending and on_time and request.body_complete and not abandoned:
            end_ms = min(end_ms, self._due_ms[number])
        authorization = (v for name, v in request.target.headers if name.lower() == "authorization")
        return SeenAttempt(
            request.start_ms,
            end_ms,
            reply,
            abandoned=abandoned,
            key=self._key_of(request),
            call=ending.call if ending else None,
            authorization=_digest(next(authorization, "")),
            setup_ms=max(0, request.at_ms - request.start_ms),
            reused=request.reused_connection or request.start_ms == request.at_ms,
        )

    def _key_of(self, hit: FaultHit) -> IdempotencyKey | None:
        if not (key := key_of(hit.request, hit.key_name or self._key_header)):
            return None
        spelled = (name for name, _ in hit.target.headers if name.lower() == key.name)
        return IdempotencyKey(next(spelled, key.name), _digest(key.value))

    def _holds_open_stream(self, quiet_s: float) -> bool:
        """An app keeps a stream open for as long as it runs, so the probe cannot wait for it."""
        request, reply = self.seen[-1] if self.seen else (None, None)
        others_ended = all(e.operation.is_stream or e.ended.done() for e, _ in self.seen)
        streams = [e for e, _ in self.seen if e.operation.is_stream and not e.ended.done()]
        return (
            bool(request and streams)
            and reply == GOOD
            and others_ended
            and quiet_s > _STREAM_OPEN_S
        )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
