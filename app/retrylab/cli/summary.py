"""A run for a reader at a terminal: progress while it lasts, and a summary after."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.text import Text

from retrylab.cli.terminal import plain, tolerate_any_encoding
from retrylab.formats.units import counted, rough_duration
from retrylab.record.analysis.explain import caption, explain
from retrylab.record.analysis.lanes import Span, breaker_spans, network_spans
from retrylab.record.model.entries import CallRecord
from retrylab.record.model.events import AttemptFinished, CallFinished, Event
from retrylab.record.model.run import Run

MAX_CALLS_TOLD = 20
MAX_SPANS_TOLD = 12
_STYLES = {"success": "green", "failed": "red", "rejected": "yellow", "cancelled": "dim"}


@contextmanager
def progress(run: Run, calls: int, *, quiet: bool) -> Iterator[Callable[[Event], None]]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    hidden = quiet or not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("Sending", total=calls)

        def show(event: Event) -> None:
            if not hidden and isinstance(event, AttemptFinished | CallFinished):
                attempts = counted(run.metrics.attempts, "attempt")
                bar.update(task, completed=run.metrics.ended, description=attempts)

        yield show


def print_summary(run: Run) -> None:
    tolerate_any_encoding()
    console = Console(soft_wrap=True)
    for line in _summary(run):
        console.print(line)


def _summary(run: Run) -> Iterator[Text]:
    if run.calls and (request := run.calls[0].request):
        yield plain(f"{request.method} {request.url}", "bold")
    scenario = f"scenario {run.scenario.name}" if run.scenario else "no scenario"
    yield plain(f"Policy {run.policy.name}, {scenario}, seed {run.seed}")
    yield Text()
    if len(run.calls) <= MAX_CALLS_TOLD:
        for number, call in enumerate(run.calls, 1):
            yield from _story(number, call, run)
    else:
        for text, count in Counter(map(caption, run.calls)).most_common():
            yield plain(f"{count:>7,}  {text}")
    yield Text()
    yield plain(f"Network: {_lane(network_spans(run))}")
    if run.breaker:
        yield plain(f"Breaker: {_lane(breaker_spans(run))}")
    yield from _figures(run)
    yield from (plain(note.text, "yellow") for note in run.notes)


def _story(number: int, call: CallRecord, run: Run) -> Iterator[Text]:
    yield plain(f"Call {number}: {caption(call)}", _STYLES[call.outcome or "cancelled"])
    for line in explain(call, run.policy_of(call)):
        yield plain(f"{line.at_ms / 1000:>8.2f} s  {line.text}")


def _figures(run: Run) -> Iterator[Text]:
    counts = run.metrics
    yield plain(
        f"{counts.succeeded:,} of {counted(counts.calls, 'call')} succeeded, "
        f"{counts.succeeded_after_retry:,} saved by a retry; {counts.failed:,} failed, "
        f"{counts.rejected:,} rejected by the breaker, {counts.cancelled:,} cancelled.",
        "bold",
    )
    yield plain(
        f"{counted(counts.attempts, 'attempt')}, {counted(counts.retries, 'retry', 'retries')} "
        f"among them, in {rough_duration(run.end_ms)}."
    )


def _lane(spans: list[Span]) -> str:
    told = [
        f"{span.text} at {span.start_ms / 1000:.1f} s" if span.start_ms else span.text
        for span in spans[:MAX_SPANS_TOLD]
    ]
    more = len(spans) - len(told)
    return ", ".join(told) + (f", and {more:,} more" if more else "")
