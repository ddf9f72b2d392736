"""A run as HAR 1.2, with an entry for each attempt."""

import heapq
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote

from retrylab import __version__
from retrylab.analysis.explain import result_text
from retrylab.analysis.naming import INFERRED_GROUPING, call_host
from retrylab.formats.storage import save_chunks
from retrylab.record.model.entries import (
    Attempt,
    CallRecord,
    Headers,
    RecordedBody,
    Response,
    SentRequest,
)
from retrylab.record.model.run import Run

_UNKNOWN = -1


def save_har(run: Run, path: Path) -> None:
    save_chunks(path, map(str.encode, _pieces(run)))


def _pieces(run: Run) -> Iterator[str]:
    creator = json.dumps({"name": "RetryLab", "version": __version__})
    comment = f'"comment": {json.dumps(INFERRED_GROUPING)}, ' if run.inferred else ""
    yield f'{{"log": {{"version": "1.2", "creator": {creator}, {comment}"entries": ['
    for position, (call, number) in enumerate(_in_time_order(run)):
        yield (",\n" if position else "\n") + json.dumps(_entry(run, call, number))
    yield "\n]}}\n"


def _in_time_order(run: Run) -> Iterator[tuple[int, int]]:
    due: list[tuple[float, int, int]] = []
    calls: Iterable[tuple[int, CallRecord]] = enumerate(run.calls)
    if run.inferred:  # only the proxy numbers calls out of the order of their starts
        calls = sorted(calls, key=lambda each: each[1].start_ms)
    for index, call in calls:
        while due and due[0][0] <= call.start_ms:
            yield heapq.heappop(due)[1:]
        for number, attempt in enumerate(call.attempts):
            heapq.heappush(due, (attempt.start_ms, index, number))
    while due:
        yield heapq.heappop(due)[1:]


def _entry(run: Run, index: int, number: int) -> dict[str, Any]:
    call = run.calls[index]
    attempt = call.attempts[number]
    started = (run.started_at or datetime.fromtimestamp(0, UTC)).astimezone(UTC)
    started += timedelta(milliseconds=attempt.start_ms)
    version = "unknown" if attempt.before_request else attempt.http_version
    return {
        "startedDateTime": started.isoformat(timespec="milliseconds"),
        "time": round(attempt.end_ms - attempt.start_ms, 3),
        "request": _request(_request_of(run, call, attempt), version),
        "response": _response(attempt, version),
        "cache": {},
        "timings": _timings(attempt),
        "comment": f"Call {index + 1}, attempt {number + 1}: {result_text(attempt)}",
        "_call": index + 1,
        "_attempt": number + 1,
        "_injected": attempt.injected,
        "_reached": attempt.reached,
        **({"_step": call.step} if call.step else {}),
    }


def _request_of(run: Run, call: CallRecord, attempt: Attempt) -> SentRequest:
    if request := call.request_of(attempt):
        return request
    if run.request and not attempt.before_request:
        return SentRequest(run.request.method, run.request.url)
    # HAR needs a method and a URL. This is all that the app had asked for when it was cut off.
    return SentRequest("CONNECT", f"https://{call.host or call_host(call) or 'unknown'}/")


def _request(request: SentRequest, version: str) -> dict[str, Any]:
    query = parse_qsl(request.url.partition("?")[2], keep_blank_values=True)
    entry = {
        "method": request.method,
        "url": quote(request.url, safe="%!#$&'()*+,/:;=?@[]", errors="replace"),
        **_message(request.headers, request.body.size, version),
        "queryString": _pairs(tuple(query)),
    }
    if request.body.size:
        entry["postData"] = _content(request.headers, request.body)
    return entry


def _response(attempt: Attempt, version: str) -> dict[str, Any]:
    """As in a browser's HAR, an attempt that got no answer has the status 0."""
    arrived = attempt.status is not None
    response = (attempt.response if arrived else None) or Response(attempt.status or 0)
    body = response.body
    # A packed body's own size is known only if all of it was kept.
    packed = _header(response.headers, "content-encoding") and not body.note
    size = len(body.text.encode(errors="replace")) if packed else body.size
    entry = {
        "status": response.status,
        "statusText": response.phrase,
        **_message(response.headers, body.size if arrived else _UNKNOWN, version),
        "content": {"size": size, **_content(response.headers, body)},
        "redirectURL": _header(response.headers, "location"),
    }
    if not arrived:
        entry["_error"] = attempt.error or "cancelled"
    return entry


def _timings(attempt: Attempt) -> dict[str, float]:
    """They add up to the entry's time, with `ssl` counted inside `connect`, as HAR asks."""
    timing = attempt.timing
    phases = {
        "dns": timing.dns_ms,
        "connect": timing.connect_ms,
        "send": timing.send_ms or 0,
        "wait": timing.waiting_ms or 0,
        "receive": timing.download_ms or 0,
    }
    if timing.tls_ms is not None:
        phases["connect"] = (timing.connect_ms or 0) + timing.tls_ms
    rest_ms = attempt.end_ms - attempt.start_ms - sum(ms or 0 for ms in phases.values())
    for name in reversed(phases):  # the last phase may have been read a moment after the end
        if rest_ms < 0 and (ms := phases[name]):
            phases[name], rest_ms = max(0, ms + rest_ms), min(0, ms + rest_ms)
    phases |= {"blocked": max(0, rest_ms), "ssl": timing.tls_ms}
    return {name: _UNKNOWN if ms is None else round(ms, 3) for name, ms in phases.items()}


def _message(headers: Headers, body_size: int, version: str) -> dict[str, Any]:
    return {
        "httpVersion": version,
        "cookies": [],  # they are credentials, and are masked in the headers
        "headers": _pairs(headers),
        "headersSize": _UNKNOWN,
        "bodySize": body_size,
    }


def _content(headers: Headers, body: RecordedBody) -> dict[str, str]:
    content = {"mimeType": _header(headers, "content-type"), "text": body.text}
    return content | {"comment": body.note} if body.note else content


def _pairs(pairs: Headers) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]


def _header(headers: Headers, wanted: str) -> str:
    return next((value for name, value in headers if name.lower() == wanted), "")
