"""A story's two runs, side by side."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from retrylab.gui.pages.present.panels import run_panels
from retrylab.gui.pages.present.side_by_side import SideBySide
from retrylab.gui.timeline.legend import Legend
from retrylab.gui.widgets.basics import button
from retrylab.presentation.big_numbers import crowd_figures, side_figures
from retrylab.presentation.crowd import CrowdView
from retrylab.presentation.headlines import headline_at
from retrylab.presentation.story_run import StoryRun
from retrylab.workbench.views.viewport import NOW_AT

_LAST_CALL_MS = 500  # room for it, while nobody knows when a real run will end


def story_runs(story_run: StoryRun, show_verdict: Callable[[], object]) -> SideBySide:
    story, cues = story_run.story, story_run.story.cues
    key: QWidget
    if story.point == "load":
        from retrylab.gui.pages.present.load_panel import LoadKey, load_panels  # slow to import

        assert story_run.comparison
        crowds = [CrowdView(story_run.comparison, side) for side in (0, 1)]
        panels = load_panels(crowds, story_run.end_ms, crowd_figures, CrowdView.caption)
        key = LoadKey(crowds[0])
    else:
        end_ms = story.last_start_ms + _LAST_CALL_MS if story.is_real else story_run.end_ms
        calls = sum(act.load.calls for act in story.acts)
        figures_at = partial(side_figures, story.point)
        panels = run_panels(story_run.event_indexes, figures_at, end_ms / NOW_AT, calls)
        key = legend = Legend()
        legend.has_breaker = any(side.policy.breaker for side in story.sides)

    def headline(now_ms: float) -> str:
        # Both sides have the same network, but a simulated one is kept only while calls run.
        return headline_at(max(story_run.runs, key=lambda run: len(run.network)), now_ms, cues)

    sides = [(side.policy.name, side.told) for side in story.sides]
    verdict = button("Verdict", show_verdict, "primary", "What came of it")
    return SideBySide(panels, sides, key, headline, verdict)
