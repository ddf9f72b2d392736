"""What a device needs to open connections, and the open ones that it may use again."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING

from retrylab.network.conditions.definition import ConnectionEffect
from retrylab.wire.resolver import Resolver

if TYPE_CHECKING:  # they import httpx, which the first window must not wait for
    from retrylab.live.connection import Connection
    from retrylab.live.route import Route
    from retrylab.wire.messages import UpstreamError

_CONNECTS_PER_TURN = 24
_TIME_TO_CLOSE_S = 0.005


class ConnectionPool:
    def __init__(self) -> None:
        self.resolver = Resolver()
        # While one attempt opens a connection that may turn out to be HTTP/2, others wait for it.
        self.opening: dict[Route, asyncio.Future[UpstreamError | None]] = {}
        self.http1_only: set[Route] = set()
        self._idle: defaultdict[Route, list[Connection]] = defaultdict(list)
        self._shared: dict[Route, Connection] = {}
        self._keep_alive: set[Route] = set()  # have answered twice on one connection
        self._turn = asyncio.Lock()
        self._connect_turns = asyncio.Semaphore(_CONNECTS_PER_TURN)
        self.waiting_to_send = 0

    async def turn_to_send(self) -> None:
        """One request per turn of the loop, so that in a burst each answer is read as it comes.

        Otherwise it would lie unread, and its attempt seem slow, until all the others were sent.
        """
        self.waiting_to_send += 1
        try:
            await self._turn.acquire()
        finally:
            self.waiting_to_send -= 1
        asyncio.get_running_loop().call_soon(self._turn.release)

    async def turn_to_connect(self) -> None:
        """A few per turn of the loop, so that the sandbox can accept them as they come.

        macOS queues only 128 connections for a server, and the rest try again after a second.
        """
        await self._connect_turns.acquire()
        asyncio.get_running_loop().call_soon(self._connect_turns.release)

    def take_idle(self, route: Route, *, needs_socket: bool = False) -> Connection | None:
        idle = self._idle[route]
        while idle:
            if (newest := idle.pop()).reusable and (newest.stream or not needs_socket):
                return newest
            newest.close()
        return None

    async def survives_its_answer(self, connection: Connection) -> bool:
        """Some servers close after each answer without saying so, and the close comes just later.

        A request that was sent in that moment would fail, though the network is sound.
        """
        if connection.stream and connection.route not in self._keep_alive:
            left_s = connection.idle_since_s + _TIME_TO_CLOSE_S - asyncio.get_running_loop().time()
            if left_s > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(left_s):
                        await connection.stream.wait_for_input()
        return connection.reusable

    def shared(self, route: Route) -> Connection | None:
        """The HTTP/2 connection that this route's attempts share."""
        connection = self._shared.get(route)
        if connection and not connection.reusable:
            self.retire(connection)
            return None
        return connection

    def share(self, connection: Connection) -> None:
        if earlier := self._shared.get(connection.route):
            self.retire(earlier)
        self._shared[connection.route] = connection

    def retire(self, connection: Connection) -> None:
        """An HTTP/2 connection gets no more requests, and closes when its last one ends."""
        if connection.http2 and self._shared.get(connection.route) is connection:
            del self._shared[connection.route]
            connection.http2.announce_change()
            if not connection.users:
                connection.close()

    def give_back(self, connection: Connection, *, completed: bool) -> None:
        if connection.http2:
            connection.users -= 1
            connection.http2.announce_change()
            if not connection.users and self._shared.get(connection.route) is not connection:
                connection.close()
        elif completed and connection.reusable:
            connection.answers += connection.stream is not None
            connection.idle_since_s = asyncio.get_running_loop().time()
            if connection.answers > 1:
                self._keep_alive.add(connection.route)
            self._idle[connection.route].append(connection)
        else:
            connection.close()

    def drop_idle(self) -> None:
        self.hit_idle(ConnectionEffect("drop"))

    def hit_idle(self, effect: ConnectionEffect) -> None:
        if effect.idle == "keep":
            return
        for connection in list(self._shared.values()):
            if effect.idle == "hang":
                connection.hung = connection.reusable
                continue
            self.retire(connection)
            if effect.connected not in (None, "hang"):
                connection.close()  # at once, so that not even a cancelled stream is announced
        for connections in self._idle.values():
            for connection in connections:
                if effect.idle == "drop":
                    connection.close()
                else:
                    connection.hung = connection.reusable
        if effect.idle == "drop":
            self._idle.clear()
