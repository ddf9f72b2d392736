"""Turning what the proxy sees into the events of a run."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from retrylab.analysis.calls.grouping import InferredCall
from retrylab.analysis.calls.tracker import CallTracker
from retrylab.formats.units import counted
from retrylab.network.scenario import Scenario
from retrylab.protocols.reader import OperationReader
from retrylab.protocols.rules import Rules
from retrylab.proxy import limits
from retrylab.proxy.recording.masking import TrafficMasker
from retrylab.record.model import events
from retrylab.record.model.entries import Attempt, NetworkChange, Note
from retrylab.record.model.late_masking import masked_again
from retrylab.record.model.run import Run
from retrylab.shaping.clock import Clock

_MASK_EARLIER_CALLS_AFTER_S = 0.5  # so that one search serves all that is learned meanwhile


class RunClock(Clock):
    """It runs before the run has `started`, because traffic that is not watched is shaped too."""

    def __init__(self) -> None:
        super().__init__()
        self.start()
        self.run_zero_ms: float | None = None

    @property
    def started(self) -> bool:
        return self.run_zero_ms is not None

    def in_run(self, at_ms: float) -> float:
        return 0 if self.run_zero_ms is None else max(0, at_ms - self.run_zero_ms)


class ProxyRecorder:
    """Keeps one run, and passes each of its events on. It is given times on the `RunClock`."""

    def __init__(
        self,
        clock: RunClock,
        operations: OperationReader,
        known_gaps_ms: Mapping[str, float],
        emit: Callable[[events.Event], None] | None,
        secrets: Iterable[str],
    ) -> None:
        self.run = Run.through_proxy()
        self.clock = clock
        self.operations = operations
        self.masker = TrafficMasker(secrets, self._mask_earlier_calls_soon)
        self.calls = CallTracker(
            self.run, self.emit, self.masker.name, operations.rules, known_gaps_ms
        )
        self.late_maskings = 0
        self.closed = False
        self.running = 0  # attempts that have begun, and are not yet in the run
        self.dropped = 0  # requests that came once the run was full
        self._emit = emit
        self._noted: set[str] = set()
        self._work: deque[Callable[[], None]] = deque()
        self._catching_up = False

    def later(self, work: Callable[[], None]) -> None:
        """It is done in order, once the relay has passed on what it holds now."""
        if not self._work:
            asyncio.get_running_loop().call_soon(self.catch_up)
        self._work.append(work)

    def catch_up(self) -> None:
        if not self._catching_up:  # a listener may ask for the run
            self._catching_up = True
            try:
                while self._work:
                    self._work.popleft()()
            finally:
                self._catching_up = False

    def emit(self, event: events.Event) -> None:
        if not self.closed:
            self.run.apply(event)
            if self._emit:
                self._emit(event)

    def apply_rules(self, rules: Rules) -> None:
        """Even a run that has ended can be judged again."""
        self.catch_up()
        closed, self.closed = self.closed, False
        self.operations.use(rules)
        self.calls.apply_rules(rules)
        self.closed = closed

    def now_ms(self) -> float:
        return self.clock.in_run(self.clock.now_ms())

    def begin(self, seed: int, scenario: Scenario | None) -> None:
        self.emit(events.RunStarted(datetime.now(UTC), seed, scenario=scenario))

    def network_changed(self, change: NetworkChange) -> None:
        self.emit(replace(change, at_ms=self.clock.in_run(change.at_ms)))

    def note(self, text: str) -> None:
        """Each text is noted once."""
        if text not in self._noted and len(self._noted) < limits.MAX_NOTES:
            self._noted.add(text)
            self.emit(Note(self.now_ms(), text))

    def _mask_earlier_calls_soon(self) -> None:
        asyncio.get_running_loop().call_later(_MASK_EARLIER_CALLS_AFTER_S, self._mask_earlier_calls)

    def _mask_earlier_calls(self) -> None:
        """A login's answer may hold a token that only its later use shows to be one."""
        if hide := self.masker.late_secrets():
            self.late_maskings += 1
            for event in masked_again(self.run, hide):
                self.emit(event)

    def close(self) -> None:
        self.catch_up()
        self._mask_earlier_calls()
        if self.dropped:
            text = f"{counted(self.dropped, 'request')} passed through and went unrecorded."
            self.emit(Note(self.now_ms(), text))
        self.emit(events.ActivityChanged(self.now_ms(), calling=False, playing=False))
        self.closed = True

    def failed_connection(self, client: str, host: str, attempt: Attempt) -> None:
        """An attempt that ended before TLS was set up. Its times are the run's."""
        self.later(partial(self._add_failed_connection, client, host, attempt))

    def _add_failed_connection(self, client: str, host: str, attempt: Attempt) -> None:
        known = self.calls.grouper.call_of_connection(client, host, attempt.end_ms)
        if self.has_room(known):
            self.calls.add_failed_connection(known, client, host, attempt)

    def has_room(self, call: InferredCall | None) -> bool:
        """Counts the request as dropped if there is none."""
        if self.closed:
            return False
        if self.calls.attempts >= limits.MAX_RECORDED_ATTEMPTS:
            limit = counted(limits.MAX_RECORDED_ATTEMPTS, "attempt")
        elif call is None and len(self.run.calls) >= limits.MAX_RECORDED_CALLS:
            limit = counted(limits.MAX_RECORDED_CALLS, "call")
        else:
            return True
        if not self.dropped:
            text = f"The run is full at {limit}. Later traffic still flows, but is not recorded."
            self.emit(Note(self.now_ms(), text))
        self.dropped += 1
        return False
