"""A cookie jar that follows RFC 6265.

The standard library's jar follows Netscape's older rules: it sends a host's own cookies to its
subdomains, and refuses `Domain=localhost`.
"""

import ipaddress
import math
import re
import time
from collections.abc import Iterable
from typing import NamedTuple

MAX_COOKIES = 300
LARGEST_COOKIE = 16 * 1024

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class _Cookie(NamedTuple):
    name: str
    value: str
    domain: str
    host_only: bool
    path: str
    secure: bool
    expires_at_s: float


class CookieJar:
    """Header values are bytes read as Latin-1, so that they go back exactly as they came."""

    def __init__(self) -> None:
        self._cookies: dict[tuple[str, str, str], _Cookie] = {}

    def __len__(self) -> int:
        return len(self._cookies)

    def store(self, host: str, path: str, set_cookie_lines: Iterable[str]) -> None:
        """`host` and `path` are those of the request that the lines answer."""
        for line in set_cookie_lines:
            if cookie := _parse(line, host.lower(), path):
                key = cookie.name, cookie.domain, cookie.path
                self._cookies[key] = cookie
                if cookie.expires_at_s <= time.time():
                    del self._cookies[key]
                if len(self._cookies) > MAX_COOKIES:
                    del self._cookies[next(iter(self._cookies))]

    def header_for(self, host: str, path: str, *, secure: bool, typed: str = "") -> str:
        """The Cookie header. A cookie that was `typed` into the request overrides the jar's."""
        host, now_s = host.lower(), time.time()
        typed_names = {pair.partition("=")[0].strip() for pair in typed.split(";")}
        fitting = [
            cookie
            for cookie in self._cookies.values()
            if (host == cookie.domain if cookie.host_only else _domain_matches(host, cookie.domain))
            and _path_matches(path, cookie.path)
            and (secure or not cookie.secure)
            and cookie.expires_at_s > now_s
            and cookie.name not in typed_names
        ]
        fitting.sort(key=lambda cookie: -len(cookie.path))
        pairs = [f"{cookie.name}={cookie.value}" for cookie in fitting]
        return "; ".join([*pairs, typed] if typed else pairs)


def _parse(line: str, host: str, request_path: str) -> _Cookie | None:
    pair, *rest = line.split(";")
    name, equals, value = (part.strip(" \t") for part in pair.partition("="))
    if not (name and equals) or len(line) > LARGEST_COOKIE or _CONTROL.search(line):
        return None
    split = (attribute.partition("=") for attribute in rest)
    attributes = {key.strip().lower(): text.strip() for key, _, text in split}
    domain = attributes.get("domain", "").lower().removeprefix(".")
    # With no list of public suffixes, at least a top-level domain is refused.
    if domain and not (_domain_matches(host, domain) and (domain == host or "." in domain)):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = request_path.rpartition("/")[0] or "/"
    secure = "secure" in attributes
    return _Cookie(name, value, domain or host, not domain, path, secure, _expiry_s(attributes))


def _expiry_s(attributes: dict[str, str]) -> float:
    from email.utils import mktime_tz, parsedate_tz

    if re.fullmatch(r"-?[0-9]+", max_age := attributes.get("max-age", "")):
        return time.time() + float(max_age)
    # JavaScript writes a date as `Thu Jan 01 1970 00:00:00 GMT+0000 (UTC)`.
    expires = re.sub(
        r"\A[A-Za-z]++ (?=[A-Za-z]{3} )|(?<=GMT)[+-].*", "", attributes.get("expires", "")
    )
    try:
        return mktime_tz(date) if (date := parsedate_tz(expires)) else math.inf
    except (ValueError, OverflowError):
        return math.inf


def _domain_matches(host: str, domain: str) -> bool:
    if host == domain or not host.endswith(f".{domain}"):
        return host == domain
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return True
    return False


def _path_matches(path: str, cookie_path: str) -> bool:
    return path == cookie_path or path.startswith(cookie_path.removesuffix("/") + "/")
