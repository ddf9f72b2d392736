"""What the user chooses before the proxy starts."""

import ipaddress
import re
import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from retrylab.formats.errors import InputError, Problem, quoted
from retrylab.protocols.rules import NO_RULES, Rules
from retrylab.proxy.hosts import Origin, address_of, parse_host_pattern
from retrylab.request.model import Tls
from retrylab.request.sandbox_routes import PLACEHOLDER_URL, VARIABLE
from retrylab.request.urls import parse_url, split_url

LOOPBACK = "127.0.0.1"
EVERY_ADDRESS = "0.0.0.0"
_LISTEN = re.compile(r"(?:(?:\[([^\]]+)\]|([^:]*)):)?([0-9]{1,5})")
_SANDBOX = re.compile(r"\A\s*\{\{\s*" + VARIABLE + r"\s*\}\}")

IpRange = ipaddress.IPv4Network | ipaddress.IPv6Network


class Upstream(NamedTuple):
    """The one server behind a reverse proxy."""

    origin: Origin
    path: bytes  # goes in front of each target, and has no slash at its end

    @classmethod
    def parse(cls, typed: str, sandbox_url: str = PLACEHOLDER_URL) -> Self:
        text = _SANDBOX.sub(sandbox_url, typed)
        if "{{" in text:
            raise InputError("can start with {{sandbox}}, but takes no other variable")
        url = parse_url(text)
        if split_url(text.strip()).userinfo:
            raise InputError("cannot hold a user name or password; the app must send its own")
        if url.query or url.fragment:
            raise InputError("must be a base URL, with no query or fragment")
        origin = Origin.parse(url.scheme, url.netloc.decode())
        if origin is None:
            raise InputError(f"{quoted(url.host)} is not a valid host name or address")
        return cls(origin, url.raw_path.rstrip(b"/?"))


@dataclass(frozen=True)
class ProxySettings:
    """Build one with `parse`, which checks it."""

    host: str = LOOPBACK
    port: int = 0  # 0 takes a free one
    upstream: str = ""  # as typed. With none, it is a forward proxy
    hosts: tuple[str, ...] = ()
    allowed: tuple[IpRange, ...] = ()
    ask: bool = False  # an address that is not allowed waits for `ProxyServer.admit`
    ca_file: str = ""
    insecure: bool = False
    rules: Rules = NO_RULES

    @classmethod
    def parse(
        cls,
        listen: str | None = None,
        upstream: str | None = None,
        hosts: Iterable[str] = (),
        allow: Iterable[str] = (),
        *,
        ask: bool = False,
        ca_file: str = "",
        insecure: bool = False,
        rules: Rules = NO_RULES,
    ) -> Self:
        """Raises InputError. Its field is `listen`, `upstream`, `host`, `allow` or `cacert`."""
        with _field("listen"):
            host, port = (LOOPBACK, 0) if listen is None else _parse_listen(listen)
        with _field("upstream"):
            if upstream is not None:
                Upstream.parse(upstream)
        with _field("host"):
            patterns = tuple(map(parse_host_pattern, hosts))
        with _field("allow"):
            allowed = tuple(map(_parse_range, allow))
        settings = cls(host, port, upstream or "", patterns, allowed, ask, ca_file, insecure, rules)
        if settings.open_to_others and not (allowed or ask):
            cause = f"other machines can reach {host}, so name those that may connect with --allow"
            raise InputError(f"{cause}, such as --allow 192.168.1.23", "listen")
        if ca_file:
            with _field("cacert"):
                settings.server_tls(http2=False)
        return settings

    @property
    def mode(self) -> str:
        return "reverse" if self.upstream else "forward"

    @property
    def uses_sandbox(self) -> bool:
        return bool(_SANDBOX.match(self.upstream))

    @property
    def open_to_others(self) -> bool:
        return not ipaddress.ip_address(self.host).is_loopback

    @property
    def options(self) -> list[str]:
        """The command-line options that give these settings, apart from the rules."""
        listen = Origin("http", self.host, self.port).host_and_port
        pairs = [
            ("--upstream", self.upstream),
            ("--listen", listen if self.port or self.host != LOOPBACK else ""),
            *(("--host", host) for host in self.hosts),
            *(("--allow", str(each)) for each in self.allowed),
            ("--cacert", self.ca_file),
        ]
        return [word for pair in pairs if pair[1] for word in pair] + ["-k"] * self.insecure

    def server_tls(self, *, http2: bool) -> ssl.SSLContext:
        from retrylab.request.tls import ssl_context_for

        tls = Tls(verify=not self.insecure, ca_file=self.ca_file)
        return ssl_context_for(tls, Path(), http2=http2)


@contextmanager
def _field(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError.of([Problem(name, cause) for _, cause in error.problems]) from None


def _parse_listen(typed: str) -> tuple[str, int]:
    match = _LISTEN.fullmatch(typed.strip())
    if not match or int(match[3]) > 65535:
        raise InputError(
            "must be a port up to 65535, or an address and a port, such as 8080, "
            f"0.0.0.0:8080 or [::1]:8080 (got {quoted(typed)})"
        )
    host = (match[1] or match[2] or "localhost").strip().lower()
    if not (address := address_of(LOOPBACK if host == "localhost" else host)):
        raise InputError(f"needs one of this machine's addresses, not a name (got {quoted(host)})")
    return str(address), int(match[3])


def _parse_range(typed: str) -> IpRange:
    try:
        return ipaddress.ip_network(str(address_of(typed.strip()) or typed.strip()), strict=False)
    except ValueError:
        cause = "must be an address or a range, such as 192.168.1.23 or 192.168.1.0/24"
        raise InputError(f"{cause} (got {quoted(typed)})") from None
