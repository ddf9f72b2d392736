"""Which proxy, if any, a URL is reached through."""

import ipaddress
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx

from retrylab.formats.errors import InputError, quoted
from retrylab.request.model import Proxy
from retrylab.request.urls import is_loopback, parse_url, split_url


class ProxyChoice:
    """Reads the system's settings once, and remembers the answer for each origin."""

    def __init__(self, setting: Proxy) -> None:
        self._named = _parse_proxy(setting.url) if setting.kind == "named" else None
        self._system = _system_proxies() if setting.kind == "system" else {}
        self._by_origin: dict[tuple[str, bytes], httpx.Proxy | None] = {}

    def __call__(self, url: httpx.URL) -> httpx.Proxy | None:
        if self._named or not self._system:
            return self._named
        origin = (url.scheme, url.netloc)
        if origin not in self._by_origin:
            self._by_origin[origin] = self._from_system(url)
        return self._by_origin[origin]

    def _from_system(self, url: httpx.URL) -> httpx.Proxy | None:
        address = self._system.get(url.scheme) or self._system.get("all")
        if not address or is_loopback(url.host) or self._is_exempt(url):
            return None
        try:
            return _parse_proxy(address)
        except InputError as error:
            cause = f"the system's proxy {error}; name another proxy, or choose none"
            raise InputError(cause, "proxy") from None

    def _is_exempt(self, url: httpx.URL) -> bool:
        # urllib does not read address ranges, which curl and most companies use in NO_PROXY.
        for entry in self._system.get("no", "").split(","):
            with suppress(ValueError):
                if ipaddress.ip_address(url.host) in ipaddress.ip_network(entry.strip(), False):
                    return True
        host = url.netloc.decode()
        if urllib.request.proxy_bypass_environment(host, self._system):  # type: ignore[attr-defined]
            return True
        bypass = _of_the_platform("proxy_bypass")
        return bool(bypass and not _environment_names_a_proxy() and bypass(host))


def _system_proxies() -> dict[str, str]:
    """urllib passes over the system's settings if any *_proxy variable is set, even NO_PROXY."""
    from_environment = urllib.request.getproxies_environment()
    from_settings = _of_the_platform("getproxies")
    if from_settings is None or _environment_names_a_proxy():
        return from_environment
    return from_environment | dict(from_settings())


def _environment_names_a_proxy() -> bool:
    return not urllib.request.getproxies_environment().keys().isdisjoint(("http", "https", "all"))


def _of_the_platform(name: str) -> Callable[..., Any] | None:
    """urllib's function for Windows' registry or macOS's settings. Linux has none."""
    names = (f"{name}_registry", f"{name}_macosx_sysconf")
    return next(filter(None, (getattr(urllib.request, each, None) for each in names)), None)


def _parse_proxy(address: str) -> httpx.Proxy:
    address = address.strip()
    if not address:
        raise InputError("needs an address, such as http://proxy.example.com:8080")
    scheme = split_url(address).scheme.lower()
    if scheme not in ("", "http://"):
        raise InputError(f"must be an http:// proxy (got {quoted(scheme)})")
    return httpx.Proxy(parse_url(address if scheme else f"http://{address}"))
