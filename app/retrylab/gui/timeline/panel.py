"""A timeline in its card, with its legend and the buttons that move it."""

from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from retrylab.gui.timeline.legend import Legend
from retrylab.gui.timeline.view import ZOOM_STEP, Timeline
from retrylab.gui.widgets.basics import Grow, button, column, icon_button, row


class TimelinePanel(QFrame):
    def __init__(self, hint: str, *actions: QWidget) -> None:
        super().__init__()
        self.setProperty("role", "card")
        timeline = self.timeline = Timeline(hint)
        self.follow = button("Follow", timeline.follow, "link", "Keep the present in view (End)")
        self.fit = button("Fit all", timeline.fit_all, "link", "Show the whole run (Home)")
        zooms = [
            self._zoom("minus", "Zoom out", 1 / ZOOM_STEP),
            self._zoom("plus", "Zoom in", ZOOM_STEP),
        ]
        self.legend = Legend()
        foot = self._foot = row(
            self.legend, *zooms, self.follow, self.fit, *actions, gap=4, margin=(74, 0, 6, 0)
        )
        self.setLayout(column(Grow(timeline), foot, gap=0, margin=(1, 6, 1, 4)))
        for each in (self.follow, self.fit):
            each.setCheckable(True)
        timeline.moved.connect(self._show_mode)
        self._show_mode()

    def put_first(self, control: QWidget) -> None:
        """Under the rows' names, before the legend."""
        self._foot.insertWidget(0, control)
        self._foot.insertSpacing(1, 12)
        self._foot.setContentsMargins(10, 0, 6, 0)

    def _zoom(self, picture: str, name: str, factor: float) -> QPushButton:
        help_text = f"{name}. Ctrl and the wheel zoom at the pointer; dragging pans."
        return icon_button(picture, lambda: self.timeline.zoom(factor), name, help_text)

    def _show_mode(self) -> None:
        self.follow.setChecked(self.timeline.viewport.mode == "follow")
        self.fit.setChecked(self.timeline.viewport.mode == "fit")
