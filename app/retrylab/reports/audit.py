"""An audit as JUnit XML, and as one page with no script and nothing to fetch."""

import json
from pathlib import Path

from retrylab.analysis.expectations import Judgement
from retrylab.audit.inference.nearest import policy_fields
from retrylab.audit.result import AuditResult
from retrylab.audit.wording.phrases import attempt_text, difference_text, probe_title, result_text
from retrylab.formats.storage import save_atomically
from retrylab.reports.page import render
from retrylab.suite.junit import SuiteResult, junit_xml

_MAX_LINKS = 14
_MAX_ATTEMPTS = 12


def save_audit_html(result: AuditResult, path: Path) -> None:
    save_atomically(path, audit_report(result).encode(errors="replace"))


def save_audit_junit(result: AuditResult, path: Path) -> None:
    """A case for each topic that was observed, and a failing one for each field that differs."""
    cases = []
    for topic in result.topics:
        told = topic.sentence.removesuffix(".")
        cases += [
            Judgement(each.field, False, f"{each.field} to be {json.dumps(each.expected)}", told)
            for each in topic.differences
        ]
        if topic.observed and topic.expected and not topic.differences:
            cases.append(Judgement(topic.title, True, topic.expected, told))
    if result.expected and result.unfinished:
        cases.append(Judgement("finished", False, "every probe to run", result.unfinished[:-1]))
    summary = " ".join([*(each.sentence for each in result.topics if each.observed), *result.notes])
    last = result.seen.evidence.results[-1]
    took_ms, skipped = last.start_ms + last.took_ms, "" if cases else "no policy was expected"
    suite = SuiteResult(f"Audit of {result.request}", "", tuple(cases), summary, took_ms, skipped)
    save_atomically(path, junit_xml([suite]))


def audit_report(result: AuditResult) -> str:
    probes = [each for each in result.seen.evidence.results if each.probe.purpose != "rest"]
    numbers = {id(each): number for number, each in enumerate(probes, 1)}
    return render(
        "audit.html.j2",
        result=result,
        topics=[
            (topic, sorted(numbers[id(each)] for each in topic.probes)[:_MAX_LINKS])
            for topic in result.topics
        ],
        probes=probes,
        rests=len(result.seen.evidence.results) - len(probes),
        fields=_fields(result),
        probe_title=probe_title,
        result_text=result_text,
        attempt_text=attempt_text,
        difference_text=difference_text,
        max_attempts=_MAX_ATTEMPTS,
    )


def _fields(result: AuditResult) -> list[tuple[str, str, bool]]:
    """Each field of the nearest policy: its path, its value, and whether it was observed."""
    return [
        (path, json.dumps(value), path not in result.not_observed)
        for path, value in policy_fields(result.policy).items()
    ]
