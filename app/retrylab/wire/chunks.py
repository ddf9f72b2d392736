"""Reading a chunked body as leniently as curl does. h11 refuses some that real clients take."""

import re

from retrylab.wire.limits import MAX_HEAD_BYTES
from retrylab.wire.messages import BodyPiece
from retrylab.wire.response_head import parse_headers
from retrylab.wire.stream import SocketStream

_SIZE = re.compile(rb"[ \t]*+0{0,20}([0-9A-Fa-f]{1,16})(?![0-9A-Za-z])")
# Parsing costs by the line, and one read of tiny chunks must not hold up other connections.
_CHUNKS_AT_ONCE = 256


class BrokenBodyError(Exception):
    """The message says how the body broke, and follows "the request" or "the response"."""


class ChunkDecoder:
    def __init__(self, socket: SocketStream) -> None:
        self._socket = socket
        self._received = bytearray()
        self._left = 0  # of the chunk that is being read
        self._after_data = False  # the next line only closes a chunk
        self._trailers: bytearray | None = None  # set once the last chunk has come
        self._broken = False

    def poll(self) -> BodyPiece | None:
        """What has come, if anything. Raises BrokenBodyError once the good chunks are taken."""
        received, parts = self._received, list[bytearray]()
        while len(parts) < _CHUNKS_AT_ONCE and not self._broken:
            if self._left and received:
                parts.append(received[: self._left])
                del received[: self._left]
                self._left -= len(parts[-1])
            elif not self._left and (end := received.find(b"\n") + 1):
                line = bytes(received[:end])
                del received[:end]
                if self._trailers is not None and not line.strip():
                    self._socket.put_back(received)
                    return BodyPiece(b"".join(parts), True, parse_headers(bytes(self._trailers)))
                self._broken = not self._accepts(line)
            elif len(received) > MAX_HEAD_BYTES:
                self._broken = True
            elif parts or not (data := self._socket.take()):
                break
            else:
                received += data
        if self._broken and not parts:
            raise BrokenBodyError("had a chunk that is not valid HTTP")
        return BodyPiece(b"".join(parts)) if parts else None

    def _accepts(self, line: bytes) -> bool:
        if self._trailers is not None:
            self._trailers += line
            return len(self._trailers) <= MAX_HEAD_BYTES
        if self._after_data:
            self._after_data = False
            return not line.strip(b"\r\n")
        if size := _SIZE.match(line):
            self._left, self._after_data = int(size[1], 16), True
            self._trailers = None if self._left else bytearray()
        return size is not None
