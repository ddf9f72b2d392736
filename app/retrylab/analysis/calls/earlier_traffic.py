"""Which values the traffic has held so far, so that a new ID can be told from a known one."""

import json
import re
import string
from collections import deque
from typing import NamedTuple

from retrylab.protocols import protocol_named
from retrylab.protocols.grpc import GrpcProtocol
from retrylab.protocols.messages import HeaderPairs, HttpAnswer, Operation

_IN_WORD = (string.ascii_letters + string.digits).encode()
_ONLY_WORDS = bytes(byte if byte in _IN_WORD else ord(" ") for byte in range(256)).lower()
_ESCAPE = re.compile(rb"%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\[nrt]")
_LABELLED_NUMBER = re.compile(rb"[a-z]*+(\d{4,}+)")  # shorter ones also match by chance
_DIGIT = re.compile(rb"\d")
_RPC_ID = re.compile(rb'"id"\s*:\s*\d+\s*(?=,\s*"(?:jsonrpc|method|params|result)"|\}\s*$)')
_MAX_UNREAD_BYTES = 8 * 1024 * 1024
_MAX_VALUES = 1_000_000
_SHORTEST_IN_HEADER = 6  # shorter ones are lengths and versions
_RECENT_ANSWERS = 40


class HeldMessage(NamedTuple):
    operation: Operation
    url: str  # empty for an answer
    headers: HeaderPairs
    body: bytes
    key: str = ""  # of an answer: the idempotency key of its request

    def read(self) -> HttpAnswer:
        return HttpAnswer.of(200, self.headers, self.body)


class EarlierTraffic:
    """Messages are numbered as they come, and read only once a verdict needs them."""

    def __init__(self) -> None:
        self.recent_answers: deque[HeldMessage] = deque(maxlen=_RECENT_ANSWERS)
        self._count = self._unread_bytes = 0
        self._unread: deque[tuple[int, HeldMessage]] = deque()
        self._first_held: dict[int, int] = {}  # by a value's hash, the first message with it
        self._last_body_read = b""

    def add(self, message: HeldMessage) -> int:
        self._count += 1
        self._unread.append((self._count, message))
        self._unread_bytes += len(message.body) + 500
        if message.body and not message.url:
            self.recent_answers.append(message)
        while self._unread_bytes > _MAX_UNREAD_BYTES:
            self._read_oldest()
        return self._count

    def is_new_after(self, value: str, number: int) -> bool:
        """Whether some part of the value holds a digit, and is in no message up to that one."""
        while self._unread and self._unread[0][0] <= number:
            self._read_oldest()
        if len(self._first_held) >= _MAX_VALUES:
            return False
        parts = filter(_DIGIT.search, _words_in(value))
        firsts = (self._first_held.get(hash(part)) for part in parts)
        return any(first is None or first > number for first in firsts)

    def _read_oldest(self) -> None:
        number, message = self._unread.popleft()
        self._unread_bytes -= len(message.body) + 500
        if len(self._first_held) < _MAX_VALUES:
            new = set(map(hash, self._values_in(message))).difference(self._first_held)
            self._first_held.update(dict.fromkeys(new, number))

    def _values_in(self, message: HeldMessage) -> list[bytes]:
        read, protocol = message.read(), protocol_named(message.operation.protocol)
        in_headers = _words_in(" ".join(read.headers.values()))
        values = [value for value in in_headers if len(value) >= _SHORTEST_IN_HEADER]
        values += _words_in(f"{message.url} {read.headers.get('location', '')}")
        if not (body := read.body) or body == self._last_body_read:
            return values
        self._last_body_read = body
        if isinstance(protocol, GrpcProtocol):
            body = json.dumps(protocol.answer_content(read), default=repr).encode()
        return values + _words_in(_RPC_ID.sub(b"", body) if b'"jsonrpc"' in body else body)


def is_echo(value: str, sent: bytes) -> bool:
    """Whether a request holds the value's number, as `4711` and `sku-4711` hold each other's."""
    numbers = {
        word: found[1] for word in _words_in(sent) if (found := _LABELLED_NUMBER.fullmatch(word))
    }
    last = b"".join(_words_in(value)[-1:])
    found = _LABELLED_NUMBER.fullmatch(last)
    return found is not None and (found[1] in numbers or last in numbers.values())


def _words_in(text: str | bytes) -> list[bytes]:
    """In lower case and without hyphens or underscores, since a server may respell a value."""
    encoded = text.encode("ascii", "replace") if isinstance(text, str) else text
    if b"%" in encoded or b"\\" in encoded:
        encoded = _ESCAPE.sub(b" ", encoded)
    return encoded.translate(_ONLY_WORDS, delete=b"-_").split()
