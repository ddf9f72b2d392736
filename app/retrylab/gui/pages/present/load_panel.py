"""A crowd's load on the server against its capacity, as of one moment."""

from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.gui.charts.plots import Band, Bars, HorizontalLine, Plot, VerticalLine
from retrylab.gui.pages.present.panels import Panel
from retrylab.gui.pages.present.scaled_text import FigureStrip, ScaledText
from retrylab.presentation.big_numbers import crowd_figures
from retrylab.presentation.crowd import BAR_MS, CrowdView
from retrylab.presentation.playhead import Playhead

_HEADROOM = 1.15


class LoadPanel(Panel):
    def __init__(
        self,
        figures: FigureStrip,
        caption: ScaledText,
        crowd: CrowdView,
        end_ms: float,
        top_rps: float,
    ) -> None:
        """Both sides of a story are given the same axes."""
        self.plot = Plot("Requests a second that reach the server", y_text="{:,.0f}/s".format)
        super().__init__(figures, self.plot, caption)
        self._crowd = crowd
        self._x_span, self._y_span = (0, end_ms + BAR_MS), (0, top_rps * _HEADROOM)
        self._drawn_ms: float | None = None

    def show_moment(self, playhead: Playhead, jumped: bool) -> None:
        now_ms = playhead.now_ms // SLICE_MS * SLICE_MS
        if now_ms != self._drawn_ms:
            self._drawn_ms = now_ms
            self.figures.show_figures(crowd_figures(self._crowd, now_ms))
            self.caption.setText(self._crowd.caption(now_ms))
            self._draw(now_ms)

    def _draw(self, now_ms: float) -> None:
        crowd, capacity_rps = self._crowd, self._crowd.capacity_rps
        rates = crowd.bars_rps(now_ms) or [0]
        edges_ms = range(0, (len(rates) + 1) * BAR_MS, BAR_MS)
        begun = (outage for outage in crowd.outages if outage.start_ms < now_ms)
        self.plot.show_marks(
            *(Band(outage.start_ms, min(outage.end_ms, now_ms), "Down") for outage in begun),
            Bars(edges_ms, rates, "http_error"),
            Bars(edges_ms, [min(rate, capacity_rps) for rate in rates], "accent"),
            HorizontalLine(capacity_rps, "Capacity"),
            VerticalLine(now_ms, colour="accent"),
            x=self._x_span,
            y=self._y_span,
        )
