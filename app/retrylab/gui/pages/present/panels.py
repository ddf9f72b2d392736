"""One run as of one moment: its figures, its timeline and its caption."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from retrylab.gui.pages.present.scaled_text import FigureStrip, ScaledText
from retrylab.gui.timeline.view import Timeline
from retrylab.gui.widgets.basics import Grow, column, restyle
from retrylab.presentation.big_numbers import BigNumber
from retrylab.presentation.caption_pacer import CaptionPacer
from retrylab.presentation.event_index import EventIndex
from retrylab.presentation.playhead import Playhead
from retrylab.record.model.run import Run
from retrylab.workbench.views.viewport import DEFAULT_SPAN_MS, NOW_AT

ROWS_IN_VIEW = 12
FEW_CALLS = 5
_MIN_SPAN_MS = 100
_CALLS_SAMPLED = 100


def span_for(run: Run, end_ms: float) -> float:
    """The whole run, or for a long one as much as the rows in view take up."""
    calls, span_ms = run.calls, end_ms
    if len(calls) > 2 * ROWS_IN_VIEW:
        apart_ms = (calls[-1].start_ms - calls[0].start_ms) / len(calls)
        sample = calls[:: max(1, len(calls) // _CALLS_SAMPLED)]
        longest_ms = max((call.end_ms or end_ms) - call.start_ms for call in sample)
        span_ms = min(end_ms, max(DEFAULT_SPAN_MS, ROWS_IN_VIEW * apart_ms + longest_ms))
    return max(span_ms, _MIN_SPAN_MS) / NOW_AT


class ScenePanel(QFrame):
    def __init__(self, figures: FigureStrip, picture: QWidget, caption: ScaledText) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self.figures, self.caption = figures, caption
        self.parts = column(figures, Grow(picture), caption, gap=6)
        self.setLayout(self.parts)

    def show_moment(self, playhead: Playhead, jumped: bool) -> None:
        raise NotImplementedError


class RunPanel(ScenePanel):
    def __init__(
        self,
        figures: FigureStrip,
        caption: ScaledText,
        figures_at: Callable[[EventIndex, float], list[BigNumber]],
    ) -> None:
        self.timeline = Timeline()
        self.timeline.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # its keys are the replay's here
        super().__init__(figures, self.timeline, caption)
        self._figures_at = figures_at
        self.load(EventIndex(Run()), DEFAULT_SPAN_MS)

    def load(self, event_index: EventIndex, span_ms: float, rows: int = ROWS_IN_VIEW) -> None:
        """With fewer `rows` to make room for, each is drawn larger."""
        self._rows = rows
        self.event_index, self._pacer = event_index, CaptionPacer(event_index)
        restyle(self.timeline, "roomy", rows <= FEW_CALLS)
        self.frame_time(span_ms)

    def frame_time(self, span_ms: float) -> None:
        self._span_ms = span_ms
        self.timeline.follow(span_ms)

    def toggle_overview(self) -> None:
        if self.timeline.viewport.mode == "fit":
            self.timeline.follow(self._span_ms)
        else:
            self.timeline.fit_all()

    def show_moment(self, playhead: Playhead, jumped: bool) -> None:
        now_ms = playhead.now_ms
        if jumped and self.timeline.viewport.mode == "free":
            self.timeline.follow()
        self.timeline.viewport.least_rows = self._rows
        self.timeline.show_run(self.event_index.run, now_ms)
        self.figures.show_figures(self._figures_at(self.event_index, now_ms))
        reading_ms = playhead.reading_ms if playhead.moving and not jumped else 0
        self.caption.setText(self._pacer.caption(now_ms, reading_ms))


def side_lettering() -> tuple[FigureStrip, ScaledText]:
    return FigureStrip(1, 1, 1), ScaledText("caption", lines=2)


def run_panels(
    indexes: Sequence[EventIndex],
    figures_at: Callable[[EventIndex, float], list[BigNumber]],
    span_ms: float,
    rows: int,
) -> list[ScenePanel]:
    """For runs that are shown side by side, on the same scale."""
    panels = [RunPanel(*side_lettering(), figures_at) for _ in indexes]
    for panel, index in zip(panels, indexes, strict=True):
        panel.load(index, span_ms, rows)
    return [*panels]
