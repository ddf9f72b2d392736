"""The request that follows a redirect, as browsers and curl make it."""

import httpx

from retrylab.request.credentials import is_credential_parameter

MAX_REDIRECTS = 20
_BODY_HEADERS = ("content-length", "content-type", "content-encoding", "transfer-encoding")


def next_request(request: httpx.Request, response: httpx.Response) -> httpx.Request | None:
    """None if this is no redirect. Raises httpx.InvalidURL if it cannot be followed."""
    if not response.has_redirect_location:
        return None
    url = _target(request.url, response.headers["location"])
    method, status = request.method, response.status_code
    becomes_get = (status == 303 and method != "HEAD") or (status < 303 and method == "POST")
    leaves = (url.scheme, url.netloc) != (request.url.scheme, request.url.netloc)
    headers = request.headers.copy()
    for name in list(headers):
        if (becomes_get and name in _BODY_HEADERS) or (leaves and is_credential_parameter(name)):
            del headers[name]
    if leaves:
        headers["Host"] = url.netloc.decode()
    stream = httpx.ByteStream(b"" if becomes_get else request.content)
    following = httpx.Request("GET" if becomes_get else method, url, headers=headers, stream=stream)
    following.read()
    return following


def _target(base: httpx.URL, location: str) -> httpx.URL:
    try:
        url = base.join(location).copy_with(userinfo=b"", fragment=None)
        usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 65536
    except ValueError:
        usable = False
    if not usable:
        raise httpx.InvalidURL("it is not an HTTP address")
    return url
