"""What a device needs to open connections, and the idle ones that it may use again."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from typing import TYPE_CHECKING

from retrylab.network.conditions.definition import ConnectionEffect
from retrylab.shaping.resolver import Resolver

if TYPE_CHECKING:  # they import httpx, which the first window must not wait for
    from retrylab.live.connection import Connection
    from retrylab.live.route import Route


class ConnectionPool:
    def __init__(self) -> None:
        self.resolver = Resolver()
        self._idle: defaultdict[Route, list[Connection]] = defaultdict(list)
        self._turn = asyncio.Lock()

    async def turn_to_send(self) -> None:
        """One request per turn of the loop, so that in a burst each answer is read as it comes.

        Otherwise it would lie unread, and its attempt seem slow, until all the others were sent.
        """
        await self._turn.acquire()
        asyncio.get_running_loop().call_soon(self._turn.release)

    def take_idle(self, route: Route) -> Connection | None:
        idle = self._idle[route]
        while idle:
            if (newest := idle.pop()).reusable:
                return newest
            newest.close()
        return None

    def keep_idle(self, connection: Connection) -> None:
        self._idle[connection.route].append(connection)

    def drop_idle(self) -> None:
        self.hit_idle(ConnectionEffect("drop"))

    def hit_idle(self, effect: ConnectionEffect) -> None:
        if effect.idle == "keep":
            return
        for connections in self._idle.values():
            for connection in connections:
                if effect.idle == "drop":
                    connection.close()
                else:
                    connection.hung = connection.reusable
        if effect.idle == "drop":
            self._idle.clear()
