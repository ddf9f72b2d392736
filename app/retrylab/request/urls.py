"""URLs as people type them."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, unquote

from retrylab.formats.errors import InputError, quoted
from retrylab.request.model import Pair

if TYPE_CHECKING:
    import httpx

LONGEST_URL = 65_000

_SCHEME = re.compile(r"\s*+(?:([A-Za-z][A-Za-z0-9+.-]*+):)?//")
_AUTHORITY = re.compile(r"[^/?#]*")
_MISTYPED_SCHEME = re.compile(r"https?(?::(?![0-9]+(?:[/?#]|$))|;?//)", re.IGNORECASE)
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:\[\]]*)(?::(.*))?", re.DOTALL)
_HOST_NAME = re.compile(rb"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
_LOCAL_SUFFIXES = (".local", ".lan", ".internal", ".test", ".home", ".home.arpa", ".localdomain")


class TypedUrl(NamedTuple):
    """Joined, the four are the text that was split."""

    scheme: str
    userinfo: str
    """With its closing @."""
    host: str
    rest: str


def split_url(url: str) -> TypedUrl:
    scheme = match[0] if (match := _SCHEME.match(url)) else ""
    authority = _AUTHORITY.findall(url, len(scheme))[0] if url else ""
    user, at, host = authority.rpartition("@")
    return TypedUrl(scheme, user + at, host, url[len(scheme) + len(authority) :])


def split_query(url: str) -> tuple[Pair, ...]:
    """The query's rows, exactly as typed: nothing is decoded."""
    query = url.partition("#")[0].partition("?")[2]
    items = (item.partition("=") for item in query.split("&") if query)
    return tuple(Pair(name, value) for name, _, value in items)


def join_query(url: str, rows: Iterable[Pair]) -> str:
    """`url` with the enabled rows as its query. Rows that did not change keep their spelling."""
    rows = tuple(rows)
    if rows == split_query(url):
        return url
    address, hash_sign, fragment = url.partition("#")
    base, _, query = address.partition("?")
    bare_names = {item for item in query.split("&") if "=" not in item}
    items = [
        row.name
        if not row.value and row.name in bare_names
        else f"{_escaped(row.name, '&#=')}={_escaped(row.value, '&#')}"
        for row in rows
        if row.in_use
    ]
    return base + ("?" if items else "") + "&".join(items) + hash_sign + fragment


def add_to_query(url: str, items: str) -> str:
    address, hash_sign, fragment = url.partition("#")
    joint = "?" if "?" not in address else "" if address.endswith(("?", "&")) else "&"
    return address + joint + items + hash_sign + fragment


def percent_encoded(text: str) -> str:
    return quote(text, safe="", errors="replace")


def user_and_password(userinfo: str) -> tuple[str, str]:
    user, _, password = userinfo.removesuffix("@").partition(":")
    return unquote(user), unquote(password)


def is_loopback(host: str) -> bool:
    """Whether `host` is this machine, judged without a DNS look-up."""
    name = host.strip("[]").removesuffix(".").lower()
    if address := _address(name):
        return address.is_loopback or address.is_unspecified
    return name == "localhost" or name.endswith(".localhost")


def address_of(url: httpx.URL) -> tuple[str, int]:
    return url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)


def usual_scheme(host: str) -> str:
    """Plain HTTP where a development server is likely, and HTTPS on the internet."""
    name, _, port = host.lower().rpartition(":") if re.search(r":\d*$", host) else (host, "", "")
    name = name.lower().strip("[]").removesuffix(".")
    if port in ("443", "8443"):
        return "https"
    address = _address(name)
    local = not address.is_global if address else "." not in name or name.endswith(_LOCAL_SUFFIXES)
    return "http" if local or port == "80" or is_loopback(name) else "https"


def parse_url(text: str) -> httpx.URL:
    """Messages quote no more than the scheme and host, since the rest may hold a secret."""
    import httpx  # slow to import, and the window's first frame needs only the rest of this file

    text = text.strip()
    _check_characters(text)
    typed = split_url(text)
    if not typed.scheme and _MISTYPED_SCHEME.match(text):
        raise InputError("has a mistyped scheme; start it with http:// or https://")
    scheme = typed.scheme.removesuffix("//").removesuffix(":").lower()
    host = "localhost" + typed.host if re.fullmatch(r":\d+", typed.host) else typed.host
    if scheme not in ("", "http", "https"):
        raise InputError(f"must start with http:// or https:// (got {quoted(scheme + '://')})")
    name = _checked_host_name(host)
    try:
        url = httpx.URL(f"{scheme or usual_scheme(host)}://{typed.userinfo}{host}{typed.rest}")
        valid = bool(url.host) and (name.startswith("[") or _HOST_NAME.fullmatch(url.raw_host))
    except (httpx.InvalidURL, UnicodeError):
        valid = False
    if not valid or len(url.raw_host) > 254:
        raise InputError(f"{quoted(name)} is not a valid host name or address")
    if len(str(url)) > LONGEST_URL:
        raise InputError(f"is longer than the limit of {LONGEST_URL:,} characters once encoded")
    return url


def _check_characters(text: str) -> None:
    if not text:
        raise InputError("is empty; type an address such as https://api.example.com/orders")
    if len(text) > LONGEST_URL:
        raise InputError(f"is longer than the limit of {LONGEST_URL:,} characters")
    if control := re.search(r"[\x00-\x1f\x7f]", text):
        raise InputError(f"has a line break or control character at position {control.end()}")


def _checked_host_name(host: str) -> str:
    match = _HOST_AND_PORT.fullmatch(host)
    if not match or (match[2] and ":" in match[2] and _address(host)):
        raise InputError("needs square brackets around an IPv6 address, such as [::1]:8080")
    name, port = match.groups()
    if not name:
        raise InputError("has no host name")
    if port and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise InputError(
            "must have a port from 1 to 65535 after the colon; "
            "in a password, write / ? and # as %2F, %3F and %23"
        )
    return name


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _escaped(text: str, reserved: str) -> str:
    return text.translate({ord(character): quote(character) for character in reserved})
