"""What a run must show for a test to pass."""

import math
from collections.abc import Iterator, Set
from typing import Annotated, NamedTuple

from pydantic import Field

from retrylab.analysis.calls.duplicates import duplicates_in
from retrylab.analysis.statistics import call_durations
from retrylab.formats.model import Duration, Model, Percent, Whole
from retrylab.formats.units import counted, exact_duration, exact_number, rough_duration
from retrylab.record.model.causes import BYPASS_ADVICE
from retrylab.record.model.entries import FAILS_NO_DUPLICATES
from retrylab.record.model.run import Run

Count = Annotated[Whole, Field(ge=0)]
Flag = Annotated[bool, Field(strict=True)]


class Expectations(Model):
    """A field that is left out or null is not checked."""

    min_success_percent: Percent | None = Field(default=None, description="Of all calls, 0 to 100.")
    min_attempts: Count | None = Field(default=None, description="In the whole run.")
    max_attempts: Count | None = Field(default=None, description="In the whole run.")
    max_attempts_per_call: Count | None = None
    max_p95_ms: Duration | None = Field(default=None, description="Of call durations.")
    no_duplicates: Flag = Field(default=False, description="No write may be carried out twice.")
    no_unconfirmed: Flag = Field(default=False, description="The app learns each write's result.")
    breaker_opens: Flag | None = Field(default=None, description="Whether it must, or must not.")


class Judgement(NamedTuple):
    field: str  # as in the file
    passed: bool
    expected: str
    found: str
    step: str = ""  # the name of the flow's step that it is about

    @property
    def title(self) -> str:
        return f"{self.step}: {self.field}" if self.step else self.field

    def __str__(self) -> str:
        return f"Expected {self.expected}; {self.found}."


def judge(run: Run, expect: Expectations) -> list[Judgement]:
    return [*_success(run, expect), *_attempts(run, expect), *_behaviour(run, expect)]


def _success(run: Run, expect: Expectations) -> Iterator[Judgement]:
    counts = run.metrics
    if (least := expect.min_success_percent) is not None:
        percent = 100 * counts.succeeded / (counts.calls or 1)
        # Rounded away from the limit, so that a miss never reads as a hit.
        found = f"{counts.succeeded:,} of {counts.calls:,} did ({math.floor(percent * 10) / 10:g}%)"
        expected = f"at least {exact_number(least)}% of calls to succeed"
        yield Judgement("minSuccessPercent", percent >= least, expected, found)
    if (most_ms := expect.max_p95_ms) is not None:
        p95_ms = durations.p95_ms if (durations := call_durations(run)) else None
        found = "no call ran" if p95_ms is None else f"it was {exact_duration(math.ceil(p95_ms))}"
        if paused_ms := sum(note.pause_ms or 0 for note in run.notes):
            # A pause can only lengthen a call, so a figure within the limit still holds.
            found += f", but RetryLab itself was paused for {rough_duration(paused_ms)}"
            found += ", so run the test again" if (p95_ms or 0) > most_ms else ""
        expected = f"a p95 call duration of at most {exact_duration(most_ms)}"
        yield Judgement("maxP95Ms", p95_ms is not None and p95_ms <= most_ms, expected, found)


def _attempts(run: Run, expect: Expectations) -> Iterator[Judgement]:
    made = run.metrics.attempts
    found = f"the run made {made:,}"
    if (least := expect.min_attempts) is not None:
        yield Judgement(
            "minAttempts", made >= least, f"at least {counted(least, 'attempt')}", found
        )
    if (most := expect.max_attempts) is not None:
        yield Judgement("maxAttempts", made <= most, f"at most {counted(most, 'attempt')}", found)
    if (most := expect.max_attempts_per_call) is not None:
        worst = max((len(call.attempts) for call in run.calls), default=0)
        expected = f"at most {counted(most, 'attempt')} per call"
        yield Judgement("maxAttemptsPerCall", worst <= most, expected, f"the most was {worst}")


def _behaviour(run: Run, expect: Expectations) -> Iterator[Judgement]:
    if expect.no_duplicates:
        yield _no_writes_with(run, FAILS_NO_DUPLICATES, "noDuplicates", "no duplicate writes")
    if expect.no_unconfirmed:
        yield _no_writes_with(run, {"unconfirmed"}, "noUnconfirmed", "no unconfirmed writes")
    if (must := expect.breaker_opens) is not None:
        opened = next((change for change in run.breaker if change.state == "open"), None)
        found = f"it opened at {opened.at_ms / 1000:.1f} s" if opened else "it stayed closed"
        expected = "the breaker to open" if must else "the breaker to stay closed"
        found = found if run.breaker else "the policy has none"
        if run.inferred:
            yield Judgement(
                "breakerOpens", False, expected, "the proxy cannot see an app's breaker"
            )
        else:
            yield Judgement("breakerOpens", bool(opened) == must, expected, found)


def _no_writes_with(run: Run, verdicts: Set[str], field: str, expected: str) -> Judgement:
    flagged = [item for item in duplicates_in(run).items() if item[1].verdict in verdicts]
    if not flagged and any(note.text == BYPASS_ADVICE for note in run.notes):
        return Judgement(
            field, False, expected, "it is unknown: the app may have gone round the proxy"
        )
    if not flagged:
        return Judgement(field, True, expected, "found none")
    index, worst = min(flagged, key=lambda item: item[1].rank)
    found = f"in call {index + 1:,}, {worst.sentence.removesuffix('.')}"
    if more := len(flagged) - 1:
        found += f" (and {counted(more, 'more call')})"
    return Judgement(field, False, expected, found)
