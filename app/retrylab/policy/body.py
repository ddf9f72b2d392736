"""Failures that only an answer's body shows, such as GraphQL's errors inside a 200."""

from retrylab.policy.model import Retry

SEARCHED_BODY_BYTES = 64 * 1024


def failure_text(retry: Retry, body: bytes, charset: str | None = None) -> str | None:
    """The first text of `retry.onBody` that the body's start holds, letter for letter.

    `body` has its Content-Encoding undone. It is read as UTF-8 unless `charset` names another.
    """
    if not retry.on_body:
        return None
    start = body[:SEARCHED_BODY_BYTES]
    try:
        text = start.decode(charset or "utf-8", errors="replace")
    except (LookupError, ValueError):
        text = start.decode(errors="replace")
    return next((listed for listed in retry.on_body if listed in text), None)
