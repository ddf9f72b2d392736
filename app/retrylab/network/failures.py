"""How an attempt can fail, and the one table that names a failure for every Python driver."""

import errno
import socket
import ssl
from collections.abc import Iterator
from typing import NamedTuple

from retrylab.policy.model import ErrorKind


class NetworkFailure(NamedTuple):
    error: ErrorKind
    cause: str


# An exception, and its name before and after the connection was ready to carry the request. The
# first row that fits counts. A peer that hangs up during the TLS handshake has refused nothing
# about TLS and has seen no request, so that is `connect`, like any other broken connection.
_BROKEN: tuple[ErrorKind, ErrorKind] = ("connect", "reset")
_ERROR_KINDS: list[tuple[type[BaseException], tuple[ErrorKind, ErrorKind]]] = [
    (socket.gaierror, ("dns", "dns")),
    (TimeoutError, ("timeout", "timeout")),
    (ssl.SSLEOFError, _BROKEN),
    (ssl.SSLZeroReturnError, _BROKEN),
    (ssl.SSLSyscallError, _BROKEN),
    (ssl.SSLWantReadError, _BROKEN),
    (ssl.SSLError, ("tls", "tls")),
]
_OUT_OF_SOCKETS = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, 10024, 10055)  # and Winsock's


def error_kind(error: BaseException, *, connected: bool) -> ErrorKind:
    """`connected` is whether the connection, with its tunnel and its TLS, had been set up."""
    for cause in _chain(error):
        for exception, kinds in _ERROR_KINDS:
            if isinstance(cause, exception):
                return kinds[connected]
    return _BROKEN[connected]


def is_out_of_sockets(error: Exception) -> bool:
    """Whether this computer, and not the network, kept a socket from being opened."""
    return isinstance(error, OSError) and error.errno in _OUT_OF_SOCKETS


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        # httpcore re-raises "from None", but keeps the original as its argument.
        wrapped = (item for item in error.args if isinstance(item, BaseException))
        error = error.__cause__ or next(wrapped, None)
