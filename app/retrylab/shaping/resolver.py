"""DNS look-ups that cannot hold up the process's exit, as those of asyncio's executor do."""

import asyncio
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress

from aiohappyeyeballs import AddrInfoType

Addresses = list[AddrInfoType]


class Resolver:
    """Attempts that ask for one host at once share a look-up. Nothing is cached."""

    def __init__(self) -> None:
        self._pending: dict[tuple[str, int], Future[Addresses]] = {}

    async def resolve(self, host: str, port: int) -> Addresses:
        for family in (socket.AF_INET, socket.AF_INET6):
            with suppress(OSError):
                socket.inet_pton(family, host)
                return [(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (host, port))]
        lookup = self._pending.get((host, port))
        if lookup is None or lookup.done():
            lookup = self._pending[host, port] = Future()
            lookup.set_running_or_notify_cancel()  # so that one attempt's cancel spares the rest
            threading.Thread(target=_look_up, args=(host, port, lookup), daemon=True).start()
        return await asyncio.wrap_future(lookup)


def _look_up(host: str, port: int, lookup: Future[Addresses]) -> None:
    try:
        # asyncio turns Nagle's delay off only if the protocol is named, and Windows leaves it 0.
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
        lookup.set_result(list(found))
    except (OSError, UnicodeError) as error:
        lookup.set_exception(error)
