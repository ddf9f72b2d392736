"""The controls of a replay, and the clock that moves it."""

import math
from functools import partial

from PySide6.QtCore import QElapsedTimer, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QMouseEvent
from PySide6.QtWidgets import QSlider, QWidget

from retrylab.gui.run_feed import FRAME_MS
from retrylab.gui.widgets.basics import Grow, button, describe, framed, label, row
from retrylab.presentation.playhead import SPEEDS, Playhead

STEP_SHARE = 0.02  # of the run, for an arrow key
_SLIDER_STEPS = 10_000


def clock_text(ms: float) -> str:
    if ms < 99_950:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(int(ms / 1000), 60)
    if minutes < 60:
        return f"{minutes}:{seconds:02}"
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


class Scrubber(QSlider):
    """A press goes straight to the place under the pointer."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMaximum(_SLIDER_STEPS)
        self.setSingleStep(round(_SLIDER_STEPS * STEP_SHARE))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the arrow keys work from anywhere
        describe(self, "Position", "Drag to any moment. Left and Right step.")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.setSliderDown(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            inset = self.height() / 3  # half of the handle
            share = (event.position().x() - inset) / max(1, self.width() - 2 * inset)
            self.setSliderPosition(round(share * _SLIDER_STEPS))

    def mouseReleaseEvent(self, _event: QMouseEvent) -> None:
        self.setSliderDown(False)


class ReplayControls(QWidget):
    moved = Signal(bool)
    """True after a jump, when what was on screen no longer leads up to this moment."""

    def __init__(self, *extras: QWidget) -> None:
        super().__init__()
        self.playhead = Playhead()
        self._resume = False
        self._since_frame = QElapsedTimer()
        self._frames = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self._frames.timeout.connect(self._advance)
        self.play = button("Play", self.toggle, "play", "Space")
        self.clock = label(role="clock")
        self.clock.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.scrubber = Scrubber()
        self.scrubber.valueChanged.connect(self._scrub)
        self.scrubber.sliderPressed.connect(self._hold)
        self.scrubber.sliderReleased.connect(self._release)
        self.speeds = {
            speed: button(f"{speed:g}×", partial(self.set_speed, speed), "segment", "Up and Down")
            for speed in SPEEDS
        }
        for speed, segment in self.speeds.items():
            segment.setCheckable(True)
            segment.setAccessibleName(f"Speed {speed:g} times")
        speeds = framed(row(*self.speeds.values(), gap=0, margin=2), "well")
        self.setLayout(row(self.play, self.clock, Grow(self.scrubber), speeds, *extras))

    def load(self, playhead: Playhead) -> None:
        self.playhead, self._resume = playhead, False
        self._show(jumped=True)

    def grow(self, end_ms: float, growing: bool) -> None:
        self.playhead.grow(end_ms, growing)
        self._show(jumped=False)

    def toggle(self) -> None:
        self.playhead.pause() if self.playhead.moving else self.playhead.play()
        self._show(jumped=True)

    def follow(self) -> None:
        if not self.playhead.following:
            self.playhead.follow()
            self._show(jumped=True)

    def seek(self, at_ms: float) -> None:
        self.playhead.seek(at_ms)
        self._show(jumped=True)

    def onward(self, turns_ms: list[float]) -> None:
        """Skips to the next of these moments, or else plays."""
        self.seek(self.playhead.next_stop(turns_ms)) if self.playhead.moving else self.toggle()

    def back(self, turns_ms: list[float]) -> None:
        self.seek(self.playhead.previous_stop(turns_ms))

    def step(self, steps: int) -> None:
        self.seek(self.playhead.now_ms + steps * STEP_SHARE * self.playhead.end_ms)

    def set_speed(self, speed: float) -> None:
        self.playhead.speed = speed
        self._show(jumped=False)

    def change_speed(self, steps: int) -> None:
        self.playhead.change_speed(steps)
        self._show(jumped=False)

    def hideEvent(self, _event: QHideEvent) -> None:
        if self.playhead.playing:
            self.toggle()

    def _advance(self) -> None:
        self.playhead.advance(self._since_frame.restart())
        self._show(jumped=False)

    def _scrub(self, value: int) -> None:
        self.seek(self.playhead.end_ms * value / _SLIDER_STEPS)

    def _hold(self) -> None:
        self._resume = self.playhead.moving
        self.playhead.pause()
        self._show(jumped=True)

    def _release(self) -> None:
        if self._resume and (self.playhead.growing or not self.playhead.at_end):
            if self.scrubber.value() == _SLIDER_STEPS:  # the run has grown since the drag
                self.playhead.seek(math.inf)
            self.toggle()

    def _show(self, *, jumped: bool) -> None:
        head = self.playhead
        if not head.playing:
            self._frames.stop()
        elif not self._frames.isActive():
            self._since_frame.start()
            self._frames.start()
        action = (
            "Pause" if head.moving else "Replay" if head.at_end and not head.growing else "Play"
        )
        self.play.setText(action)
        self.play.setAccessibleName(action)
        self.play.setEnabled(head.end_ms > 0)
        self.clock.setText(clock_text(head.now_ms))
        if not self.scrubber.isSliderDown():
            self.scrubber.blockSignals(True)
            self.scrubber.setValue(round(_SLIDER_STEPS * head.now_ms / (head.end_ms or 1)))
            self.scrubber.blockSignals(False)
        for speed, segment in self.speeds.items():
            segment.setChecked(speed == head.speed)
            segment.setEnabled(not (head.following and head.growing))
        self.moved.emit(jumped)
