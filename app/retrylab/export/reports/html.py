"""One run as one page, with no script and nothing to fetch."""

from base64 import b64encode
from datetime import UTC
from itertools import islice
from pathlib import Path

from retrylab.export.reports.page import render
from retrylab.export.reports.repeat import repeat_of
from retrylab.export.reports.timeline import shown_calls, timeline_svg
from retrylab.formats.errors import InputError
from retrylab.formats.storage import save_atomically
from retrylab.policy.checker import check
from retrylab.record.analysis.duplicates import VERDICT_TITLES, duplicates_in
from retrylab.record.analysis.expectations import Expectations, judge
from retrylab.record.analysis.explain import caption, explain
from retrylab.record.analysis.statistics import Statistics
from retrylab.record.model.run import Run
from retrylab.request.variables import Variables

MAX_LISTED = 50


def save_html(
    run: Run, path: Path, variables: Variables | None = None, expect: Expectations | None = None
) -> None:
    save_atomically(path, html_report(run, variables, expect).encode(errors="replace"))


def html_report(
    run: Run, variables: Variables | None = None, expect: Expectations | None = None
) -> str:
    """`variables` go into the command that repeats the run, except for the secret ones."""
    duplicates = duplicates_in(run)
    worst_first = sorted(duplicates.items(), key=lambda item: item[1].harmless)
    told = [(index + 1, run.calls[index]) for index in shown_calls(run)]
    return render(
        "run.html.j2",
        run=run,
        started=f"{run.started_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if run.started_at else "",
        sent=run.calls[0].request if run.calls else None,
        timeline=timeline_svg(run),
        statistics=Statistics.of(run),
        judgements=judge(run, expect) if expect else [],
        findings=check(run.policy, run.request.method) if run.policy and run.request else [],
        flagged=len(duplicates),
        harmful=sum(not duplicate.harmless for duplicate in duplicates.values()),
        duplicates=[
            (index + 1, VERDICT_TITLES[duplicate.verdict], duplicate)
            for index, duplicate in islice(worst_first, MAX_LISTED)
        ],
        stories=[
            (
                number,
                call,
                caption(call) if call.outcome else "Still running",
                explain(call, run.policy_of(call)),
            )
            for number, call in told
        ],
        most_listed=MAX_LISTED,
        **_repeat(run, variables, expect),
    )


def _repeat(
    run: Run, variables: Variables | None, expect: Expectations | None
) -> dict[str, object]:
    try:
        command, test, caveats = repeat_of(run, variables, expect)
    except InputError as error:
        return {"command": "", "test_file": "", "caveats": [f"No command repeats it. {error}"]}
    test_file = b64encode(test.to_json().encode(errors="replace")).decode()
    return {"command": command, "test_file": test_file, "caveats": caveats}
