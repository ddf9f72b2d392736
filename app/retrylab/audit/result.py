"""What an audit found, and its form as JSON."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from retrylab.audit.inference.behaviour import Behaviour
from retrylab.audit.inference.differences import Difference, differences
from retrylab.audit.inference.nearest import findings_on, nearest_policy, unobserved_fields
from retrylab.audit.inference.time_limits import TimeRange
from retrylab.audit.model import AuditedOperation, ProbeResult
from retrylab.audit.wording.notes import notes_on
from retrylab.audit.wording.topics import Topic, topics_of
from retrylab.policy.checker import PolicyFinding
from retrylab.policy.model import Policy


class AuditResult:
    def __init__(
        self,
        operation: AuditedOperation,
        mode: str,
        results: Sequence[ProbeResult],
        expected: Policy | None = None,
        *,
        unfinished: str = "",
    ) -> None:
        """`unfinished` says why it ended early."""
        self.request = operation.name
        self.mode = mode
        self.expected = expected
        self.unfinished = unfinished
        self.seen = Behaviour(operation, results)

    @cached_property
    def policy(self) -> Policy:
        return nearest_policy(self.seen, f"Audit of {self.request}"[:80])

    @cached_property
    def not_observed(self) -> list[str]:
        return unobserved_fields(self.seen, self.policy)

    @cached_property
    def findings(self) -> list[PolicyFinding]:
        return findings_on(self.seen, self.policy)

    @cached_property
    def differences(self) -> list[Difference]:
        return differences(self.expected, self.seen) if self.expected else []

    @cached_property
    def topics(self) -> list[Topic]:
        return topics_of(self.seen, self.expected, self.differences)

    @cached_property
    def notes(self) -> list[str]:
        return [*filter(None, [self.unfinished]), *notes_on(self.seen, self.mode)]

    def held_to(self, expected: Policy | None) -> "AuditResult":
        operation, results = self.seen.operation, self.seen.evidence.as_sent
        return AuditResult(operation, self.mode, results, expected, unfinished=self.unfinished)

    def to_data(self) -> dict[str, Any]:
        return {
            "format": "retrylab.audit",
            "version": 1,
            "request": self.request,
            "mode": self.mode,
            "finished": not self.unfinished,
            "summary": [each.sentence for each in self.topics if each.observed],
            "observed": _observed(self.seen),
            "details": _details(self.seen),
            "policy": self.policy.model_dump(mode="json"),
            "notObserved": self.not_observed,
            "findings": [each.to_data() for each in self.findings],
            "differences": [each._asdict() for each in self.differences],
            "notes": self.notes,
        }


def _observed(seen: Behaviour) -> dict[str, Any]:
    fitted, limits, breaker = seen.waits.fitted, seen.limits, seen.breaker
    logins = filter(seen.evidence.is_new_login, seen.operation.answers)
    resent, not_resent = [*seen.answers(retried=True), *logins], seen.answers(retried=False)
    return {
        "maxRetries": seen.max_retries,
        "endless": seen.endless,
        "waitsMs": seen.waits.medians_ms or ([] if seen.never_retries else None),
        "backoff": fitted.backoff if fitted and seen.waits.is_shape_clear else None,
        "jitter": seen.waits.jitter,
        "onStatus": sorted(each for each in resent if isinstance(each, int)),
        "notOnStatus": [each for each in not_resent if isinstance(each, int)],
        "onCode": [each for each in resent if isinstance(each, str)],
        "notOnCode": [each for each in not_resent if isinstance(each, str)],
        "onReset": seen.on_reset,
        "onTimeout": seen.on_timeout,
        "attemptMs": limits.attempt_ms and round(limits.attempt_ms),
        "totalMs": limits.total and round(limits.total.middle_ms),
        "retryAfter": seen.retry_after,
        "resendsWrites": seen.resends_writes,
        "breaker": None
        if not (breaker and breaker.opened)
        else {
            "failureThreshold": breaker.failure_threshold,
            "counts": "attempts" if breaker.counts == "attempts" else None,
            "openMs": breaker.open_for and round(breaker.open_for.middle_ms),
        },
    }


def _details(seen: Behaviour) -> dict[str, Any]:
    evidence, layers, breaker = seen.evidence, seen.layers, seen.breaker
    return {
        "probes": len(evidence.results),
        "noiseMs": round(evidence.noise_ms),
        "waitsAfter": evidence.failure,
        "waitRangesMs": [[round(min(each)), round(max(each))] for each in seen.waits.by_retry],
        "totalRangeMs": _ends(seen.limits.total),
        "openRangeMs": _ends(breaker.open_for if breaker else None),
        "budget": evidence.withholds_retries or None,
        "refreshesToken": evidence.refreshes_token or None,
        "hedgeMs": evidence.hedge_ms and round(evidence.hedge_ms),
        "transportResendsAfter": seen.transport_resends_after,
        "layers": layers and {**layers._asdict(), "outer": layers.outer},
    }


def _ends(times: TimeRange | None) -> list[int] | None:
    return None if times is None else [round(ms) for ms in times]
