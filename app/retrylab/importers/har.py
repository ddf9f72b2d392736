"""The API calls in a HAR file, which a browser's developer tools or a proxy saved."""

import re
from collections import Counter
from urllib.parse import parse_qsl, unquote_plus, urlencode

from retrylab.formats.errors import InputError
from retrylab.importers.bodies import body_of_text
from retrylab.importers.collection import Collection, ImportedCall, check_count
from retrylab.importers.source import Fields, fields_of, rows_of, text_of
from retrylab.masking import Masker, is_credential
from retrylab.masking.learning import MAX_FIELD_SECRETS, distinctive_credentials
from retrylab.request.bodies import FORM_TYPE
from retrylab.request.model import Body, Pair, Part, Request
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
_SEARCHED_LENGTH = 16_000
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
    for entry in kept:
        collection.calls.append(_call(fields_of(entry.get("request")), cookies_set))
        cookies_set.update(_cookies_set_by(fields_of(entry.get("response"))))
    collection.answered_secrets = [
        secret for entry in kept[:MAX_FIELD_SECRETS] for secret in _secrets_answered(entry)
    ]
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


def _secrets_answered(entry: Fields) -> list[str]:
    response = fields_of(entry.get("response"))
    cookies = (cookie.partition("=") for cookie in _cookies_set_by(response))
    text = text_of(fields_of(response.get("content")).get("text"))[:_SEARCHED_LENGTH]
    named = [value for name, _, value in cookies if is_credential(name)]
    return [*named, *distinctive_credentials(text)]


def _cookies_set_by(response: Fields) -> list[str]:
    values = (value for name, value in _headers_of(response) if name.lower() == "set-cookie")
    return [line.partition(";")[0].strip() for value in values for line in value.splitlines()]


def _call(request: Fields, cookies_set: set[str]) -> ImportedCall:
    method = text_of(request.get("method")).upper() or "GET"
    url = text_of(request.get("url")).partition("#")[0]
    path = Masker().url(split_url(url).rest).partition("?")[0]
    call = ImportedCall(f"{method} {path or '/'}")
    posted = fields_of(request.get("postData"))
    headers = _kept_headers(request, cookies_set, call.left_out)
    typed = next((value for name, value in headers if name.lower() == "content-type"), None)
    content_type = text_of(posted.get("mimeType")) if typed is None else typed
    body = _body(posted, content_type, call.left_out)
    if body.kind == "multipart":
        headers = [header for header in headers if header[0].lower() != "content-type"]
    elif body.kind != "none" and typed is None:
        headers.append(("Content-Type", content_type))
    elif body.kind == "none" and text_of(request.get("bodySize")) not in ("", "0", "-1"):
        call.left_out.append("Its body is left out, because the HAR file does not hold it.")
    rows = tuple(Pair(name, as_literal(value)) for name, value in headers)
    call.request = Request(method=method, url=as_literal(url), headers=rows, body=body)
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


def _body(posted: Fields, content_type: str, left_out: list[str]) -> Body:
    text, params = text_of(posted.get("text")), rows_of(posted.get("params"))
    is_multipart = content_type.lower().startswith("multipart/")
    if text and "base64" in (posted.get("encoding"), posted.get("_encoding")):
        return Body(kind="base64", text=text)
    if params and is_multipart and (not text or any(row.get("fileName") for row in params)):
        return Body(kind="multipart", parts=tuple(_part(row, left_out) for row in params))
    if params and not text:
        fields = [(text_of(row.get("name")), text_of(row.get("value"))) for row in params]
        return _form([(unquote_plus(name), unquote_plus(value)) for name, value in fields])
    if content_type.startswith(FORM_TYPE) and text.isascii():
        fields = parse_qsl(text, keep_blank_values=True)
        if fields and urlencode(fields) == text:
            return _form(fields)
    return body_of_text(as_literal(text), content_type) if text else Body()


def _form(fields: list[tuple[str, str]]) -> Body:
    parts = (Part(name=as_literal(name), value=as_literal(value)) for name, value in fields)
    return Body(kind="form", parts=tuple(parts))


def _part(row: Fields, left_out: list[str]) -> Part:
    filename, value = text_of(row.get("fileName")), text_of(row.get("value"))
    if filename and value in ("", "(binary)"):
        value = ""
        left_out.append("An uploaded file is sent empty, because the HAR file does not hold it.")
    return Part(
        name=as_literal(text_of(row.get("name"))),
        value=as_literal(value),
        filename=filename or None,
        content_type=text_of(row.get("contentType")),
    )
