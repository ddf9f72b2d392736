"""A run for a reader at a terminal, once it has ended."""

from collections import Counter
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from retrylab.analysis import naming
from retrylab.analysis.aimed_faults import judge_faults
from retrylab.analysis.attention import is_healthy, is_page_or_asset
from retrylab.analysis.calls.duplicates import duplicates_in
from retrylab.analysis.calls.findings import finding_label
from retrylab.analysis.endings import FAILED, PASSED, ending_at
from retrylab.analysis.explain import caption, explain, summed_up
from retrylab.analysis.lanes import Span, breaker_spans, network_spans
from retrylab.cli.terminal import plain
from retrylab.formats.units import counted, rough_duration
from retrylab.record.model.entries import CallRecord
from retrylab.record.model.run import Run

MAX_CALLS_TOLD = 20
MAX_SPANS_TOLD = 12
MAX_ENDINGS_TOLD = 40
_TONE_STYLES = {"alarm": "red", "doubt": "yellow"}
_STYLES = {"success": "green", "failed": "red", "rejected": "yellow", "cancelled": "dim"}


def print_summary(run: Run) -> None:
    console = Console(soft_wrap=True)
    for line in _summary(run):
        console.print(line)


def _summary(run: Run) -> Iterator[Text]:
    named = naming.rows_are_named(run)
    if named:
        yield plain(naming.run_title(run), "bold")
    elif run.calls and (request := run.calls[0].request):
        yield plain(f"{request.method} {request.url}", "bold")
    yield plain(naming.run_set_up(run))
    yield Text()
    for finding in run.findings:
        style = "" if finding.accepted else "red" if finding.severity == "error" else "yellow"
        yield plain(f"{finding_label(finding)}. {finding.summary}", style)
        yield from (plain(f"  {line}") for line in finding.evidence)
        yield Text()
    if len(run.calls) <= MAX_CALLS_TOLD:
        for index in range(len(run.calls)):
            yield from _story(run, index, named)
    else:
        yield from _tally(run, named)
    yield Text()
    yield plain(f"Network: {_lane(network_spans(run))}")
    if run.breaker:
        yield plain(f"Breaker: {_lane(breaker_spans(run))}")
    yield from _figures(run)
    yield from (plain(note.text, "yellow") for note in run.notes)
    yield from (plain(str(each), "yellow") for each in judge_faults(run) if not each.passed)
    if run.ignored:
        ignored = [f"{each.operation} ({each.requests:,})" for each in run.ignored]
        yield plain(f"Ignored by the rules: {_first(ignored)}.")
    if run.tunnels:
        hosts = [tunnel.host for tunnel in run.tunnels]
        yield plain(f"Passed through unread: {_first(hosts)}. To record one, name it with --host.")
    if run.inferred:
        yield plain(naming.INFERRED_GROUPING, "dim")
    yield from _flagged_writes(run)


def _story(run: Run, index: int, named: bool) -> Iterator[Text]:
    call = run.calls[index]
    style = _TONE_STYLES.get(ending_at(run, index).tone) or _STYLES[call.outcome or "cancelled"]
    yield plain(f"{naming.call_title(index, call, named=named)}: {caption(call)}", style)
    # A run of one request prints the lines that scripts already read.
    for line in summed_up(call, explain(call, run.policy_of(call), reach=named)):
        when = f"{line.when:>14}" if named else f"{line.at_ms / 1000:>8.2f} s"
        yield plain(f"{when}  {line.text}")
    for check in call.checks:
        verdict, style = (PASSED, "green") if check.passed else (FAILED, "red")
        yield plain(f"{verdict:>14}  {check.text}", style)


def _tally(run: Run, named: bool) -> Iterator[Text]:
    def ending(call: CallRecord) -> str:
        if run.inferred and is_healthy(call) and is_page_or_asset(call):
            return "Pages and their assets"
        return f"{naming.call_name(call)}: {caption(call)}" if named else caption(call)

    counts = Counter(map(ending, run.calls))
    for text, count in counts.most_common(MAX_ENDINGS_TOLD if named else None):
        yield plain(f"{count:>7,}  {text}")
    if named and (more := len(counts) - MAX_ENDINGS_TOLD) > 0:
        yield plain(f"And {more:,} more; --csv lists every call.")


def _flagged_writes(run: Run) -> Iterator[Text]:
    in_findings = {finding.calls[0] for finding in run.findings if finding.calls}
    others = (item for item in duplicates_in(run).items() if item[0] not in in_findings)
    flagged = sorted(others, key=lambda item: item[1].rank)
    for index, duplicate in flagged[:MAX_CALLS_TOLD]:
        style = "red" if duplicate.harmful else "" if duplicate.harmless else "yellow"
        yield plain(f"Call {index + 1:,}: {duplicate.sentence}", style)
    if more := len(flagged[MAX_CALLS_TOLD:]):
        yield plain(f"{more:,} more writes were flagged; --csv lists them all.")


def _figures(run: Run) -> Iterator[Text]:
    counts = run.metrics
    rejected = "" if run.inferred else f"{counts.rejected:,} rejected by the breaker, "
    yield plain(
        f"{counts.succeeded:,} of {counted(counts.calls, 'call')} succeeded, "
        f"{counts.succeeded_after_retry:,} saved by a retry; {counts.failed:,} failed, "
        f"{rejected}{counts.cancelled:,} cancelled.",
        "bold",
    )
    yield plain(
        f"{counted(counts.attempts, 'attempt')}, {counted(counts.retries, 'retry', 'retries')} "
        f"among them, in {rough_duration(run.end_ms)}."
    )


def _lane(spans: list[Span]) -> str:
    return _first(
        [
            f"{span.text} at {span.start_ms / 1000:.1f} s" if span.start_ms else span.text
            for span in spans
        ]
    )


def _first(items: list[str]) -> str:
    more = len(items[MAX_SPANS_TOLD:])
    return ", ".join(items[:MAX_SPANS_TOLD]) + (f", and {more:,} more" if more else "")
