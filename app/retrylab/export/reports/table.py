"""A run as CSV, with a row for each attempt and for each call that made none."""

import codecs
import csv
import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from retrylab.record.analysis.duplicates import duplicate_of
from retrylab.record.file.chunks import save_chunks
from retrylab.record.model.entries import Attempt
from retrylab.record.model.run import Run

CALL_COLUMNS = ("call", "method", "url", "outcome", "reason", "duplicate")
CALL_TIMES = ("call_start_ms", "call_end_ms")
ATTEMPT_COLUMNS = (
    *("start_ms", "end_ms", "status", "error", "cause", "injected", "sent", "reached", "probe"),
    *("wait_ms", "retry_after_ms", "bytes_up", "bytes_down"),
)
TIMING_COLUMNS = ("dns_ms", "connect_ms", "tls_ms", "send_ms", "waiting_ms", "download_ms")
COLUMNS = (*CALL_COLUMNS, *CALL_TIMES, "attempt", *ATTEMPT_COLUMNS, *TIMING_COLUMNS)

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def save_csv(run: Run, path: Path) -> None:
    save_chunks(path, _lines(run))


def _lines(run: Run) -> Iterator[bytes]:
    yield codecs.BOM_UTF8  # without it, Excel takes the text for a local code page
    line = io.StringIO()
    writer = csv.writer(line)
    for row in chain([COLUMNS], _rows(run)):
        writer.writerow([*map(_cell, row), *[""] * (len(COLUMNS) - len(row))])
        yield line.getvalue().encode()
        line.truncate(line.seek(0))


def _rows(run: Run) -> Iterator[tuple[object, ...]]:
    for number, call in enumerate(run.calls, 1):
        request = call.request or run.request
        duplicate = duplicate_of(call, run.policy_of(call))
        shared = (
            *(number, request.method, request.url, call.outcome, call.reason),
            *(duplicate and duplicate.verdict, call.start_ms, call.end_ms),
        )
        if not call.attempts:
            yield shared
        for attempt_number, attempt in enumerate(call.attempts, 1):
            yield *shared, attempt_number, *_attempt_values(attempt)


def _attempt_values(attempt: Attempt) -> Iterator[object]:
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
