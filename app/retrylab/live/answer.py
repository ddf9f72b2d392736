"""What a policy reads in an answer: its status, a failure in its body, and a wait."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import httpx

from retrylab.formats.errors import quoted
from retrylab.formats.http import is_error_status
from retrylab.live.messages import PartialResponse
from retrylab.masking import Masker
from retrylab.policy.body import failure_text
from retrylab.policy.model import Retry
from retrylab.policy.retry_after import asked_wait, has_own_unit, wait_headers
from retrylab.record.messages import codings_of


class AnswerReading(NamedTuple):
    """The fields are as in a run's Attempt."""

    status: int | None
    failed_body: str = ""
    asked_ms: float | None = None
    wait_header: str = ""
    notes: tuple[str, ...] = ()


def read_answer(response: PartialResponse, retry: Retry, masker: Masker) -> AnswerReading:
    status, headers, found = response.head.status_code, response.head.headers, ""
    if retry.on_body:
        kind, coding = headers.get("content-type", ""), codings_of(headers.raw)
        found = failure_text(retry, bytes(response.body.start), kind, coding) or ""
    if not is_error_status(status) and not found:
        return AnswerReading(status)
    asked = asked_wait(retry, headers.get, datetime.now(UTC))
    notes = tuple(_unreadable_headers(retry, headers, asked.header if asked else "", masker))
    if asked is None:
        return AnswerReading(status, found, notes=notes)
    return AnswerReading(status, found, asked.ms, asked.unusual_header, notes)


def _unreadable_headers(
    retry: Retry, headers: httpx.Headers, readable: str, masker: Masker
) -> Iterator[str]:
    for name in wait_headers(retry):
        if name == readable:
            return
        if (value := headers.get(name)) is not None:
            lack = (
                "not a number" if has_own_unit(name) else "neither whole seconds nor an HTTP date"
            )
            yield f"Its {name}, {quoted(masker.header(name, value))}, is {lack}, and was ignored."
