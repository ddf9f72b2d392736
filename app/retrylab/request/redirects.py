"""The request that follows a redirect, as browsers and curl make it."""

from urllib.parse import quote

import httpx

from retrylab.masking import is_credential_parameter
from retrylab.request.bodies import FORM_TYPE
from retrylab.request.model import Redirects

_STATUSES = (301, 302, 303, 307, 308)
_ASCII = bytes(range(128))
_BODY_HEADERS = ("content-length", "content-type", "content-encoding", "transfer-encoding")


def next_request(
    request: httpx.Request, response: httpx.Response, rules: Redirects
) -> httpx.Request | None:
    """None if this is no redirect. Raises httpx.InvalidURL if it cannot be followed."""
    locations = (value for name, value in response.headers.raw if name.lower() == b"location")
    if not (response.status_code in _STATUSES and (location := next(locations, b""))):
        return None
    # Bytes beyond ASCII go back as they came, whatever their charset.
    url = _target(request.url, quote(location, safe=_ASCII))
    method, keeps_body = _method_after(request.method, response.status_code, rules)
    leaves = (url.scheme, url.netloc) != (request.url.scheme, request.url.netloc)
    headers = request.headers.copy()
    for name in list(headers):
        # curl keeps a Content-Type that was typed, and drops the one that it chose itself.
        is_typed = rules.method == "keep" and name == "content-type" and not _is_form(headers[name])
        left_behind = name in _BODY_HEADERS and not (keeps_body or is_typed)
        if left_behind or (leaves and not rules.trusted and is_credential_parameter(name)):
            del headers[name]
    if leaves:
        headers["Host"] = url.netloc.decode()
    if rules.referer:
        headers["Referer"] = str(request.url)
    stream = httpx.ByteStream(request.content if keeps_body else b"")
    following = httpx.Request(method, url, headers=headers, stream=stream)
    following.read()
    return following


def _method_after(method: str, status: int, rules: Redirects) -> tuple[str, bool]:
    """The next request's method, and whether it has the body."""
    if status > 303 or status in rules.resend_on or method == "HEAD":
        return method, True
    if rules.method == "keep":
        return method, False
    if rules.method == "get" or status == 303 or method == "POST":
        return "GET", False
    return method, True


def _is_form(content_type: str) -> bool:
    return content_type.startswith((FORM_TYPE, "multipart/form-data"))


def _target(base: httpx.URL, location: str) -> httpx.URL:
    try:
        url = base.join(location).copy_with(userinfo=b"", fragment=None)
        usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 65536
    except ValueError:
        usable = False
    if not usable:
        raise httpx.InvalidURL("it is not an HTTP address")
    return url
