"""Two runs side by side, moved in step by one playhead."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from retrylab.gui.pages.present.panels import ScenePanel
from retrylab.gui.pages.present.replay_controls import ReplayControls
from retrylab.gui.pages.present.scaled_text import ScaledText
from retrylab.gui.pages.present.scene import Headline
from retrylab.gui.widgets.basics import Grow, column, row


class SideBySide(QFrame):
    def __init__(
        self,
        panels: list[ScenePanel],
        sides: Sequence[tuple[str, str]],
        key: QWidget,
        headline_at: Callable[[float], str],
        onward: QPushButton,
    ) -> None:
        """`sides` gives each panel a name and a line about it. `key` explains their marks."""
        super().__init__()
        self.setProperty("role", "scene")
        self.panels, self.key, self.onward = panels, key, onward
        self._headline_at = headline_at
        self.headline = Headline()
        for panel, (name, about) in zip(panels, sides, strict=True):
            lines = [ScaledText("name", name), *([ScaledText("muted", about)] if about else [])]
            panel.parts.insertLayout(0, column(*lines, gap=0))
        self.replay_controls = ReplayControls(onward)
        self.replay_controls.moved.connect(self._show_moment)
        key_row = row(key, margin=(6, 0, 0, 0))
        self.setLayout(
            column(self.headline, Grow(row(*panels, gap=10)), key_row, self.replay_controls, gap=5)
        )

    def _show_moment(self, jumped: bool) -> None:
        head = self.replay_controls.playhead
        for panel in self.panels:
            panel.show_moment(head, jumped)
        self.headline.say(self._headline_at(head.now_ms), at_once=jumped or not head.moving)
