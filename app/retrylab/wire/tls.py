"""TLS in memory, so that the proxy decides when each byte moves and how a connection ends."""

import ssl
from contextlib import suppress
from functools import cache
from weakref import WeakKeyDictionary

_RECORD_BYTES = 16 * 1024
_ASKED_NAMES: WeakKeyDictionary[object, str | None] = WeakKeyDictionary()


def remember_asked_name(tls: object, name: str | None, _context: object) -> None:
    _ASKED_NAMES[tls] = name


def name_in_hello(hello: bytes) -> str | None:
    """The name that a client asks for, which may be empty. None if more bytes are needed."""
    session = TlsSession(_context_with_no_certificate())
    try:
        session.shake_hands(hello)
    except ssl.SSLError:
        return session.asked_name or ""
    return None


@cache
def _context_with_no_certificate() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = remember_asked_name
    return context


class TlsSession:
    """With no `server_name`, this is the server's side."""

    def __init__(self, context: ssl.SSLContext, server_name: str | None = None) -> None:
        self.peer_closed = False
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(
            self._incoming, self._outgoing, server_name is None, server_name
        )

    @property
    def speaks_http2(self) -> bool:
        return self.tls.selected_alpn_protocol() == "h2"

    @property
    def asked_name(self) -> str | None:
        """The name in a client's hello, if the context calls `remember_asked_name`."""
        return _ASKED_NAMES.get(self.tls)

    @property
    def has_output(self) -> bool:
        return self._outgoing.pending > 0

    def output(self) -> bytes:
        return self._outgoing.read()

    def shake_hands(self, received: bytes) -> bool:
        """Returns whether the handshake is complete. Raises ssl.SSLError."""
        self._incoming.write(received)
        try:
            self.tls.do_handshake()
        except ssl.SSLWantReadError:
            return False
        return True

    def decrypt(self, received: bytes) -> bytes:
        self._incoming.write(received)
        parts = []
        try:
            while self._incoming.pending or self.tls.pending():
                if not (part := self.tls.read(_RECORD_BYTES)):
                    self.peer_closed = True
                    break
                parts.append(part)
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLZeroReturnError:
            self.peer_closed = True
        return b"".join(parts)

    def encrypt(self, data: bytes) -> bytes:
        self.tls.write(data)
        return self.output()

    def close_notify(self) -> bytes:
        with suppress(ssl.SSLError):  # it asks for the peer's own, which nobody waits for
            self.tls.unwrap()
        return self.output()
