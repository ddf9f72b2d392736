"""Where a request's connection goes: straight to its host, or through a proxy."""

import ssl
from typing import NamedTuple

import httpx

from retrylab.request.prepare import Prepared
from retrylab.request.urls import address_of
from retrylab.wire.handshakes import proxy_login
from retrylab.wire.messages import Header
from retrylab.wire.server_sides import ViaProxy


class Route(NamedTuple):
    """Attempts with the same route can share connections."""

    host: str
    port: int
    tls: ssl.SSLContext | None
    proxy: tuple[str, int] | None
    proxy_login: tuple[Header, ...]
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
            tuple(proxy_login(proxy)) if proxy else (),
            connect_to,
            prepared.stored.http2 and url.scheme == "https",
        )

    @property
    def first_hop(self) -> tuple[str, int]:
        return self.connect_to or self.proxy or (self.host, self.port)

    @property
    def via_proxy(self) -> ViaProxy | None:
        if self.tls or not self.proxy:
            return None
        url = httpx.URL(scheme="http", host=self.host, port=self.port)
        return ViaProxy(b"http://" + url.netloc, list(self.proxy_login))
