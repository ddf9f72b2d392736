"""One run as one page, with no script and nothing to fetch."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import UTC
from itertools import islice
from pathlib import Path

from retrylab.analysis import naming
from retrylab.analysis.attention import calls_to_show
from retrylab.analysis.calls.duplicates import duplicates_in, evidence_lines
from retrylab.analysis.endings import ending_at
from retrylab.analysis.expectations import Expectations, Judgement, judge
from retrylab.analysis.explain import explain, summed_up
from retrylab.analysis.replay import repeated_scenario
from retrylab.analysis.statistics import Statistics, by_request
from retrylab.formats.document import Document
from retrylab.formats.errors import InputError
from retrylab.formats.storage import save_atomically
from retrylab.network.scenario import Scenario
from retrylab.policy.call import IDEMPOTENT_METHODS
from retrylab.policy.checker import check
from retrylab.record.model.run import Run
from retrylab.reports.page import render
from retrylab.reports.repeat import repeat_of
from retrylab.reports.timeline import MAX_ROWS, timeline_svg
from retrylab.request.variables import Variables

MAX_LISTED = 50
_NO_REPEAT = dict.fromkeys(("command", "test_file", "scenario_file", "caveats"), "")


def save_html(
    run: Run,
    path: Path,
    variables: Variables | None = None,
    expect: Expectations | None = None,
    judgements: Sequence[Judgement] = (),
) -> None:
    save_atomically(path, html_report(run, variables, expect, judgements).encode(errors="replace"))


def html_report(
    run: Run,
    variables: Variables | None = None,
    expect: Expectations | None = None,
    judgements: Sequence[Judgement] = (),
) -> str:
    """`variables` go into the command that repeats the run, except for the secret ones.

    `judgements`, which for a flow include those of its steps, are shown in place of `expect`'s.
    """
    duplicates = duplicates_in(run)
    in_findings = {finding.calls[0] for finding in run.findings if finding.calls}
    others = [item for item in duplicates.items() if item[0] not in in_findings]
    worst_first = sorted(others, key=lambda item: item[1].rank)
    named = naming.rows_are_named(run)
    told = [(index, run.calls[index]) for index in calls_to_show(run, MAX_ROWS)]
    return render(
        "run.html.j2",
        run=run,
        title=naming.run_title(run),
        decided_by=naming.decided_by(run),
        inferred_grouping=naming.INFERRED_GROUPING,
        endpoints=by_request(run) if named else [],
        started=f"{run.started_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if run.started_at else "",
        sent=run.calls[0].request if run.calls and not named else None,
        timeline=timeline_svg(run),
        statistics=Statistics.of(run),
        judgements=judgements or (judge(run, expect) if expect else []),
        advice=check(run.policy, _riskiest_method(run)) if run.policy else [],
        flagged=len(others),
        harmful=sum(duplicate.harmful for duplicate in duplicates.values()),
        undecided=sum(duplicate.undecided for duplicate in duplicates.values()),
        duplicates=[
            (
                naming.call_title(index, run.calls[index], named=named),
                duplicate,
                evidence_lines(run.calls[index]),
            )
            for index, duplicate in islice(worst_first, MAX_LISTED)
        ],
        stories=[
            (
                naming.call_title(index, call, named=named),
                call,
                ending_at(run, index),
                summed_up(call, explain(call, run.policy_of(call))),
            )
            for index, call in told
        ],
        most_listed=MAX_LISTED,
        **_NO_REPEAT | _repeat(run, variables, expect),
    )


def _riskiest_method(run: Run) -> str:
    """A write's, if the run has one, since the checker has more to say of writes."""
    methods = (call.request.method for call in run.calls if call.request)
    write = next((method for method in methods if method not in IDEMPOTENT_METHODS), None)
    return write or (run.request.method if run.request else "GET")


def _repeat(
    run: Run, variables: Variables | None, expect: Expectations | None
) -> dict[str, object]:
    if any(call.step for call in run.calls):
        return {"caveats": [f"Run its test file again, with the seed {run.seed}."]}
    try:
        if run.inferred:
            return {"scenario_file": _download(repeated_scenario(run) or Scenario())}
        command, test, caveats = repeat_of(run, variables, expect)
    except InputError as error:
        return {"caveats": [f"No command repeats it. {error}"]}
    return {"command": command, "test_file": _download(test), "caveats": caveats}


def _download(document: Document) -> str:
    return b64encode(document.to_json().encode(errors="replace")).decode()
