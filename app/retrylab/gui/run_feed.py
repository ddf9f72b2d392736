"""A run that grows on another thread, folded in on the window's thread a frame at a time."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from retrylab.analysis.lanes import latest_opening
from retrylab.network.conditions import Conditions
from retrylab.record.model.events import ActivityChanged, Event
from retrylab.record.model.run import Run

FRAME_MS = 33
MAX_SKIPPED_FRAMES = 3


class RunFeed(QObject):
    """What toggles, history and Present need of a session, whoever makes its calls."""

    updated = Signal()
    """Events have come or time has moved: about 30 times a second at most, and never when idle."""
    settled = Signal()
    """The last call has ended."""
    stopped = Signal()
    clearing = Signal(Run)
    """This run, with all its calls ended, is about to be dropped."""
    bug_met = Signal(object)
    _woken = Signal()

    run: Run
    now_ms: float
    calling: bool
    playing: bool
    _clock_ms: Callable[[], float]

    def __init__(self) -> None:
        super().__init__()
        self._closed = False
        self._awake = False
        self._skipped_frames = 0
        self._frames = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self._frames.timeout.connect(self._on_frame)
        self._woken.connect(self._wake, Qt.ConnectionType.QueuedConnection)

    @property
    def conditions(self) -> Conditions:
        return self.run.network[-1].conditions

    @property
    def moving(self) -> bool:
        """Whether the timeline changes with no input."""
        breaker_open = latest_opening(self.run) is not None
        return self.calling or self.playing or breaker_open or self.run.network[-1].switching

    def change(self, **conditions: Any) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def clear(self) -> None:
        raise NotImplementedError

    def catch_up(self) -> None:
        """Folds in what the other thread has reported."""
        now_ms, was_moving, settled = self._clock_ms(), self.moving, False
        self._awake = False
        news = len(self._events)
        for _ in range(news):
            event = self._events.popleft()
            self.run.apply(event)
            if isinstance(event, ActivityChanged):
                settled = settled or (self.calling and not event.calling)
                self.calling, self.playing = event.calling, event.playing
        self.now_ms = max(self.now_ms, self.run.end_ms, now_ms if self.moving else 0)
        if news or was_moving:
            self.updated.emit()
        else:
            self._frames.stop()
        if settled and not self.calling:
            self.settled.emit()

    def _other_thread_is_busy(self) -> bool:
        return False

    def _on_frame(self) -> None:
        """Painting holds up the other thread, so a frame gives way to a burst of attempts."""
        if self._skipped_frames < MAX_SKIPPED_FRAMES and self._other_thread_is_busy():
            self._skipped_frames += 1
        else:
            self._skipped_frames = 0
            self.catch_up()

    def _start_run(self, run: Run, clock_ms: Callable[[], float]) -> Callable[[Event], None]:
        """Returns what the other thread reports this run's events to."""
        self.run = run
        self.now_ms = 0.0
        self.calling = self.playing = False
        self._clock_ms = clock_ms
        self._events: deque[Event] = deque()
        return partial(self._report, self._events)

    def _wake(self) -> None:
        if not self._frames.isActive() and not self._closed:
            self._frames.start()
            self.catch_up()

    def _report(self, events: deque[Event], event: Event) -> None:
        """Runs on the other thread."""
        events.append(event)
        if not self._awake:
            self._awake = True
            self._woken.emit()
