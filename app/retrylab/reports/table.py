"""A run as CSV, with a row for each attempt and for each call that made none."""

import codecs
import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from retrylab.analysis.naming import call_host
from retrylab.formats.storage import save_chunks
from retrylab.record.model.entries import Attempt, SentRequest
from retrylab.record.model.run import Run
from retrylab.request.model import Request

CALL_COLUMNS = ("call", "method", "url", "outcome", "reason", "duplicate")
CALL_TIMES = ("call_start_ms", "call_end_ms")
ATTEMPT_COLUMNS = (
    *("start_ms", "end_ms", "status", "error", "cause", "injected", "sent", "reached", "probe"),
    *("wait_ms", "retry_after_ms", "bytes_up", "bytes_down"),
)
TIMING_COLUMNS = ("dns_ms", "connect_ms", "tls_ms", "send_ms", "waiting_ms", "download_ms")
COLUMNS = (*CALL_COLUMNS, *CALL_TIMES, "attempt", *ATTEMPT_COLUMNS, *TIMING_COLUMNS)
ORIGIN_COLUMNS = ("step", "host", "client", "grouping", "http_version", "operation")

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def save_csv(run: Run, path: Path) -> None:
    save_chunks(path, _lines(run))


def _lines(run: Run) -> Iterator[bytes]:
    yield codecs.BOM_UTF8  # without it, Excel takes the text for a local code page
    line = io.StringIO()
    writer = csv.writer(line)
    for row in chain([COLUMNS + ORIGIN_COLUMNS], _rows(run)):
        writer.writerow(map(_cell, row))
        yield line.getvalue().encode()
        line.truncate(line.seek(0))


def _rows(run: Run) -> Iterator[tuple[object, ...]]:
    grouping = "inferred" if run.inferred else "known"
    for index, call in enumerate(run.calls):
        ending = call.outcome, call.reason, call.duplicate, call.start_ms, call.end_ms
        origin = call.step, call_host(call), call.client, grouping
        if not call.attempts:
            row = index + 1, *_target(call.request or run.request), *ending
            yield *row, *[None] * (len(COLUMNS) - len(row)), *origin, None, call.operation
        for number, attempt in enumerate(call.attempts, 1):
            target = _target(call.request_of(attempt) or run.request)
            version = None if attempt.before_request else attempt.http_version
            yield (
                index + 1,
                *target,
                *ending,
                number,
                *_attempt_values(attempt),
                *origin,
                version,
                call.operation,
            )


def _target(request: SentRequest | Request | None) -> tuple[str, str]:
    return (request.method, request.url) if request else ("", "")


def _attempt_values(attempt: Attempt) -> Iterator[object]:
    if attempt.failed_body:  # its status alone may look like a success
        attempt = replace(attempt, cause=f"the body holds {attempt.failed_body}")
    elif attempt.failure:
        attempt = replace(attempt, cause=attempt.failure)
    yield from (getattr(attempt, name) for name in ATTEMPT_COLUMNS)
    yield from (getattr(attempt.timing, name) for name in TIMING_COLUMNS)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return round(value, 3)
    return _inert(value) if isinstance(value, str) else value


def _inert(text: str) -> str:
    """Never a formula, even where a spreadsheet splits cells at semicolons."""
    if not text.isprintable():
        text = "".join(each if each.isprintable() else " " for each in text)
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part
        for part in text.split(";")
    )
