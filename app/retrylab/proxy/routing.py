"""Where a request goes, and the few changes that the proxy must make to it on the way."""

import re
from typing import Literal, NamedTuple

from retrylab.proxy.access import is_this_machine
from retrylab.proxy.hosts import Origin, WatchedHosts, address_of
from retrylab.proxy.settings import LOOPBACK, ProxySettings, Upstream
from retrylab.wire.messages import BadRequestError, Header, RequestHead
from retrylab.wire.response_head import ResponseHead

_ABSOLUTE = re.compile(rb"(?is)(?:(https?):)?//(?:[^/?#]*@)?([^/?#]*)(.*)")
_FOR_THE_PROXY = (b"proxy-connection", b"proxy-authorization")
_EMULATORS_HOST = "10.0.2.2"  # the Android emulator's name for this machine's loopback

OwnService = Literal["control", "setup"]


class Destination(NamedTuple):
    origin: Origin
    head: RequestHead  # as the server gets it
    watched: bool  # it is recorded, and faults of the server apply to it
    base_url: bytes = b""  # in reverse mode, the proxy's URL as the app knows it

    @property
    def url(self) -> str:
        target = self.head.target.decode(errors="replace")
        return self.origin.url + ("" if target == "*" else target)


class Router:
    def __init__(self, settings: ProxySettings) -> None:
        self.hosts = WatchedHosts(settings.hosts)
        self.upstream: Upstream | None = None
        self.port = self.control_port = 0
        self._listen_address = address_of(settings.host)
        self._records_all_plain = not settings.hosts

    @property
    def watches_everything(self) -> bool:
        return self.upstream is not None or self._records_all_plain

    def route(
        self, head: RequestHead, tunnel: Origin | None, *, secure: bool
    ) -> Destination | OwnService:
        """`tunnel` is where the CONNECT went, if the request came inside one."""
        if tunnel:
            return Destination(tunnel, _without_h2c(head), True)
        named, target = _split_target(head.target)
        if named and self.is_control(named):
            return "control"
        head = _without_h2c(head)
        if self.upstream:
            return _to_upstream(self.upstream, head, target, secure=secure)
        if named is None or self.is_proxy(named):
            return "setup"
        headers = [header for header in head.headers if header[0].lower() not in _FOR_THE_PROXY]
        if not head.header(b"host"):
            headers.insert(0, (b"Host", named.authority.encode()))
        watched = named.host in self.hosts or (self._records_all_plain and named.scheme == "http")
        return Destination(named, head._replace(target=target, headers=headers), watched)

    def is_control(self, origin: Origin) -> bool:
        return origin.port == self.control_port and origin.host in (LOOPBACK, "localhost")

    def is_proxy(self, origin: Origin) -> bool:
        """As far as can be told with no look-up. The dialer catches other names for it."""
        host = LOOPBACK if origin.host in ("localhost", _EMULATORS_HOST) else origin.host
        return self.is_own_address(host, origin.port)

    def is_own_address(self, host: str, port: int) -> bool:
        address, own = address_of(host), self._listen_address
        if port != self.port or address is None or own is None:
            return False
        if own.is_unspecified:
            return is_this_machine(address)
        also_on_loopback = not own.is_loopback and str(address) == LOOPBACK
        return address == own or address.is_unspecified or also_on_loopback

    def opens_to_others(self, origin: Origin) -> bool:
        """Whether the user named this server, so that other machines may reach it anywhere."""
        named = self.upstream is not None or self.hosts.names(origin.host)
        return named and origin.port != self.control_port

    def pointed_back(self, response: ResponseHead, destination: Destination) -> ResponseHead:
        """With each Location that names the upstream changed to name the proxy."""
        if self.upstream is None or not any(n.lower() == b"location" for n, _ in response.headers):
            return response
        upstream, base_url = self.upstream, destination.base_url
        headers = [
            (name, _location(value, upstream, base_url) if name.lower() == b"location" else value)
            for name, value in response.headers
        ]
        return response._replace(headers=headers)


def path_of(target: bytes) -> str:
    return _split_target(target)[1].partition(b"?")[0].decode(errors="replace")


def _split_target(target: bytes) -> tuple[Origin | None, bytes]:
    if target.startswith(b"/") or target == b"*":
        return None, target
    match = _ABSOLUTE.fullmatch(target)
    origin = match and Origin.parse(match[1].decode(), match[2].decode("latin-1"))
    if not (match and origin):
        raise BadRequestError("its target was not an HTTP URL")
    return origin, match[3] if match[3].startswith(b"/") else b"/" + match[3]


def _to_upstream(
    upstream: Upstream, head: RequestHead, target: bytes, *, secure: bool
) -> Destination:
    authority, own = upstream.origin.authority.encode(), head.header(b"host")
    headers: list[Header] = [
        (name, authority if name.lower() == b"host" else value) for name, value in head.headers
    ]
    if not own:
        headers.insert(0, (b"Host", authority))
    target = target if target == b"*" else upstream.path + target
    base_url = own and (b"https://" if secure else b"http://") + own
    sent = RequestHead(head.method, target, headers, head.version, head.body_bytes)
    return Destination(upstream.origin, sent, True, base_url)


def _location(location: bytes, upstream: Upstream, base_url: bytes) -> bytes:
    """One outside the upstream's path has no address through the proxy, and stays as it is."""
    if match := _ABSOLUTE.fullmatch(location):
        scheme = match[1].decode() if match[1] else upstream.origin.scheme
        if Origin.parse(scheme, match[2].decode("latin-1")) != upstream.origin:
            return location
        path = match[3]
    elif location.startswith(b"/"):
        base_url, path = b"", location
    else:
        return location
    rest = path.removeprefix(upstream.path)
    if not path.startswith(upstream.path) or rest[:1] not in (b"", b"/", b"?", b"#"):
        return location
    return base_url + (rest if rest.startswith(b"/") or (base_url and not rest) else b"/" + rest)


def _without_h2c(head: RequestHead) -> RequestHead:
    """A connection that switched to HTTP/2 this way could no longer be read, so it stays 1.1."""
    if head.header(b"upgrade").lower() != b"h2c":
        return head
    offer = (b"upgrade", b"http2-settings", b"connection")
    return head._replace(headers=[each for each in head.headers if each[0].lower() not in offer])
