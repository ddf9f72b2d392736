"""A story's two runs side by side, moved in step by one playhead."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFrame

from retrylab.gui.pages.present.panels import Panel, RunPanel
from retrylab.gui.pages.present.replay_controls import ReplayControls
from retrylab.gui.pages.present.scaled_text import FigureStrip, ScaledText
from retrylab.gui.pages.present.scene import Headline
from retrylab.gui.timeline.viewport import NOW_AT
from retrylab.gui.widgets.basics import button, column, row
from retrylab.presentation.big_numbers import side_figures
from retrylab.presentation.crowd import CrowdView
from retrylab.presentation.headlines import headline_at
from retrylab.presentation.story_run import StoryRun

_LAST_CALL_MS = 500  # room for it, while nobody knows when a real run will end


class SideBySide(QFrame):
    def __init__(self, performance: StoryRun, show_verdict: Callable[[], object]) -> None:
        super().__init__()
        self.setProperty("role", "scene")
        self._performance = performance
        self._cues = performance.story.cues
        self.headline = Headline()
        self.panels = (
            self._load_panels() if performance.story.point == "load" else self._run_panels()
        )
        for panel, side in zip(self.panels, performance.story.sides, strict=True):
            names = ScaledText("name", side.policy.name), ScaledText("muted", side.told)
            panel.parts.insertLayout(0, column(*names, gap=0))
        self.verdict = button("Verdict", show_verdict, "primary", "What came of it")
        self.transport = ReplayControls(self.verdict)
        self.transport.moved.connect(self._show_moment)
        layout = column(self.headline, row(*self.panels, gap=10), self.transport, gap=6)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def _run_panels(self) -> list[Panel]:
        story, panels = self._performance.story, list[Panel]()
        end_ms = story.last_start_ms + _LAST_CALL_MS if story.is_real else self._performance.end_ms
        calls = sum(act.load.calls for act in story.acts)
        for chronicle in self._performance.chronicles:
            panel = RunPanel(*_lettering(), partial(side_figures, story.point))
            panel.load(chronicle, end_ms / NOW_AT, calls)
            panels.append(panel)
        return panels

    def _load_panels(self) -> list[Panel]:
        from retrylab.gui.pages.present.load_panel import LoadPanel

        comparison, end_ms = self._performance.comparison, self._performance.end_ms
        assert comparison
        crowds = [CrowdView(comparison, side) for side in range(len(comparison.results))]
        top_rps = max(max(crowd.capacity_rps, *crowd.bars_rps(end_ms)) for crowd in crowds)
        return [LoadPanel(*_lettering(), crowd, end_ms, top_rps) for crowd in crowds]

    def _show_moment(self, jumped: bool) -> None:
        head = self.transport.playhead
        for panel in self.panels:
            panel.show_moment(head, jumped)
        # Both sides have the same network, but a simulated one is kept only while calls run.
        longer = max(self._performance.runs, key=lambda run: len(run.network))
        text = headline_at(longer, head.now_ms, self._cues)
        self.headline.say(text, at_once=jumped or not head.moving)
        self.verdict.setEnabled(self._performance.finished)


def _lettering() -> tuple[FigureStrip, ScaledText]:
    return FigureStrip(1, 1, 1), ScaledText("caption", lines=2)
