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
from retrylab.presentation.story_run import story_run_of
from retrylab.presentation.verdict import verdict_on


class StoryScene(Scene):
    """A simulation is made during the introduction. A real run waits for its audience."""

    went_back = Signal()
    went_on = Signal()

    def __init__(self, story: Story, next_title: str) -> None:
        super().__init__("")
        self.story, self._next_title = story, next_title
        self.story_run = story_run_of(story)
        self.side_by_side: SideBySide | None = None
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
            self.side_by_side.replay_controls
            if self.side_by_side and self.pages.currentWidget() is self.side_by_side
            else None
        )

    def onward(self) -> None:
        if self.pages.currentWidget() is self.introduction:
            self._begin()
        elif not (controls := self.controls):
            self.went_on.emit()
        elif controls.playhead.at_end and self.story_run.finished:
            self._show_verdict()
        else:
            controls.onward(turning_points_ms(*self.story_run.runs))

    def back(self) -> None:
        if self.pages.currentWidget() is self.introduction or not self.side_by_side:
            self.went_back.emit()
        elif not (controls := self.controls):
            self._turn_to(self.side_by_side)
        elif controls.playhead.at_start:
            self._turn_to(self.introduction)
        else:
            controls.back(turning_points_ms(*self.story_run.runs))

    def shut_down(self) -> None:
        self._frames.stop()
        if self._work:
            self._work.cancel()
            self._work = None
        self.story_run.close()

    def _begin(self) -> None:
        if not self._work:
            self._start_work()
        if self.story.is_real or self.story_run.finished:
            self._show_side_by_side()
        else:
            self._awaited = True
            self._say("Simulating…")

    def _start_work(self) -> None:
        self._say(f"{self.story.method}.")
        self._work = spawn(self, self._run())
        if self.story.is_real:
            self._frames.start()

    async def _run(self) -> None:
        try:
            await self.story_run.run()
        except* (InputError, OSError, WorkerLost) as errors:
            self._start_over(errors.exceptions[0])
        else:
            self._frames.stop()
            self._catch_up()
            if self._awaited:
                self._show_side_by_side()

    def _start_over(self, error: Exception) -> None:
        self._work, self._awaited = None, False
        self.shut_down()
        self.story_run = story_run_of(self.story)
        self._turn_to(self.introduction)
        self._say(f"It could not be run: {error}", "alarm")
        if self.side_by_side:
            self.side_by_side.deleteLater()
            self.side_by_side = None

    def _say(self, text: str, tone: str = "") -> None:
        self.introduction.note.setText(text)
        restyle(self.introduction.note, "tone", tone)

    def _show_side_by_side(self) -> None:
        self._awaited = False
        self._say(f"{self.story.method}.")
        if self.side_by_side is None:
            self.side_by_side = story_runs(self.story_run, self._show_verdict)
            self.side_by_side.replay_controls.moved.connect(self.changed)
        running = not self.story_run.finished
        head = Playhead(speed=self.story.speed, playing=not running, following=running)
        head.grow(self.story_run.end_ms, running)
        self.side_by_side.onward.setEnabled(not running)
        self._turn_to(self.side_by_side)
        self.side_by_side.replay_controls.load(head)

    def _catch_up(self) -> None:
        self.story_run.catch_up()
        if self.side_by_side:
            replay_controls, running = (
                self.side_by_side.replay_controls,
                not self.story_run.finished,
            )
            self.side_by_side.onward.setEnabled(not running)
            replay_controls.playhead.grow(self.story_run.end_ms, running)
            replay_controls.playhead.following &= running  # what is over is no longer live
            replay_controls.grow(self.story_run.end_ms, running)

    def _show_verdict(self) -> None:
        self.closing = self.closing or closing(
            self.story,
            verdict_on(self.story_run),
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
