"""Where a request's connection goes: straight to its host, or through a proxy."""

import ssl
from typing import NamedTuple

import httpx

from retrylab.live.wire import WireRequest
from retrylab.request.masking import basic_token
from retrylab.request.prepare import Prepared
from retrylab.request.urls import address_of


class Route(NamedTuple):
    """Attempts with the same route can share connections."""

    host: str
    port: int
    tls: ssl.SSLContext | None
    proxy: tuple[str, int] | None
    proxy_login: str
    connect_to: tuple[str, int] | None = None
    offers_http2: bool = False

    @classmethod
    def to(cls, url: httpx.URL, prepared: Prepared) -> "Route":
        connect_to = prepared.connect_to(*address_of(url))
        proxy = None if connect_to else prepared.proxy_for(url)
        return cls(
            *address_of(url),
            prepared.ssl_context if url.scheme == "https" else None,
            address_of(proxy.url) if proxy else None,
            basic_token(*proxy.auth) if proxy and proxy.auth else "",
            connect_to,
            prepared.stored.http2 and url.scheme == "https",
        )

    @property
    def first_hop(self) -> tuple[str, int]:
        return self.connect_to or self.proxy or (self.host, self.port)

    def on_wire(self, request: httpx.Request) -> WireRequest:
        headers, target = request.headers.raw, request.url.raw_path
        if self.proxy and not self.tls:
            headers, target = (
                headers + self._proxy_headers,
                b"http://" + request.url.netloc + target,
            )
        return WireRequest(request.method, target, headers, request.content)

    def tunnel_request(self) -> WireRequest:
        host = f"[{self.host}]" if ":" in self.host else self.host
        target = f"{host}:{self.port}".encode()
        return WireRequest("CONNECT", target, [(b"Host", target), *self._proxy_headers])

    @property
    def _proxy_headers(self) -> list[tuple[bytes, bytes]]:
        login = f"Basic {self.proxy_login}".encode()
        return [(b"Proxy-Authorization", login)] if self.proxy_login else []
