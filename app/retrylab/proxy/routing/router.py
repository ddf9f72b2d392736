"""Where a request goes, and the few changes that the proxy must make to it on the way."""

from typing import Literal, NamedTuple

from retrylab.proxy.hosts import Origin, WatchedHosts, address_of, is_local_name, split_absolute
from retrylab.proxy.routing.access import is_this_machine
from retrylab.proxy.routing.reverse import ReverseRoute
from retrylab.proxy.settings import LOOPBACK, ProxySettings, Upstream
from retrylab.wire.messages import BadRequestError, RequestHead
from retrylab.wire.response_head import ResponseHead

_FOR_THE_PROXY = (b"proxy-connection", b"proxy-authorization")
_EMULATORS_HOST = "10.0.2.2"  # the Android emulator's name for this machine's loopback
_LOOPBACK_NAMES = (LOOPBACK, "localhost", _EMULATORS_HOST)

OwnService = Literal["control", "setup", "misdirected"]


class Destination(NamedTuple):
    origin: Origin
    head: RequestHead  # as the server gets it
    watched: bool  # it is recorded, and faults of the server apply to it
    reverse: ReverseRoute | None = None

    @property
    def url(self) -> str:
        target = self.head.target.decode(errors="replace")
        return self.origin.url + ("" if target == "*" else target)

    def answer_for_app(self, head: ResponseHead) -> ResponseHead:
        return self.reverse.answer_for_app(head) if self.reverse else head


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
            return self._to_upstream(self.upstream, head, target, secure=secure)
        if named is None or self.is_proxy(named):
            return "setup"
        headers = [header for header in head.headers if header[0].lower() not in _FOR_THE_PROXY]
        if not head.header(b"host"):
            headers.insert(0, (b"Host", named.authority.encode()))
        watched = named.host in self.hosts or (self._records_all_plain and named.scheme == "http")
        return Destination(named, head._replace(target=target, headers=headers), watched)

    def is_control(self, origin: Origin) -> bool:
        return origin.port == self.control_port and origin.host in _LOOPBACK_NAMES

    def is_proxy(self, origin: Origin) -> bool:
        """As far as can be told with no look-up. The dialer catches other names for it."""
        host = LOOPBACK if origin.host in _LOOPBACK_NAMES else origin.host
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

    def host_to_dial(self, host: str) -> str:
        return "localhost" if host == _EMULATORS_HOST and not self.upstream else host

    def _to_upstream(
        self, upstream: Upstream, head: RequestHead, target: bytes, *, secure: bool
    ) -> Destination | OwnService:
        own = head.header(b"host")
        if own and not self._serves(upstream, Origin.parse("http", own.decode("latin-1"))):
            return "misdirected"
        base_url = own and (b"https://" if secure else b"http://") + own
        route = ReverseRoute(upstream, base_url, head, self.is_proxy)
        return Destination(upstream.origin, route.request_for_server(target), True, route)

    def _serves(self, upstream: Upstream, asked: Origin | None) -> bool:
        """Any other name may be that of a web page, which has rebound it to this machine."""
        return asked is not None and (
            is_local_name(asked.host)
            or asked.host.removesuffix(".") == upstream.origin.host.removesuffix(".")
            or asked.host in self.hosts
        )


def path_of(target: bytes) -> str:
    return _split_target(target)[1].partition(b"?")[0].decode(errors="replace")


def _split_target(target: bytes) -> tuple[Origin | None, bytes]:
    if target.startswith(b"/") or target == b"*":
        return None, target
    origin, rest = split_absolute(target)
    if origin is None:
        raise BadRequestError("its target was not an HTTP URL")
    return origin, rest if rest.startswith(b"/") else b"/" + rest


def _without_h2c(head: RequestHead) -> RequestHead:
    """A connection that switched to HTTP/2 this way could no longer be read, so it stays 1.1."""
    if head.header(b"upgrade").lower() != b"h2c":
        return head
    offer = (b"upgrade", b"http2-settings", b"connection")
    return head._replace(headers=[each for each in head.headers if each[0].lower() not in offer])
