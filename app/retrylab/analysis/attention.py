"""Which calls of a run deserve a reader's attention, and which are routine."""

import re
from collections.abc import Iterable

from retrylab.record.model.entries import CallRecord, Headers
from retrylab.record.model.run import Run

_ASSET_PATH = re.compile(
    r"\.(?:m?js|css|map|woff2?|[ot]tf|eot|png|jpe?g|gif|svg|ico|webp|avif|wasm|webmanifest)$"
)
_ASSET_TYPE = re.compile(r"(?:image|font)/|text/css|.*(?:javascript|font-woff|/wasm)")
_MAX_FLAGGED = 500


def is_page_or_asset(call: CallRecord) -> bool:
    """A page load, a file that a page needs, or a browser's preflight."""
    if not (request := call.request) or call.is_stream:
        return False
    if request.method == "OPTIONS":
        return bool(_header(request.headers, "access-control-request-method"))
    if request.method != "GET":
        return False
    if _header(request.headers, "sec-fetch-dest") not in ("", "empty"):
        return True
    answer = call.attempts[-1].response if call.attempts else None
    return bool(
        _ASSET_PATH.search(call.operation)
        or (answer and _ASSET_TYPE.match(_header(answer.headers, "content-type")))
        or _header(request.headers, "accept").startswith("text/html,application/xhtml")
    )


def is_healthy(call: CallRecord) -> bool:
    return call.outcome != "failed" and call.attempts_started < 2 and not call.duplicate


def is_routine(call: CallRecord) -> bool:
    return is_healthy(call) and (call.poll or is_page_or_asset(call))


def calls_to_show(run: Run, most: int) -> list[int]:
    """Their indices, in order. A flagged call is always among them, even past `most`."""
    calls = run.calls
    cited = [index for finding in run.findings for index in finding.calls[:1]]
    flagged = sorted(
        (i for i, call in enumerate(calls) if call.duplicate),
        key=lambda i: calls[i].duplicate in ("keyHonoured", "refused"),
    )
    cited += [index for finding in run.findings for index in finding.calls] + flagged
    shown = set(list(dict.fromkeys(cited))[:_MAX_FLAGGED])
    shown |= {earlier for index in shown if (earlier := calls[index].repeat_of) is not None}
    rest = [index for index in range(len(calls)) if index not in shown]
    if run.inferred and len(calls) > most // 5:
        troubled = [index for index in rest if not is_healthy(calls[index])]
        shown.update(_evenly(troubled, most - len(shown)))
        rest = [
            index for index in rest if is_healthy(calls[index]) and not is_routine(calls[index])
        ]
    shown.update(_evenly(rest, most - len(shown)))
    return sorted(shown or _evenly(list(range(len(calls))), most))


def _evenly(indices: list[int], most: int) -> Iterable[int]:
    if len(indices) <= most:
        return indices
    return (indices[row * (len(indices) - 1) // max(1, most - 1)] for row in range(most))


def _header(headers: Headers, name: str) -> str:
    return next((value for found, value in headers if found.lower() == name), "")
