"""A whole run through the proxy, with nobody at the controls."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from retrylab.formats.storage import save_atomically
from retrylab.proxy.server import ProxyServer
from retrylab.runner.command import proxy_variables

RunCommand = Callable[[Mapping[str, str]], Awaitable[int]]


def write_ready_file(proxy: ProxyServer, path: Path) -> None:
    ready = {"url": proxy.url, "ca": str(proxy.ca_path), "control": proxy.control_url}
    save_atomically(path, (json.dumps(ready) + "\n").encode())


async def serve_until_done(
    proxy: ProxyServer, command: RunCommand | None, limit_ms: float | None
) -> int | None:
    """Closes a started proxy when the command ends, at the limit, or when this is cancelled.

    Returns the command's exit code, or None if it did not end by itself.
    """
    with proxy_variables(proxy) as variables:
        running = asyncio.ensure_future(command(variables) if command else asyncio.Future[int]())
        try:
            await asyncio.wait([running], timeout=None if limit_ms is None else limit_ms / 1000)
            if not running.done():
                return None
            await proxy.settle()
            return running.result()
        finally:
            # The proxy goes first, or the end of the command would look like an app hanging up.
            await proxy.close()
            running.cancel()
            await asyncio.wait([running])
