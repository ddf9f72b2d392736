"""The API calls in a HAR file, which a browser's developer tools or a proxy saved."""

import re
from collections import Counter

from retrylab.formats.errors import InputError
from retrylab.importers.collection import Collection, ImportedCall, RecordedAnswer, check_count
from retrylab.importers.har_bodies import HarBody
from retrylab.importers.source import Fields, fields_of, rows_of, text_of
from retrylab.masking import ANY_MASK, Masker, is_credential
from retrylab.masking.learning import distinctive_credentials, from_base64
from retrylab.masking.random_values import random_values
from retrylab.request.model import Pair, Request
from retrylab.request.urls import split_url
from retrylab.request.variables import as_literal

# These belong to one connection, or are worked out again for each request.
_CONNECTION_HEADERS = frozenset(
    {"host", "content-length", "connection", "keep-alive", "proxy-connection", "te", "expect"}
    | {"transfer-encoding", "upgrade", "http2-settings", "proxy-authorization"}
)
_ASSET_TYPE = re.compile(
    r"(?:image|font|audio|video)/|text/css|\w+/(?:x-)?(?:javascript|ecmascript|font)"
    r"|application/(?:wasm|manifest\+json|vnd\.ms-fontobject)"
)
_ASSET_PATH = re.compile(
    r"\.(?:m?js|css|map|png|jpe?g|gif|svg|ico|webp|avif|bmp|woff2?|[ot]tf|eot|mp[34]|webm|wasm"
    r"|webmanifest)$"
)
_SEARCHED_LENGTH = 200_000
_ASSETS = "for pages, scripts, styles, images, fonts or media"


def is_har(data: object) -> bool:
    return isinstance(fields_of(fields_of(data).get("log")).get("entries"), list)


def read_har(data: Fields, name: str) -> Collection:
    entries = rows_of(data["log"]["entries"])
    reasons = list(map(_why_left_out, entries))
    kept = [entry for entry, reason in zip(entries, reasons, strict=True) if not reason]
    check_count(len(kept))
    if entries and not kept:
        raise InputError("holds no API call, only pages and their assets")
    collection = Collection(name)
    cookies_set: set[str] = set()
    tool = text_of(fields_of(data["log"].get("creator")).get("name"))
    for entry in kept:
        collection.calls.append(_call(entry, cookies_set, tool))
        cookies_set.update(_cookies_set_by(fields_of(entry.get("response"))))
    collection.recorded_secrets = [secret for entry in kept for secret in _secrets_recorded(entry)]
    collection.left_out = [
        f"{count:,} {'request' if count == 1 else 'requests'} {reason} "
        f"{'is' if count == 1 else 'are'} left out."
        for reason, count in Counter(filter(None, reasons)).items()
    ]
    return collection


def _why_left_out(entry: Fields) -> str:
    request, response = fields_of(entry.get("request")), fields_of(entry.get("response"))
    method, url = text_of(request.get("method")).upper(), text_of(request.get("url")).lower()
    headers = {name.lower(): value.lower() for name, value in _headers_of(request)}
    kind = text_of(entry.get("_resourceType")).lower()
    if not url.startswith(("http://", "https://")) or "websocket" in (kind, headers.get("upgrade")):
        return "for WebSockets or addresses that are not HTTP"
    if method == "CONNECT" or (method == "OPTIONS" and "access-control-request-method" in headers):
        return "for tunnels or CORS preflights"
    if kind in ("ping", "preflight", "cspviolationreport", "csp_report"):
        return "that the browser made by itself"
    if method not in ("GET", "HEAD", ""):
        return ""
    content_type = text_of(fields_of(response.get("content")).get("mimeType")).lower()
    path = split_url(url).rest.partition("?")[0]
    if kind in ("xhr", "fetch") or headers.get("sec-fetch-dest") == "empty":
        is_asset = bool(_ASSET_PATH.search(path)) and "json" not in content_type
    elif kind in ("", "other", "document") and re.search(r"[/+]json", content_type):
        is_asset = path.endswith((".map", "manifest.json", ".webmanifest"))
    else:
        is_typed = kind not in ("", "other") or content_type.startswith("text/html")
        is_asset = is_typed or bool(_ASSET_TYPE.match(content_type) or _ASSET_PATH.search(path))
    return _ASSETS if is_asset else ""


def _headers_of(message: Fields) -> list[tuple[str, str]]:
    rows = rows_of(message.get("headers"))
    return [(text_of(row.get("name")), text_of(row.get("value"))) for row in rows]


def _answer_of(entry: Fields) -> RecordedAnswer:
    response = fields_of(entry.get("response"))
    content = fields_of(response.get("content"))
    text = text_of(content.get("text"))[:_SEARCHED_LENGTH]
    if content.get("encoding") == "base64":
        text = (from_base64(text) or b"").decode(errors="replace")
    return RecordedAnswer(_headers_of(response), text)


def _secrets_recorded(entry: Fields) -> list[str]:
    """A random-looking part of a path may be a webhook's token."""
    path = split_url(text_of(entry["request"].get("url"))).rest.partition("?")[0]
    cookies = (each.partition("=") for each in _cookies_set_by(fields_of(entry.get("response"))))
    return [
        *(path[each.start : each.end] for each in random_values(path)),
        *(value for name, _, value in cookies if is_credential(name)),
        *distinctive_credentials(_answer_of(entry).text),
    ]


def _cookies_set_by(response: Fields) -> list[str]:
    values = (value for name, value in _headers_of(response) if name.lower() == "set-cookie")
    return [line.partition(";")[0].strip() for value in values for line in value.splitlines()]


def _call(entry: Fields, cookies_set: set[str], tool: str) -> ImportedCall:
    request = fields_of(entry.get("request"))
    method = text_of(request.get("method")).upper() or "GET"
    url = text_of(request.get("url")).partition("#")[0]
    path = ANY_MASK.sub("…", Masker().url(split_url(url).rest).partition("?")[0])
    call = ImportedCall(f"{method} {path or '/'}", answer=_answer_of(entry))
    sent = HarBody(request, {name.lower(): value for name, value in _headers_of(request)}, tool)
    replaced = set(map(str.lower, sent.headers))
    headers = _kept_headers(request, cookies_set, call.left_out)
    headers = [header for header in headers if header[0].lower() not in replaced]
    headers += [(name, value) for name, value in sent.headers.items() if value is not None]
    rows = tuple(Pair(name, as_literal(value)) for name, value in headers)
    call.request = Request(method=method, url=as_literal(url), headers=rows, body=sent.body)
    call.left_out += sent.left_out
    return call


def _kept_headers(
    request: Fields, cookies_set: set[str], left_out: list[str]
) -> list[tuple[str, str]]:
    headers: list[tuple[str, str]] = []
    cookies: list[str] = []
    for name, value in _headers_of(request):
        if name.lower() == "cookie":  # HTTP/2 sends each cookie as a header of its own
            cookies += filter(None, map(str.strip, value.split(";")))
        elif name and not name.startswith(":") and name.lower() not in _CONNECTION_HEADERS:
            headers.append((name, value))
    own = [cookie for cookie in cookies if cookie not in cookies_set]
    if len(own) < len(cookies):
        left_out.append("Cookies that an earlier answer set are left to the flow's cookie jar.")
    return [*headers, ("Cookie", "; ".join(own))] if own else headers
