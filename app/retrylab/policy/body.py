"""Failures that only an answer's body shows, such as GraphQL's errors inside a 200."""

from retrylab.formats.content_coding import UndecodableError, as_text, decompress
from retrylab.policy.model import Retry

SEARCHED_BODY_BYTES = 64 * 1024


def failure_text(
    retry: Retry, body: bytes, content_type: str = "", content_encoding: str = ""
) -> str | None:
    """The first text of `retry.onBody` that the body's start holds, letter for letter.

    A body that cannot be decoded holds none.
    """
    if not retry.on_body:
        return None
    try:
        text = as_text(decompress(body, content_encoding, SEARCHED_BODY_BYTES), content_type)
    except UndecodableError:
        return None
    return next((listed for listed in retry.on_body if listed in text), None)
