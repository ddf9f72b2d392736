"""Starting and stopping the sandbox, on the caller's event loop."""

import asyncio
import logging
import socket
from functools import partial
from typing import Self

from aiohttp import web
from aiohttp.typedefs import Handler

from retrylab.sandbox import faults
from retrylab.sandbox.login import Login
from retrylab.sandbox.orders import Orders
from retrylab.sandbox.shop import Shop
from retrylab.wire.listener import Listener

# Clients that vanish mid-request are what the sandbox is for, and no news.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


class Sandbox:
    """`async with Sandbox() as sandbox` also starts and stops it."""

    def __init__(self) -> None:
        self.url = ""
        self._runner: web.AppRunner | None = None
        self._listener: Listener | None = None
        self._accepting: set[asyncio.Task[object]] = set()
        self.reset()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def reset(self) -> None:
        """Forgets orders, tokens, failed logins and counts."""
        shop = Shop()
        self._stateful: dict[str, Handler] = {
            "flaky": faults.Flaky().handle,
            "rate-limited": faults.RateLimit().handle,
            "orders": Orders().handle,
            "reviews": Orders("count", "review").handle,
            "login": Login().handle,
            "shop/login": shop.log_in,
            "shop/token": shop.token,
            "shop/orders": shop.orders,
        }

    async def start(self) -> str:
        """Returns the base URL, with no slash at its end."""
        if self._runner is None:
            listener = self._listener = Listener("127.0.0.1", 0)
            self.url = f"http://127.0.0.1:{listener.port}"
            runner = self._runner = web.AppRunner(
                self._application(),
                access_log=None,
                logger=_SILENT,
                handler_cancellation=True,
                auto_decompress=False,
                shutdown_timeout=0.05,  # to aiohttp, 0 means no limit
            )
            await runner.setup()
            listener.start(partial(self._accept, runner), lambda: None)
        return self.url

    async def stop(self) -> None:
        """Drops every connection, without waiting for answers."""
        runner, self._runner = self._runner, None
        if runner is None or self._listener is None:
            return
        await self._listener.close()
        await asyncio.gather(*self._accepting, return_exceptions=True)
        for connection in runner.server.connections if runner.server else ():
            if connection.transport:
                connection.transport.abort()
        await runner.cleanup()

    def _accept(self, runner: web.AppRunner, sock: socket.socket, _peer: str) -> None:
        task = asyncio.create_task(_serve(runner, sock))
        self._accepting.add(task)
        task.add_done_callback(self._accepting.discard)

    def _application(self) -> web.Application:
        application = web.Application()
        for path, handler in {
            "/": faults.index,
            "/{name:catalog}{slash:/?}": faults.catalog,
            "/{name:slow}{slash:/?}": faults.slow,
            "/{name:echo}{rest:(?:/.*)?}": faults.echo,
            "/status/{code}{slash:/?}": faults.any_status,
            "/{name:" + "|".join(self._stateful) + "}{slash:/?}": self._with_state,
            "/{rest:.*}": faults.not_found,
        }.items():
            application.router.add_route("*", path, handler)
        return application

    async def _with_state(self, request: web.Request) -> web.StreamResponse:
        return await self._stateful[request.match_info["name"]](request)


async def _serve(runner: web.AppRunner, sock: socket.socket) -> None:
    assert runner.server
    try:
        await asyncio.get_running_loop().connect_accepted_socket(runner.server, sock)
    except OSError:  # the client has already gone
        sock.close()
