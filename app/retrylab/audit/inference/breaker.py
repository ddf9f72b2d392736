"""What a series of failing calls shows of an app's circuit breaker."""

from itertools import takewhile
from typing import Literal, NamedTuple

from retrylab.audit.inference.evidence import Evidence
from retrylab.audit.inference.time_limits import TimeRange


class SeenBreaker(NamedTuple):
    calls: int  # the failing calls that were sent
    attempts: int
    opened: bool
    counts: Literal["calls", "attempts"] = "calls"
    open_for: TimeRange | None = None

    @property
    def failure_threshold(self) -> int:
        return self.attempts if self.counts == "attempts" else self.calls


def breaker_in(evidence: Evidence) -> SeenBreaker | None:
    """None if no series of failing calls was made."""
    failed = evidence.of("breaker")
    if not failed or not all(each.gave_up for each in failed):
        return None
    last, attempts = failed[-1], sum(len(each.attempts) for each in failed)
    later = list(evidence.after(last))
    blocked = list(takewhile(lambda each: each.blocked, later))
    if not blocked:
        return SeenBreaker(len(failed), attempts, opened=False)
    # A breaker that counts attempts can open in the middle of a call, and cut that call short.
    usual = max(each.retries for each in evidence.plain(last.probe.failure or 0))
    cut_short = last.retries < usual and not evidence.withholds_retries
    open_for = None
    if passed := next((each for each in later if each.attempts), None):
        opened_ms = last.attempts[-1].end_ms
        open_for = TimeRange(
            blocked[-1].start_ms - opened_ms, passed.attempts[0].start_ms - opened_ms
        )
    return SeenBreaker(len(failed), attempts, True, "attempts" if cut_short else "calls", open_for)
