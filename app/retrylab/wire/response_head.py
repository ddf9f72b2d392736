"""Reading the head of an HTTP/1 response as leniently as curl and browsers do.

h11 and llhttp refuse heads that real clients take, such as one with `X-Id : 7`. RetryLab would
then report a broken connection that no app would have seen.
"""

import re
from typing import NamedTuple

from retrylab.record.messages import header_value

LARGEST_HEAD = 290_000  # curl stops at 300 KiB, and Chrome at 256 KiB

_END = re.compile(rb"\n\r{0,2}\n")
_STATUS_LINE = re.compile(rb"(?i)HTTP/(\d(?:\.\d)?)[ \t]+([1-9]\d\d)(?!\d)[ \t]*(.*)")
_LENGTH = re.compile(r"\+?0*([0-9]{1,18})(?![0-9])")  # curl also takes `5.0` and `5 bytes`
_FOLD = re.compile(rb"\r?\n[ \t]+")


class BadAnswerError(Exception):
    """What the server sent is not a whole response. The message is the cause, in words."""


class ResponseHead(NamedTuple):
    status: int
    phrase: bytes
    headers: list[tuple[bytes, bytes]]
    version: bytes = b"1.1"

    @property
    def is_interim(self) -> bool:
        return self.status < 200 and self.status != 101

    @property
    def keeps_alive(self) -> bool:
        return self.version != b"1.0" and "close" not in self._words_of("connection")

    @property
    def is_chunked(self) -> bool:
        return "chunked" in self._words_of("transfer-encoding")

    @property
    def content_length(self) -> int | None:
        """None if the head gives none."""
        texts = header_value(self.headers, "content-length").split(",")
        lengths = [_LENGTH.match(text.strip()) for text in texts if text.strip()]
        if not all(lengths):
            raise not_http("its Content-Length is not a number")
        if len(numbers := {int(length[1]) for length in lengths if length}) > 1:
            raise not_http("it has two different values of Content-Length")
        return numbers.pop() if numbers else None

    def _words_of(self, name: str) -> list[str]:
        return header_value(self.headers, name).lower().replace(",", " ").split()


def not_http(why: str) -> BadAnswerError:
    return BadAnswerError(f"the answer was not valid HTTP: {why}")


def take_head(received: bytearray) -> ResponseHead | None:
    """Removes a whole head from the front of `received`. None if more bytes are needed."""
    if received.startswith((b"\r", b"\n")):
        del received[: len(received) - len(received.lstrip(b"\r\n"))]
    if not b"HTTP/".startswith(received[:5].upper()):
        raise not_http(f"it began with {received.splitlines()[0].decode(errors='replace')!r}")
    end = _END.search(received, 0, LARGEST_HEAD)
    if end is None:
        if len(received) >= LARGEST_HEAD:
            raise BadAnswerError("the answer's headers were too large")
        return None
    first, _, rest = bytes(received[: end.start()]).partition(b"\n")
    del received[: end.end()]
    status_line = _STATUS_LINE.match(first)
    if not status_line:
        raise not_http("its first line has no status")
    lines = (line.partition(b":") for line in _FOLD.sub(b" ", rest).split(b"\n"))
    headers = [
        (name.strip(), value.strip()) for name, colon, value in lines if colon and name.strip()
    ]
    return ResponseHead(int(status_line[2]), status_line[3].strip(), headers, status_line[1])
