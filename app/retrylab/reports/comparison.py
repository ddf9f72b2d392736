"""A comparison as one page, with no script and nothing to fetch."""

from pathlib import Path
from typing import NamedTuple

from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.comparison.libraries import Library, library_of
from retrylab.fleet.comparison.survival import OUTAGE_TITLES, Survival
from retrylab.formats.storage import save_atomically
from retrylab.policy.checker import PolicyFinding, check
from retrylab.policy.model import Policy
from retrylab.reports import comparison_charts as charts
from retrylab.reports import comparison_wording as wording
from retrylab.reports.comparison_svg import Drawing, letter_of
from retrylab.reports.page import render
from retrylab.reports.timeline import timeline_svg

MAX_TIMELINE_ROWS = 30
_HALF_WIDTH, _WIDE = 520, 720


class _ReportedPolicy(NamedTuple):
    place: int
    letter: str
    name: str
    policy: Policy
    survived: str
    sample: str
    timeline: str
    library: Library | None
    findings: list[PolicyFinding]


def save_comparison_report(comparison: Comparison, survival: Survival, path: Path) -> None:
    save_atomically(path, comparison_report(comparison, survival).encode(errors="replace"))


def comparison_report(comparison: Comparison, survival: Survival) -> str:
    return render(
        "comparison.html.j2",
        comparison=comparison,
        fleet=comparison.fleet,
        policies=[_reported(comparison, survival, n) for n in range(len(comparison.results))],
        load=Drawing(charts.load_chart(comparison), _HALF_WIDTH),
        served=Drawing(charts.served_chart(comparison), _HALF_WIDTH),
        survival=Drawing(charts.survival_chart(survival), _WIDE),
        outage_title=OUTAGE_TITLES[survival.kind],
        charts=charts,
        wording=wording,
    )


def _reported(comparison: Comparison, survival: Survival, place: int) -> _ReportedPolicy:
    result = comparison.results[place]
    end_ms = max(each.sample.end_ms for each in comparison.results)
    return _ReportedPolicy(
        place=place,
        letter=letter_of(place),
        name=comparison.names[place],
        policy=result.policy,
        survived=wording.survived_text(survival, place),
        sample=wording.sample_text(result.sample),
        timeline=timeline_svg(result.sample, end_ms=end_ms, most_rows=MAX_TIMELINE_ROWS),
        library=library_of(result.policy),
        findings=check(result.policy, comparison.fleet.exchange.method),
    )
