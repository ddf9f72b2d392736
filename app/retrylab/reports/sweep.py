"""A sweep as one page, with no script and nothing to fetch."""

from pathlib import Path
from typing import NamedTuple

from retrylab.fleet.comparison.sweep import SweepComparison
from retrylab.formats.storage import save_atomically
from retrylab.reports import comparison_wording as wording
from retrylab.reports.comparison_charts import sweep_chart
from retrylab.reports.comparison_svg import Drawing, letter_of
from retrylab.reports.page import render

_CHART_WIDTH = 520


class _SweptPolicy(NamedTuple):
    place: int
    letter: str
    name: str


def save_sweep_report(swept: SweepComparison, path: Path) -> None:
    measures = wording.sweep_measures(swept)
    page = render(
        "sweep.html.j2",
        swept=swept,
        policies=[_SweptPolicy(n, letter_of(n), name) for n, name in enumerate(swept.names)],
        measures=measures,
        drawings=[Drawing(sweep_chart(swept, measure), _CHART_WIDTH) for measure in measures],
        subtitle=wording.sweep_text(swept),
    )
    save_atomically(path, page.encode(errors="replace"))
