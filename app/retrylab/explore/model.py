"""What an exploration has learned. Its JSON is the output of `retrylab explore --json`."""

from collections.abc import Iterable
from typing import Literal, Self

from retrylab.explore.faults import FAULTS, FaultName
from retrylab.explore.plan import Result
from retrylab.formats.document import Document
from retrylab.formats.model import Model, omittable
from retrylab.formats.units import counted, listed
from retrylab.protocols.rules import Rules

RESULT_TITLES: dict[Result | None, str] = {
    "ok": "✓ OK",
    "finding": "✗ Finding",
    "flaky": "≈ Flaky",
    "notReached": "○ Not reached",
    "inconclusive": "? Too soon",
    None: "· Not tried",
}
RESULT_MEANINGS: dict[Result | None, str] = {
    "ok": "No bug showed.",
    "finding": "It shows a finding that another fault has confirmed.",
    "flaky": "The runs with this fault disagreed, so it is no finding.",
    "notReached": "The fault never hit a request.",
    "inconclusive": "The journey ended too soon to tell.",
    None: "It has not been tried yet.",
}


class ExploredOperation(Model):
    name: str
    host: str
    writes: bool
    results: dict[FaultName, Result | None]  # None only while Explore runs


class SkippedOperation(Model):
    operation: str
    reason: str


class ExploreFinding(Model):
    code: str
    severity: Literal["error", "warning"]
    operation: str
    accepted: bool
    faults: tuple[FaultName, ...]
    summary: str
    repeat: tuple[str, ...] = ()
    faulted: str  # the operation that got the first of `faults`
    steps: tuple[str, ...] = ()
    attempts: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    output: str = omittable("")  # the end of the command's
    note: str = omittable("")  # the tester's
    screenshot: str = omittable("")  # a PNG file, in base64


class Exploration(Document):
    format: Literal["retrylab.exploration"] = "retrylab.exploration"
    version: Literal[1] = 1
    runs: int = 0
    finished: bool = False
    took_ms: int = 0
    operations: tuple[ExploredOperation, ...] = ()
    findings: tuple[ExploreFinding, ...] = ()
    skipped: tuple[SkippedOperation, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def faults(self) -> list[FaultName]:
        """The columns of the grid."""
        return [name for name in FAULTS if any(name in each.results for each in self.operations)]

    @property
    def results(self) -> list[Result | None]:
        return [result for each in self.operations for result in each.results.values()]

    @property
    def any_fault_hit(self) -> bool:
        return bool(set(self.results) - {None, "notReached"})

    def findings_in(self, operation: str, fault: FaultName) -> list[ExploreFinding]:
        """Those that one cell of the grid shows."""
        results = (each.results.get(fault) for each in self.operations if each.name == operation)
        if "finding" not in results:
            return []
        return [
            e for e in self.findings if fault in e.faults and operation in (e.operation, e.faulted)
        ]

    def under(self, rules: Rules) -> Self:
        """With the findings that these rules accept marked as accepted."""
        findings = (
            each.model_copy(update={"accepted": True})
            if each.code in (rules.for_names([each.operation]).accept or ())
            else each
            for each in self.findings
        )
        return self.model_copy(update={"findings": worst_first(findings)})

    def failing(self, *, strict: bool = False) -> list[ExploreFinding]:
        open_findings = (each for each in self.findings if not each.accepted)
        return [each for each in open_findings if strict or each.severity == "error"]

    @property
    def verdict(self) -> str:
        errors, both = len(self.failing()), len(self.failing(strict=True))
        counts = (errors, "error"), (both - errors, "warning")
        found = [counted(number, noun) for number, noun in counts if number] or ["no bug"]
        so_far = "" if self.finished else " so far"
        return f"Explore found {listed(found)}{so_far}."

    @property
    def coverage(self) -> str:
        results = self.results
        judged = sum(each in ("ok", "finding") for each in results)
        return (
            f"{judged:,} of {counted(len(results), 'fault')} on "
            f"{counted(len(self.operations), 'operation')} had a clear result."
        )


def worst_first(findings: Iterable[ExploreFinding]) -> tuple[ExploreFinding, ...]:
    """An operation has one finding of each code, which lists every fault that shows it."""
    merged: dict[tuple[str, str], ExploreFinding] = {}
    for finding in sorted(findings, key=lambda each: (each.accepted, each.severity != "error")):
        first = merged.setdefault((finding.code, finding.operation), finding)
        changes = {
            "faults": tuple(dict.fromkeys(first.faults + finding.faults)),
            "note": "\n".join(dict.fromkeys(filter(None, (first.note, finding.note)))),
            "screenshot": first.screenshot or finding.screenshot,
        }
        merged[finding.code, finding.operation] = first.model_copy(update=changes)
    return tuple(merged.values())
