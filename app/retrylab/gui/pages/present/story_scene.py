"""A story from its introduction, through its two runs, to its verdict."""

import asyncio

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QStackedLayout, QWidget

from retrylab.fleet.workers import WorkerLost
from retrylab.formats.errors import InputError
from retrylab.gui.pages.present.replay_controls import ReplayControls
from retrylab.gui.pages.present.scene import Scene, SceneStatus, replay_badge
from retrylab.gui.pages.present.side_by_side import SideBySide
from retrylab.gui.pages.present.slides import Slide, closing, introduction
from retrylab.gui.pages.present.story_views import story_runs
from retrylab.gui.run_feed import FRAME_MS
from retrylab.gui.widgets.basics import restyle
from retrylab.gui.widgets.tasks import spawn
from retrylab.presentation.event_index import turning_points_ms
from retrylab.presentation.playhead import Playhead
from retrylab.presentation.story import Story
from retrylab.presentation.story_run import performance_of
from retrylab.presentation.verdict import verdict_on


class StoryScene(Scene):
    """A simulation is made during the introduction. A real run waits for its audience."""

    went_back = Signal()
    went_on = Signal()

    def __init__(self, story: Story, next_title: str) -> None:
        super().__init__("")
        self.story, self._next_title = story, next_title
        self.performance = performance_of(story)
        self.duel: SideBySide | None = None
        self.closing: Slide | None = None
        self._work: asyncio.Task[object] | None = None
        self._awaited = False
        self._frames = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self._frames.timeout.connect(self._catch_up)
        self.introduction = introduction(story, ("Stories", self.back), ("Start", self.onward))
        self.pages = QStackedLayout(self)
        self._turn_to(self.introduction)
        if not story.is_real:
            self._start_work()

    @property
    def status(self) -> SceneStatus:
        if not self.controls:
            return SceneStatus(self.story.name)
        head = self.controls.playhead
        subject = f"{self.story.name}: {'a real run' if self.story.is_real else 'a simulation'}"
        if head.following:
            return SceneStatus(subject, "Running now", live=True)
        return SceneStatus(subject, replay_badge(head))

    @property
    def controls(self) -> ReplayControls | None:
        return (
            self.duel.transport if self.duel and self.pages.currentWidget() is self.duel else None
        )

    def onward(self) -> None:
        if self.pages.currentWidget() is self.introduction:
            self._begin()
        elif not (controls := self.controls):
            self.went_on.emit()
        elif controls.playhead.at_end and self.performance.finished:
            self._show_verdict()
        elif controls.playhead.moving:
            controls.seek(controls.playhead.next_stop(turning_points_ms(*self.performance.runs)))
        else:
            controls.toggle()

    def back(self) -> None:
        if self.pages.currentWidget() is self.introduction or not self.duel:
            self.went_back.emit()
        elif not (controls := self.controls):
            self._turn_to(self.duel)
        elif controls.playhead.at_start:
            self._turn_to(self.introduction)
        else:
            controls.seek(
                controls.playhead.previous_stop(turning_points_ms(*self.performance.runs))
            )

    def shut_down(self) -> None:
        self._frames.stop()
        if self._work:
            self._work.cancel()
            self._work = None
        self.performance.close()

    def _begin(self) -> None:
        if not self._work:
            self._start_work()
        if self.story.is_real or self.performance.finished:
            self._show_duel()
        else:
            self._awaited = True
            self._say("Simulating…")

    def _start_work(self) -> None:
        self._say(f"{self.story.method}.")
        self._work = spawn(self, self._perform())
        if self.story.is_real:
            self._frames.start()

    async def _perform(self) -> None:
        try:
            await self.performance.perform()
        except* (InputError, OSError, WorkerLost) as errors:
            self._start_over(errors.exceptions[0])
        else:
            self._frames.stop()
            self._catch_up()
            if self._awaited:
                self._show_duel()

    def _start_over(self, error: Exception) -> None:
        self._work, self._awaited = None, False
        self.shut_down()
        self.performance = performance_of(self.story)
        self._turn_to(self.introduction)
        self._say(f"It could not be run: {error}", "alarm")
        if self.duel:
            self.duel.deleteLater()
            self.duel = None

    def _say(self, text: str, tone: str = "") -> None:
        self.introduction.note.setText(text)
        restyle(self.introduction.note, "tone", tone)

    def _show_duel(self) -> None:
        self._awaited = False
        self._say(f"{self.story.method}.")
        if self.duel is None:
            self.duel = story_runs(self.performance, self._show_verdict)
            self.duel.transport.moved.connect(self.changed)
        running = not self.performance.finished
        head = Playhead(speed=self.story.speed, playing=not running, following=running)
        head.grow(self.performance.end_ms, running)
        self.duel.onward.setEnabled(not running)
        self._turn_to(self.duel)
        self.duel.transport.load(head)

    def _catch_up(self) -> None:
        self.performance.catch_up()
        if self.duel:
            transport, running = self.duel.transport, not self.performance.finished
            self.duel.onward.setEnabled(not running)
            transport.playhead.grow(self.performance.end_ms, running)
            transport.playhead.following &= running  # what is over is no longer live
            transport.grow(self.performance.end_ms, running)

    def _show_verdict(self) -> None:
        self.closing = self.closing or closing(
            self.story,
            verdict_on(self.performance),
            ("Back to the run", self.back),
            (self._next_title, self.onward),
        )
        self._turn_to(self.closing)

    def _turn_to(self, page: QWidget) -> None:
        if self.pages.indexOf(page) < 0:
            self.pages.addWidget(page)
        self.window().setFocus()  # or the page would hand it to its first button
        self.pages.setCurrentWidget(page)
        self.changed.emit()
