"""An audit as one page, with no script and nothing to fetch."""

import json
from pathlib import Path

from retrylab.audit.inference.nearest import policy_fields
from retrylab.audit.result import AuditResult
from retrylab.audit.wording.phrases import attempt_text, probe_title, result_text
from retrylab.export.reports.page import render
from retrylab.formats.storage import save_atomically

_MAX_LINKS = 14
_MAX_ATTEMPTS = 12


def save_audit_html(result: AuditResult, path: Path) -> None:
    save_atomically(path, audit_report(result).encode(errors="replace"))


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
        as_json=json.dumps,
        max_attempts=_MAX_ATTEMPTS,
    )


def _fields(result: AuditResult) -> list[tuple[str, str, bool]]:
    """Each field of the nearest policy: its path, its value, and whether it was observed."""
    return [
        (path, json.dumps(value), path not in result.not_observed)
        for path, value in policy_fields(result.policy).items()
    ]
