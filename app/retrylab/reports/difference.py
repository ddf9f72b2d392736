"""Two runs as one page, on one time axis, or as JSON."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from retrylab.analysis.difference import TREND_TEXTS, RunDifference
from retrylab.analysis.naming import rows_are_named, run_set_up, run_title
from retrylab.analysis.statistics import RequestTotals
from retrylab.formats.storage import save_atomically
from retrylab.record.model.run import Run
from retrylab.reports.page import render
from retrylab.reports.timeline import timeline_svg

MAX_LISTED = 50
MAX_ROWS = 40


class NamedRun(NamedTuple):
    name: str  # of its file, or its start
    run: Run


def save_difference_html(before: NamedRun, after: NamedRun, path: Path) -> None:
    runs = before.run, after.run
    end_ms, named = max(run.calls_end_ms() for run in runs), any(map(rows_are_named, runs))
    page = render(
        "difference.html.j2",
        before=before,
        after=after,
        difference=RunDifference.of(*runs),
        trend_texts=TREND_TEXTS,
        sides=[
            (
                f"{heading}: {name}",
                f"{run_title(run)[:200]} · {run_set_up(run)}",
                timeline_svg(run, end_ms=end_ms, most_rows=MAX_ROWS, named=named),
            )
            for heading, (name, run) in (("Before", before), ("After", after))
        ],
        most_listed=MAX_LISTED,
    )
    save_atomically(path, page.encode(errors="replace"))


def difference_json(before: NamedRun, after: NamedRun) -> str:
    difference = RunDifference.of(before.run, after.run)
    data = {
        "format": "retrylab.diff",
        "version": 1,
        "before": _side(before),
        "after": _side(after),
        "changed": [figure.name for figure in difference.changed],
        "figures": {
            figure.name: {
                "before": _rounded(figure.before),
                "after": _rounded(figure.after),
                "trend": figure.trend,
            }
            for figure in difference.figures
        },
        "requests": [
            {"name": name, "before": _totals(first), "after": _totals(second)}
            for name, first, second in difference.requests
        ],
        "caveats": difference.caveats,
    }
    return json.dumps(data, indent=2)


def _side(side: NamedRun) -> dict[str, Any]:
    run = side.run
    return {
        "file": side.name,
        "title": run_title(run),
        "source": run.source,
        "policy": run.policy.name if run.policy else None,
        "scenario": run.scenario.name if run.scenario else None,
        "seed": run.seed,
        "metrics": {to_camel(name): count for name, count in asdict(run.metrics).items()},
    }


def _totals(totals: RequestTotals | None) -> dict[str, int] | None:
    if totals is None:
        return None
    return {"calls": totals.calls, "succeeded": totals.succeeded, "attempts": totals.attempts}


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 3)
