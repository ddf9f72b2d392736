"""A listening socket that outlives any error in accepting one connection.

On Windows, asyncio's own server stops for good if a client resets just as it is accepted.
"""

import asyncio
import errno
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from retrylab.formats.errors import InputError
from retrylab.network.failures import is_out_of_sockets
from retrylab.network.timing import PACKET_BYTES

_BACKLOG = 2048
_RETRY_AFTER_S = 0.05
_CAUSES = {
    errno.EADDRINUSE: "port {port} is already in use; choose another, or stop what is using it",
    errno.EACCES: "Windows has reserved port {port}, or another program holds it; choose another"
    if sys.platform == "win32"
    else "this user may not listen on port {port}; choose one above 1023",
    errno.EADDRNOTAVAIL: "{host} is not one of this machine's addresses",
}


class Listener:
    def __init__(self, host: str, port: int) -> None:
        """Raises InputError."""
        self._host = host
        try:
            self._socket = _bound_socket(host, port)
            self._socket.listen(_BACKLOG)
        except OSError as error:
            cause = _CAUSES.get(error.errno or 0, "{host} port {port} could not be opened")
            raise InputError(cause.format(host=host, port=port), "listen") from None
        self.port: int = self._socket.getsockname()[1]
        self._refusing = False
        self._listening = True
        self._task: asyncio.Task[None] | None = None
        self._accepting: asyncio.Task[None] | None = None
        self._changed = asyncio.Event()

    def start(
        self, accept: Callable[[socket.socket, str], None], out_of_sockets: Callable[[], None]
    ) -> None:
        """`accept` gets each connection, and its peer's address."""
        self._follow_refusing()
        self._task = asyncio.create_task(self._run(accept, out_of_sockets))

    def refuse(self, refusing: bool) -> None:
        """Closes the port, or opens it again, within a few turns of the loop."""
        if refusing != self._refusing:
            self._refusing = refusing
            self._changed.set()
            if self._accepting:
                self._accepting.cancel()

    async def close(self) -> None:
        if tasks := [task for task in (self._task, self._accepting) if task]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        self._socket.close()

    async def _run(
        self, accept: Callable[[socket.socket, str], None], out_of_sockets: Callable[[], None]
    ) -> None:
        while True:
            self._changed.clear()
            self._follow_refusing()
            if self._listening:
                self._accepting = asyncio.create_task(self._accept_all(accept, out_of_sockets))
                await asyncio.wait([self._accepting])
                if not self._accepting.cancelled():
                    self._accepting.result()
            elif self._refusing:
                await self._changed.wait()
            else:  # another program has taken the port meanwhile
                await asyncio.sleep(_RETRY_AFTER_S)

    def _follow_refusing(self) -> None:
        if self._listening != self._refusing:
            return
        self._socket.close()
        self._listening = False
        # A bound socket keeps the port ours, but macOS would let connections to it time out.
        if not (self._refusing and sys.platform == "darwin"):
            with suppress(OSError):
                self._socket = _bound_socket(self._host, self.port)
                if not self._refusing:
                    self._socket.listen(_BACKLOG)
                    self._listening = True

    async def _accept_all(
        self, accept: Callable[[socket.socket, str], None], out_of_sockets: Callable[[], None]
    ) -> None:
        loop = asyncio.get_running_loop()
        while True:
            try:
                sock, peer = await loop.sock_accept(self._socket)
            except OSError as error:
                if is_out_of_sockets(error):
                    out_of_sockets()
                await asyncio.sleep(_RETRY_AFTER_S if is_out_of_sockets(error) else 0)
            else:
                accept(sock, peer[0])


def _bound_socket(host: str, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        sock.setblocking(False)
        if sys.platform != "win32":  # there, it would let two programs share the port
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if ":" in host:
            both = host == "::" and socket.has_dualstack_ipv6()
            sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, not both)
        if sys.platform == "linux":
            # Linux sizes a client's send buffer by its segments. With loopback's 64 KiB, it would
            # take megabytes from an app at once, however slowly they were read.
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, PACKET_BYTES)
        sock.bind((host, port))
    except OSError:
        sock.close()
        raise
    return sock
