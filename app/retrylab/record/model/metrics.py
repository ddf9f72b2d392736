"""The headline counts of a run."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from retrylab.policy.call import Outcome
from retrylab.record.model.entries import CallRecord


@dataclass(slots=True)
class Metrics:
    calls: int = 0
    succeeded: int = 0
    succeeded_after_retry: int = 0
    failed: int = 0
    rejected: int = 0
    cancelled: int = 0
    attempts: int = 0
    retries: int = 0

    @classmethod
    def of(cls, calls: Iterable[CallRecord]) -> Self:
        metrics = cls()
        for call in calls:
            metrics.count_call(call)
        return metrics

    def count_call(self, call: CallRecord, change: int = 1) -> None:
        """A `change` of -1 takes it back."""
        if call.in_audit:
            return
        self.calls += change
        self.attempts += change * call.attempts_started
        self.retries += change * call.retries
        self.count_outcome(call.outcome, call.saved_by_retry, change)

    @property
    def ended(self) -> int:
        return self.succeeded + self.failed + self.rejected + self.cancelled

    def count_outcome(self, outcome: Outcome | None, saved_by_retry: bool, change: int = 1) -> None:
        if outcome == "success":
            self.succeeded += change
            self.succeeded_after_retry += change * saved_by_retry
        elif outcome == "failed":
            self.failed += change
        elif outcome == "rejected":
            self.rejected += change
        elif outcome == "cancelled":
            self.cancelled += change
