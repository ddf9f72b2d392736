"""A listening socket that outlives any error in accepting one connection.

On Windows, asyncio's own server stops for good if a client resets just as it is accepted.
"""

import asyncio
import errno
import socket
import sys
from collections.abc import Callable

from retrylab.formats.errors import InputError
from retrylab.network.failures import is_out_of_sockets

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
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        both = host == "::" and socket.has_dualstack_ipv6()
        try:
            self._socket = socket.create_server(
                (host, port), family=family, backlog=_BACKLOG, dualstack_ipv6=both
            )
        except OSError as error:
            cause = _CAUSES.get(error.errno or 0, "{host} port {port} could not be opened")
            raise InputError(cause.format(host=host, port=port), "listen") from None
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        self._task: asyncio.Task[None] | None = None

    def start(
        self, accept: Callable[[socket.socket, str], None], out_of_sockets: Callable[[], None]
    ) -> None:
        """`accept` gets each connection, and its peer's address."""
        self._task = asyncio.create_task(self._run(accept, out_of_sockets))

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        self._socket.close()

    async def _run(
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
