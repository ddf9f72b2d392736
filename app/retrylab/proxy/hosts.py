"""Servers, and the patterns that choose which of them the proxy reads."""

import ipaddress
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, Self

from retrylab.formats.errors import InputError, quoted

_PORTS = {"http": 80, "https": 443}
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]{1,254}))(?::([0-9]{0,5}))?")
_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_ABSOLUTE = re.compile(rb"(?is)(?:(https?):)?//(?:[^/?#]*@)?([^/?#]*)(.*)")
_LOCAL_ENDINGS = (".localhost", ".local", ".internal")

IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address


class Origin(NamedTuple):
    scheme: str
    host: str  # in lower case, and with no brackets
    port: int

    @classmethod
    @lru_cache(maxsize=1024)
    def parse(cls, scheme: str, authority: str) -> Self | None:
        """None unless these are the scheme and the `host[:port]` of an HTTP URL."""
        scheme, match = scheme.lower(), _AUTHORITY.fullmatch(authority.lower())
        if not match or scheme not in _PORTS:
            return None
        port = int(match[3]) if match[3] else _PORTS[scheme]
        return cls(scheme, match[1] or match[2], port) if 0 < port < 65536 else None

    @property
    def host_and_port(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        return _authority(self)

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}"


@lru_cache(maxsize=1024)
def _authority(origin: Origin) -> str:
    return origin.host_and_port.removesuffix(f":{_PORTS[origin.scheme]}")


@lru_cache(maxsize=1024)
def address_of(text: str) -> IpAddress | None:
    """None for a name. An IPv4 address that is written as IPv6 comes back as IPv4."""
    try:
        address = ipaddress.ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def split_absolute(url: bytes, default_scheme: str = "") -> tuple[Origin | None, bytes]:
    """The server that an HTTP URL names, and the rest of it. Other text is left whole."""
    if match := _ABSOLUTE.fullmatch(url):
        scheme = match[1].decode() if match[1] else default_scheme
        if origin := Origin.parse(scheme, match[2].decode("latin-1")):
            return origin, match[3]
    return None, url


def is_local_name(host: str) -> bool:
    """Whether no public DNS server decides where it leads, so that no web page can rebind it."""
    name = host.removesuffix(".")
    return bool(address_of(name)) or "." not in host or name.endswith(_LOCAL_ENDINGS)


def parse_host_pattern(typed: str) -> str:
    """Gives `api.example.com`, `*.example.com`, `*` or an address. Raises InputError."""
    pattern = typed.strip().lower().removesuffix(".")
    if pattern == "*":
        return pattern
    if address := address_of(pattern.strip("[]")):
        return str(address)
    name = pattern.removeprefix("*.")
    with suppress(UnicodeError):
        if _NAME.fullmatch(encoded := name.encode("idna").decode()):
            return pattern.removesuffix(name) + encoded
    raise InputError(
        "must be a host's name with no scheme, port or path, such as api.example.com, "
        f"*.example.com or * (got {quoted(typed)})"
    )


class WatchedHosts:
    """`*.example.com` stands for every name below example.com, but not for that name itself."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        self.patterns = list(patterns)

    def __contains__(self, host: str) -> bool:
        name = host.removesuffix(".")
        return self.names(host) or any(
            pattern[0] == "*" and name.endswith(pattern[1:]) for pattern in self.patterns
        )

    def names(self, host: str) -> bool:
        """Whether a pattern with no wildcard is this host."""
        return str(address_of(host) or host.removesuffix(".")) in self.patterns
