"""Where a command's request goes: its proxy, another address, and its redirects."""

import ipaddress
import re
from typing import Any

from retrylab.formats.errors import InputError, quoted
from retrylab.importers.curl.options import Options
from retrylab.importers.curl.words import FieldText, Notes
from retrylab.request.connect_to import ConnectTo
from retrylab.request.model import Proxy, Redirects
from retrylab.request.urls import percent_encoded, split_url

MAX_ADDRESS_RULES = 100

_SOCKS = ("socks4", "socks4a", "socks5", "socks5-hostname")
_RESOLVE = re.compile(r"\+?(\*|\[[^\]]++\]|[^:]++):([0-9]++):([^,]++).*")
_CONNECT_TO = re.compile(r"((?:\[[^\]]*+\]|[^:]*+):([0-9]*+)):(\[[^\]]*+\]|[^:]*+):([0-9]*+)")


def redirects_of(options: Options, method: str, *, has_body: bool) -> Redirects:
    rules: dict[str, Any] = {
        "resend_on": tuple(code for code in (301, 302, 303) if options.is_on(f"post{code}")),
        "trusted": options.is_on("location-trusted"),
        # Naming a cookie file, even an empty one, is what turns curl's cookies on.
        "cookies": options.last("cookie-jar") is not None
        or any("=" not in cookie for cookie in options.values("cookie")),
        "referer": (options.last("referer") or "").endswith(";auto"),
    }
    # With --follow, curl changes the method as a browser does, even after -X.
    keeps_method = options.last("request") and not options.is_on("follow")
    if keeps_method and (has_body or method not in ("GET", "HEAD")):
        rules["method"] = "keep"
    if options.last("upload-file"):
        rules["resend_on"] = (301, 302) if "method" in rules else ()
    if (limit := options.last("max-redirs")) is not None:
        if not re.fullmatch(r"-1|[0-9]{1,9}", limit):
            raise InputError(f"needs a whole number after --max-redirs (got {quoted(limit)})")
        rules["limit"] = 100 if limit == "-1" else min(int(limit), 100)
    return Redirects(**rules)


def connect_to_of(options: Options, url: str, text: FieldText, notes: Notes) -> tuple[str, ...]:
    """curl applies --resolve to the host that --connect-to chose."""
    if len(options.each("resolve", "connect-to")) > MAX_ADDRESS_RULES:
        raise InputError(f"has over {MAX_ADDRESS_RULES} --connect-to and --resolve options")
    resolves = [_from_resolve(text(rule)) for rule in options.values("resolve") if rule[:1] != "-"]
    resolves.sort(key=lambda rule: rule.startswith(":"))
    typed = list(map(text, options.values("connect-to")))
    try:
        ConnectTo(rule for rule in typed + resolves if "{{" not in rule)
    except InputError as error:
        raise InputError(f"has a --connect-to or --resolve that {error}") from None
    rules = [_resolved(rule, resolves, url) for rule in typed] + resolves
    if rules and any(address for _, address in options.each("proxy", *_SOCKS)):
        raise InputError("names both a proxy and --connect-to or --resolve; remove one of them")
    for rule in rules:
        notes.insist(f"The connection goes to another address than the URL's: {quoted(rule, 200)}.")
    return tuple(rules)


def _from_resolve(rule: str) -> str:
    if not (match := _RESOLVE.fullmatch(rule)):
        raise InputError(f"needs HOST:PORT:ADDRESS after --resolve (got {quoted(rule)})")
    host, port, address = match.groups()
    address = f"[{address}]" if ":" in address and not address.startswith("[") else address
    return f"{host.removeprefix('*')}:{port}:{address}:{port}"


def _resolved(rule: str, resolves: list[str], url: str) -> str:
    if not (match := _CONNECT_TO.fullmatch(rule)) or "{{" in "".join((rule, *resolves)):
        return rule
    own_host, own_port = _address_in(url)
    host, port = match[3].strip("[]") or own_host, int(match[4] or match[2] or own_port)
    if address := ConnectTo(resolves)(host, port):
        host = f"[{address[0]}]" if ":" in address[0] else address[0]
        return f"{match[1]}:{host}:{match[4]}"
    return rule


def _address_in(url: str) -> tuple[str, int]:
    typed = split_url(url)
    [(host, port), *_] = re.findall(r"(.*?)(?::([0-9]{1,5}))?$", typed.host[:300].lower())
    return host.strip("[]"), int(port or (443 if typed.scheme.lower() == "https://" else 80))


def proxy_of(options: Options, url: str, text: FieldText, notes: Notes) -> Proxy:
    named = options.each("proxy", *_SOCKS)
    if _is_exempt(url, options.last("noproxy") or "") or (named and not named[-1][1]):
        return Proxy(kind="none")
    if not named:
        if options.last("proxy-user"):
            notes.add("--proxy-user is ignored, since the command names no proxy.")
        return Proxy()
    option, address = named[-1]
    typed = split_url(text(address))
    scheme = typed.scheme or ("http://" if option == "proxy" else f"{option[:6]}://")
    has_port = re.search(r":\d+$|\}\}$", typed.host[-10:])
    host = typed.host if has_port else f"{typed.host}:1080"
    notes.insist(f"The request goes through the proxy {quoted(scheme + host, 200)}.")
    login = text(options.last("proxy-user") or "")
    login = re.sub(r"[^\w:{}]", lambda match: percent_encoded(match[0]), login)
    return Proxy(kind="named", url=scheme + (f"{login}@" if login else typed.userinfo) + host)


def _is_exempt(url: str, no_proxy: str) -> bool:
    host = _address_in(url)[0]
    entries = (entry.strip().strip(".").lower() for entry in no_proxy.split(","))
    return no_proxy == "*" or any(
        entry and (f".{host}".endswith(f".{entry}") or _is_in_range(host, entry))
        for entry in entries
    )


def _is_in_range(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False
