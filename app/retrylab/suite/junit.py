"""Test results as JUnit XML: a suite for each file, and a case for each expectation."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from retrylab.analysis.aimed_faults import judge_faults
from retrylab.analysis.calls.findings import finding_text
from retrylab.analysis.expectations import Expectations, Judgement, judge
from retrylab.explore.model import Exploration
from retrylab.formats.units import counted
from retrylab.record.model.run import Run
from retrylab.suite.flow import StepResult

UNJUDGED = "no fault had a clear result"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class SuiteResult(NamedTuple):
    name: str
    file: str
    judgements: tuple[Judgement, ...] = ()
    summary: str = ""
    took_ms: float = 0
    skipped: str = ""  # why it was not judged
    notes: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        name: str,
        file: str,
        run: Run,
        expect: Expectations,
        steps: Sequence[StepResult] = (),
        of_command: Sequence[Judgement] = (),
    ) -> Self:
        counts = run.metrics
        summary = (
            f"{counts.succeeded:,} of {counted(counts.calls, 'call')} succeeded, "
            f"{counted(counts.attempts, 'attempt')}, seed {run.seed}"
        )
        judgements = (*of_command, *_step_judgements(steps), *judge(run, expect))
        judgements += judge_faults(run) if judgements else ()
        skipped = "" if judgements else "it has no expectations"
        notes = tuple(note.text for note in run.notes)
        findings = tuple(map(finding_text, run.findings))
        return cls(name, file, judgements, summary, run.end_ms, skipped, notes, findings)

    @classmethod
    def of_exploration(cls, name: str, file: str, found: Exploration, *, strict: bool) -> Self:
        """A case for each operation."""
        failing = found.failing(strict=strict)
        results = {row.name: set(row.results.values()) for row in found.operations}
        judgements = []
        for operation in dict.fromkeys([*results, *(each.operation for each in failing)]):
            own = [finding_text(each) for each in failing if each.operation == operation]
            expected = f"{operation} to cope with each fault"
            told = " ".join(own).removesuffix(".") or "it did"
            if not own and not results[operation] & {"ok", "finding"}:
                told = UNJUDGED
            judgements.append(Judgement(operation, not own, expected, told))
        if not found.finished:
            judgements.append(
                Judgement("finished", False, "every fault to be tried", "it was stopped")
            )
        elif not found.any_fault_hit:
            judgements.append(Judgement("faults", False, "a fault to hit a request", "none did"))
        return cls(
            name,
            file,
            tuple(judgements),
            f"{found.verdict} {found.coverage}",
            found.took_ms,
            notes=(
                *(f"{e.operation} was left out. {e.reason}" for e in found.skipped),
                *found.notes,
            ),
            findings=tuple(finding_text(each) for each in found.findings if each not in failing),
        )

    @property
    def failed(self) -> bool:
        return not all(judgement.passed for judgement in self.judgements)


def _step_judgements(results: Sequence[StepResult]) -> Iterator[Judgement]:
    """One for each expectation of each step. It fails if it failed in any pass of the flow."""
    by_step: defaultdict[int, list[StepResult]] = defaultdict(list)
    for result in sorted(results, key=lambda result: result.index):
        by_step[result.index].append(result)
    name_counts = Counter(passes[0].name for passes in by_step.values())
    for index, passes in by_step.items():
        name = passes[0].name
        name += f" (step {index + 1})" if name_counts[name] > 1 else ""
        by_field: defaultdict[str, list[Judgement]] = defaultdict(list)
        for judgement in (each for result in passes for each in result.judgements):
            by_field[judgement.field].append(judgement)
        for judgements in by_field.values():
            failed = [each for each in judgements if not each.passed]
            shown = (failed or judgements)[0]
            if failed and len(passes) > 1:
                count = f"it failed in {len(failed):,} of {len(passes):,} passes"
                shown = shown._replace(found=f"{count}, and in the first of them {shown.found}")
            yield shown._replace(step=name)


def junit_xml(results: Sequence[SuiteResult]) -> bytes:
    root = Element("testsuites", _totals(results), name="RetryLab")
    for result, own_name in zip(results, _distinct_names(results), strict=True):
        name, file = _clean(own_name), _clean(result.file)
        suite = SubElement(root, "testsuite", _totals([result]), name=name, file=file)
        each_s = f"{result.took_ms / 1000 / (len(result.judgements) or 1):.3f}"
        shared = {"classname": name, "file": file, "time": each_s}
        if result.skipped:
            case = SubElement(suite, "testcase", shared, name="run")
            SubElement(case, "skipped", message=result.skipped)
        for judgement in result.judgements:
            case = SubElement(suite, "testcase", shared, name=_clean(judgement.title))
            if judgement.found == UNJUDGED:
                SubElement(case, "skipped", message=UNJUDGED)
            elif not judgement.passed:
                message = _clean(str(judgement))
                failure = SubElement(case, "failure", message=message, type="expectation")
                failure.text = _clean("\n".join((message, *result.findings, result.summary)))
        SubElement(suite, "system-out").text = _clean(
            "\n".join((*result.findings, result.summary, *result.notes))
        )
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _distinct_names(results: Sequence[SuiteResult]) -> list[str]:
    """GitLab shows only the first of the cases that share a class name and a name."""
    counts = Counter(result.name for result in results)
    return [
        f"{result.name} ({result.file})" if counts[result.name] > 1 else result.name
        for result in results
    ]


def _totals(results: Sequence[SuiteResult]) -> dict[str, str]:
    judgements = [judgement for result in results for judgement in result.judgements]
    skipped = sum(bool(result.skipped) for result in results)
    return {
        "tests": str(len(judgements) + skipped),
        "failures": str(sum(not judgement.passed for judgement in judgements)),
        "errors": "0",
        "skipped": str(skipped + sum(each.found == UNJUDGED for each in judgements)),
        "time": f"{sum(result.took_ms for result in results) / 1000:.3f}",
    }


def _clean(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
