"""Any run in Present: the live device as it goes, or a replay of it or of a file."""

import asyncio
from collections.abc import Callable

from PySide6.QtGui import QShowEvent

from retrylab.gui.pages.present.live_controls import LiveControls
from retrylab.gui.pages.present.panels import RunPanel, span_for
from retrylab.gui.pages.present.replay_controls import ReplayControls
from retrylab.gui.pages.present.scaled_text import FigureStrip, ScaledText
from retrylab.gui.pages.present.scene import Headline, Scene, SceneStatus, replay_badge
from retrylab.gui.run_feed import RunFeed
from retrylab.gui.timeline.legend import Legend
from retrylab.gui.widgets.basics import Grow, column, row
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.presentation.big_numbers import run_figures
from retrylab.presentation.event_index import EventIndex, turning_points_ms
from retrylab.presentation.headlines import headline_at
from retrylab.presentation.playhead import Playhead
from retrylab.record.model.run import Run

LIVE_SPAN_MS = 15_000
MAX_READ_AT_ONCE = 3000  # calls and attempts; a longer run is read on a thread
_LONGEST_NAME = 60


class RunScene(Scene):
    def __init__(self, session: RunFeed, send: Callable[[], object] | None) -> None:
        super().__init__("scene")
        self._session = session
        self.run = session.run
        self.is_device = True  # the run is the live device's own
        self._reading: asyncio.Task[object] | None = None
        self._was_following = False
        self.headline = Headline()
        self.panel = RunPanel(
            FigureStrip(4, 3, 3, 4, 3, 3),
            ScaledText("wideCaption"),
            run_figures,
        )
        self.replay_controls = ReplayControls()
        self.live_controls = LiveControls(session, send)
        legend = Legend()
        legend.has_breaker = not session.run.inferred
        top = row(Grow(self.headline, 8), Grow(legend, 9))
        self.setLayout(
            column(top, Grow(self.panel), self.replay_controls, self.live_controls, gap=6)
        )
        self.replay_controls.moved.connect(self._show_moment)
        self.live_controls.used.connect(self.go_live)
        session.updated.connect(self._catch_up)

    @property
    def status(self) -> SceneStatus:
        head = self.replay_controls.playhead
        subject = "This device" if self.is_device else "An opened run"
        if self.run.inferred:
            subject = "Your app"
        elif policy := self.run.policy_at(head.now_ms):
            subject += f", with {' '.join(policy.name.split())[:_LONGEST_NAME]}"
        if head.following:
            return SceneStatus(subject, "Live", live=True)
        return SceneStatus(subject, replay_badge(head))

    @property
    def controls(self) -> ReplayControls:
        return self.replay_controls

    def replay(self, run: Run) -> None:
        self._load(run, Playhead(playing=True))

    def go_live(self) -> None:
        if self.run is self._session.run and self.isVisible():
            self.replay_controls.follow()
        else:
            self._load(self._session.run, Playhead(following=True))

    def let_go(self) -> None:
        """Drops the run, which may be large."""
        self._load(Run(), Playhead())

    def onward(self) -> None:
        head = self.replay_controls.playhead
        if not head.at_end or head.growing:
            self.replay_controls.onward(turning_points_ms(self.run))

    def back(self) -> None:
        self.replay_controls.back(turning_points_ms(self.run))

    def showEvent(self, _event: QShowEvent) -> None:
        self._catch_up()

    def _load(self, run: Run, playhead: Playhead) -> None:
        self.run, self.is_device = run, run is self._session.run
        if self._reading:
            self._reading.cancel()
            self._reading = None
        if len(run.calls) + run.metrics.attempts <= MAX_READ_AT_ONCE:
            self._begin(EventIndex(run), playhead)
            return
        self._reading = spawn(self, self._read(run, playhead))
        self.panel.load(EventIndex(Run()), LIVE_SPAN_MS)
        self.replay_controls.load(Playhead(following=playhead.following))

    async def _read(self, run: Run, playhead: Playhead) -> None:
        snapshot = run.snapshot()
        event_index = await in_thread(lambda: EventIndex(snapshot))
        self._reading = None
        event_index.catch_up(run)
        playhead.playing = playhead.playing and self.isVisible()
        self._begin(event_index, playhead)

    def _begin(self, event_index: EventIndex, playhead: Playhead) -> None:
        playhead.grow(*self._extent())
        self._was_following = playhead.following
        self.panel.load(event_index, self._span_ms(playhead))
        self.replay_controls.load(playhead)

    def _extent(self) -> tuple[float, bool]:
        if self.is_device:
            return self._session.now_ms, self._session.moving
        return self.run.end_ms, False

    def _span_ms(self, playhead: Playhead) -> float:
        live = playhead.following or playhead.growing
        return LIVE_SPAN_MS if live else span_for(self.run, playhead.end_ms)

    def _catch_up(self) -> None:
        if not self.is_device or not self.isVisible():
            return
        if self.run is not self._session.run:  # it was cleared
            self.go_live()
        elif not self._reading:
            self.panel.event_index.catch_up(self.run)
            self.replay_controls.grow(*self._extent())

    def _show_moment(self, jumped: bool) -> None:
        head = self.replay_controls.playhead
        if head.following != self._was_following:
            self._was_following = head.following
            self.panel.frame_time(self._span_ms(head))
        self.panel.show_moment(head, jumped)
        if head.following and not self.run.calls:
            first = "Use your app" if self.run.inferred else "Press Send"
            self.panel.caption.setText(f"{first}, then try a toggle.")
        text = "Reading the run…" if self._reading else headline_at(self.run, head.now_ms)
        self.headline.say(text, at_once=jumped or not head.moving)
        self.changed.emit()
