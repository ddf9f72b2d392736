"""The base class of everything that Present shows."""

from typing import NamedTuple

from PySide6.QtCore import QElapsedTimer, Signal
from PySide6.QtWidgets import QFrame

from retrylab.gui.pages.present.replay_controls import ReplayControls
from retrylab.gui.pages.present.scaled_text import ScaledText
from retrylab.presentation.playhead import READING_MS, Playhead


class SceneStatus(NamedTuple):
    subject: str
    badge: str = ""
    live: bool = False


class Scene(QFrame):
    changed = Signal()
    """Its status may have changed."""

    def __init__(self, role: str) -> None:
        super().__init__()
        self.setProperty("role", role)

    @property
    def status(self) -> SceneStatus:
        raise NotImplementedError

    @property
    def controls(self) -> ReplayControls | None:
        """Those of the replay on screen, if there is one."""
        return None

    def onward(self) -> None:
        """A clicker's forward button."""

    def back(self) -> None:
        """A clicker's back button."""


def replay_badge(playhead: Playhead) -> str:
    if playhead.playing:
        return f"Replay at {playhead.speed:g}×"
    return "Replay, ended" if playhead.at_end and not playhead.growing else "Replay, paused"


class Headline(ScaledText):
    def __init__(self) -> None:
        super().__init__("headline")
        self._shown = QElapsedTimer()
        self._shown.start()

    def say(self, text: str, *, at_once: bool) -> None:
        """While time runs, a flapping network must not make it flicker."""
        if text != self.text() and (at_once or self._shown.hasExpired(READING_MS // 2)):
            self.setText(text)
            self._shown.restart()
