"""DNS look-ups that cannot hold up the process's exit, as those of asyncio's executor do."""

import asyncio
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress

from aiohappyeyeballs import AddrInfoType

from retrylab.request.urls import is_loopback

Addresses = list[AddrInfoType]


class Resolver:
    """Attempts that ask for one host at once share a look-up. Nothing is cached."""

    def __init__(self) -> None:
        self._pending: dict[tuple[str, int], Future[Addresses]] = {}

    async def resolve(self, host: str, port: int) -> Addresses:
        # As in curl and browsers, these names are this machine, whatever DNS says (RFC 6761).
        if host.lower().endswith((".localhost", "localhost.")) and is_loopback(host):
            return [*_literal("127.0.0.1", port), *_literal("::1", port)]
        if addresses := _literal(host, port):
            return addresses
        lookup = self._pending.get((host, port))
        if lookup is None or lookup.done():
            lookup = self._pending[host, port] = Future()
            lookup.set_running_or_notify_cancel()  # so that one attempt's cancel spares the rest
            threading.Thread(target=_look_up, args=(host, port, lookup), daemon=True).start()
        return await asyncio.wrap_future(lookup)


def _literal(host: str, port: int) -> Addresses:
    """Empty unless `host` is an IP address. Windows knows IPv6 only by its four-part form."""
    for family, address in (socket.AF_INET, (host, port)), (socket.AF_INET6, (host, port, 0, 0)):
        with suppress(OSError):
            socket.inet_pton(family, host)
            return [(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", address)]
    return []


def _look_up(host: str, port: int, lookup: Future[Addresses]) -> None:
    try:
        # asyncio turns Nagle's delay off only if the protocol is named, and Windows leaves it 0.
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
        lookup.set_result(list(found))
    except (OSError, UnicodeError) as error:
        lookup.set_exception(error)
