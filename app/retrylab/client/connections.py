"""The transport under RetryTransport, unless the user gives one."""

import ssl
from pathlib import Path

import anyio
import httpx

from retrylab.request.model import Proxy, Tls
from retrylab.request.proxies import ProxyChoice
from retrylab.request.tls import ssl_context_for

MAX_IDLE = 100
Origin = tuple[str, bytes]


class Connections(httpx.AsyncBaseTransport):
    """Gives each running request a pool of one, and returns responses that are read in full.

    A shared httpx pool scans all its connections for each queued request, and loses a place
    for good when a task is cancelled at the wrong moment. A pool of one is simply thrown away.
    """

    def __init__(self, verify: ssl.SSLContext | bool, proxy: str | None) -> None:
        is_context = isinstance(verify, ssl.SSLContext)
        self._context = verify if is_context else ssl_context_for(Tls(verify=bool(verify)), Path())
        self._proxy_for = ProxyChoice(Proxy(kind="named", url=proxy) if proxy else Proxy())
        self._idle: list[tuple[Origin, httpx.AsyncHTTPTransport]] = []

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        origin = (request.url.scheme, request.url.netloc)
        pool = self._take_idle(origin) or httpx.AsyncHTTPTransport(
            self._context, proxy=self._proxy_for(request.url)
        )
        try:
            response = await read_whole(await pool.handle_async_request(request))
        except BaseException:
            await _close(pool)
            raise
        self._idle.append((origin, pool))
        if len(self._idle) > MAX_IDLE:
            await _close(self._idle.pop(0)[1])
        return response

    async def drop_idle(self, url: httpx.URL) -> None:
        """After a change of network, the old connections can stay open and carry nothing."""
        while pool := self._take_idle((url.scheme, url.netloc)):
            await _close(pool)

    async def aclose(self) -> None:
        while self._idle:
            await _close(self._idle.pop()[1])

    def _take_idle(self, origin: Origin) -> httpx.AsyncHTTPTransport | None:
        for index in reversed(range(len(self._idle))):
            if self._idle[index][0] == origin:
                return self._idle.pop(index)[1]
        return None


async def read_whole(response: httpx.Response) -> httpx.Response:
    """A copy whose body is in memory, still encoded and unread, as httpx's client expects it."""
    assert isinstance(response.stream, httpx.AsyncByteStream)
    try:
        body = b"".join([chunk async for chunk in response.stream])
    finally:
        await _close(response)
    return httpx.Response(
        response.status_code,
        headers=response.headers,
        stream=httpx.ByteStream(body),
        extensions=response.extensions,
    )


async def _close(resource: httpx.AsyncHTTPTransport | httpx.Response) -> None:
    with anyio.CancelScope(shield=True):
        await resource.aclose()
