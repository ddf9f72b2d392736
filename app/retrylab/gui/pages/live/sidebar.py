"""The steps and the policy form, side by side or, in a narrow window, one above the other."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from retrylab.gui.editors.policy.editor import WIDTH as POLICY_WIDTH
from retrylab.gui.widgets.basics import GAP

STEPS_WIDTH = 220


class Sidebar(QSplitter):
    def __init__(self, policy: QWidget) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=GAP)
        self.steps: QWidget | None = None
        self._room = 0
        self.addWidget(policy)
        self.setFixedWidth(POLICY_WIDTH)

    @property
    def extra_width(self) -> int:
        """What it would give back by stacking."""
        return self.minimumWidth() - POLICY_WIDTH

    def add_steps(self, steps: QWidget) -> None:
        self.steps = steps
        self.insertWidget(0, steps)
        self._share_height()

    def fit(self, room: int | None = None) -> None:
        """`room` is the most width that it may take."""
        self._room = self._room if room is None else room
        wide = POLICY_WIDTH + GAP + STEPS_WIDTH
        beside = bool(self.steps and not self.steps.isHidden()) and self._room >= wide
        way = Qt.Orientation.Horizontal if beside else Qt.Orientation.Vertical
        if way != self.orientation():
            self.setOrientation(way)
            self.setFixedWidth(wide if beside else POLICY_WIDTH)
            self.setSizes([STEPS_WIDTH, POLICY_WIDTH]) if beside else self._share_height()

    def _share_height(self) -> None:
        self.setSizes([420, 580])
