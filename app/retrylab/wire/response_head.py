"""Reading the head of an HTTP/1 response as leniently as curl and browsers do.

h11 and llhttp refuse heads that real clients take, such as one with `X-Id : 7`. RetryLab would
then report a broken connection that no app would have seen.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from retrylab.wire.limits import MAX_RESPONSE_HEAD_BYTES

Header = tuple[bytes, bytes]

_END = re.compile(rb"\n\r{0,2}\n")
_STATUS_LINE = re.compile(rb"(?i)HTTP/(\d(?:\.\d)?)[ \t]+([1-9]\d\d)(?!\d)[ \t]*(.*)")
_LENGTH = re.compile(r"\+?0*([0-9]{1,18})(?![0-9])")  # curl also takes `5.0` and `5 bytes`
_FOLD = re.compile(rb"\r?\n[ \t]+")


class BadAnswerError(Exception):
    """What the server sent is not a whole response. The message is the cause, in words."""


class ResponseHead(NamedTuple):
    status: int
    phrase: bytes
    headers: list[Header]
    version: bytes = b"1.1"

    @property
    def is_interim(self) -> bool:
        return self.status < 200 and self.status != 101

    @property
    def size_bytes(self) -> int:
        return head_bytes(len("HTTP/1.1 200 ") + len(self.phrase), self.headers)

    @property
    def is_chunked(self) -> bool:
        return b"chunked" in self.header(b"transfer-encoding").lower().replace(b",", b" ").split()

    @property
    def content_length(self) -> int | None:
        """None if the head gives none."""
        texts = self.header(b"content-length").decode("latin-1").split(",")
        lengths = [_LENGTH.match(text.strip()) for text in texts if text.strip()]
        if not all(lengths):
            raise not_http("its Content-Length is not a number")
        if len(numbers := {int(length[1]) for length in lengths if length}) > 1:
            raise not_http("it has two different values of Content-Length")
        return numbers.pop() if numbers else None

    def header(self, name: bytes) -> bytes:
        """`name` is in lower case. Repeats are joined with commas."""
        return b",".join([value for found, value in self.headers if found.lower() == name])


def head_bytes(first_line_bytes: int, headers: Sequence[Header]) -> int:
    """The size of a head in HTTP/1.1, which is what the link is charged for any version."""
    return first_line_bytes + sum([len(name) + len(value) + 4 for name, value in headers]) + 4


def not_http(why: str) -> BadAnswerError:
    return BadAnswerError(f"the answer was not valid HTTP: {why}")


def take_head(received: bytearray) -> ResponseHead | None:
    """Removes a whole head from the front of `received`. None if more bytes are needed."""
    if received.startswith((b"\r", b"\n")):
        del received[: len(received) - len(received.lstrip(b"\r\n"))]
    if not b"HTTP/".startswith(received[:5].upper()):
        raise not_http(f"it began with {received.splitlines()[0].decode(errors='replace')!r}")
    end = _END.search(received, 0, MAX_RESPONSE_HEAD_BYTES)
    if end is None:
        if len(received) >= MAX_RESPONSE_HEAD_BYTES:
            raise BadAnswerError("the answer's headers were too large")
        return None
    first, _, rest = bytes(received[: end.start()]).partition(b"\n")
    del received[: end.end()]
    status_line = _STATUS_LINE.match(first)
    if not status_line:
        raise not_http("its first line has no status")
    version, status, phrase = status_line.groups()
    return ResponseHead(int(status), phrase.strip(), parse_headers(rest), version)


def parse_headers(block: bytes) -> list[Header]:
    """Folded lines are joined, and a line that is no header is left out."""
    lines = (line.partition(b":") for line in _FOLD.sub(b" ", block).split(b"\n"))
    return [(name.strip(), value.strip()) for name, colon, value in lines if colon and name.strip()]
