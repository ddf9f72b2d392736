"""Test results as JUnit XML: a suite for each file, and a case for each expectation."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from retrylab.formats.units import counted
from retrylab.record.analysis.expectations import Expectations, Judgement, judge
from retrylab.record.model.run import Run

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class SuiteResult(NamedTuple):
    name: str
    file: str
    judgements: tuple[Judgement, ...] = ()
    summary: str = ""
    took_ms: float = 0
    skipped: str = ""  # why it was not judged

    @classmethod
    def of(cls, name: str, file: str, run: Run, expect: Expectations) -> Self:
        counts = run.metrics
        summary = (
            f"{counts.succeeded:,} of {counted(counts.calls, 'call')} succeeded, "
            f"{counted(counts.attempts, 'attempt')}, seed {run.seed}"
        )
        judgements = tuple(judge(run, expect))
        skipped = "" if judgements else "it has no expectations"
        return cls(name, file, judgements, summary, run.end_ms, skipped)

    @property
    def failed(self) -> bool:
        return not all(judgement.passed for judgement in self.judgements)


def junit_xml(results: Sequence[SuiteResult]) -> bytes:
    root = Element("testsuites", _totals(results), name="RetryLab")
    for result in results:
        name, file = _clean(result.name), _clean(result.file)
        suite = SubElement(root, "testsuite", _totals([result]), name=name, file=file)
        each_s = f"{result.took_ms / 1000 / (len(result.judgements) or 1):.3f}"
        shared = {"classname": name, "file": file, "time": each_s}
        if result.skipped:
            case = SubElement(suite, "testcase", shared, name="run")
            SubElement(case, "skipped", message=result.skipped)
        for judgement in result.judgements:
            case = SubElement(suite, "testcase", shared, name=judgement.field)
            if not judgement.passed:
                failure = SubElement(case, "failure", message=str(judgement), type="expectation")
                failure.text = f"{judgement}\n{result.summary}"
        SubElement(suite, "system-out").text = result.summary
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _totals(results: Sequence[SuiteResult]) -> dict[str, str]:
    judgements = [judgement for result in results for judgement in result.judgements]
    skipped = sum(bool(result.skipped) for result in results)
    return {
        "tests": str(len(judgements) + skipped),
        "failures": str(sum(not judgement.passed for judgement in judgements)),
        "errors": "0",
        "skipped": str(skipped),
        "time": f"{sum(result.took_ms for result in results) / 1000:.3f}",
    }


def _clean(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
