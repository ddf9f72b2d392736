"""Writes that the server accepted with a redirect to a page about the result.

If that page then fails, a client may send the write again, though it was already carried out.
"""

from contextlib import suppress
from urllib.parse import urljoin

from retrylab.record.model.entries import Attempt, CallRecord
from retrylab.record.model.run import Run

_CALLS_SEARCHED = 200
_REPEAT_WITHIN_MS = 5 * 60_000


def result_page_of(attempt: Attempt, method: str) -> str | None:
    """Where the write's redirect led, if RetryLab's own client followed one in this attempt."""
    return next((each.url for each in attempt.redirects if _accepts(each.status, method)), None)


def repeated_after_redirect(run: Run, index: int) -> int | None:
    """The earlier call of the same write, if the app sent this one after its page had failed.

    Through the proxy, the write, the page and the repeat are three calls.
    """
    call = run.calls[index]
    if not any(attempt.reached and _may_be_redirected(attempt) for attempt in call.attempts):
        return None
    failed_pages: set[str] = set()
    for before in reversed(range(max(0, index - _CALLS_SEARCHED), index)):
        earlier = run.calls[before]
        if call.start_ms - earlier.start_ms > _REPEAT_WITHIN_MS:
            break
        if earlier.client != call.client or not (earlier.request and earlier.attempts):
            continue
        if _same_write(earlier, call):
            return before if _target_of(earlier) in failed_pages else None
        tried = [attempt for attempt in earlier.attempts if attempt.start_ms <= call.start_ms]
        if earlier.request.method == "GET" and tried and not tried[-1].succeeded:
            failed_pages.add(_path_of(earlier.request.url))
    return None


def _accepts(status: int, method: str) -> bool:
    """307 and 308 ask for the write to be sent elsewhere, so they do not carry it out."""
    return status == 303 or (status in (301, 302) and method == "POST")


def _may_be_redirected(attempt: Attempt) -> bool:
    return attempt.response is None or attempt.response.status in (301, 302, 303)


def _same_write(first: CallRecord, second: CallRecord) -> bool:
    one, other = first.request, second.request
    if not (one and other):
        return False
    return (one.method, one.url, one.body) == (other.method, other.url, other.body)


def _target_of(call: CallRecord) -> str | None:
    response = call.attempts[-1].response
    if call.request and response and _accepts(response.status, call.request.method):
        for name, value in response.headers:
            if name.lower() == "location":
                with suppress(ValueError):
                    return _path_of(urljoin(call.request.url, value))
    return None


def _path_of(url: str) -> str:
    """Without the host, which a reverse proxy rewrites in a Location."""
    return "/" + url.partition("://")[2].partition("/")[2].partition("#")[0]
