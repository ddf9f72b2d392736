"""The headers that a reverse proxy changes, so that an app works as it does without one."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from retrylab.proxy.hosts import Origin, split_absolute
from retrylab.proxy.settings import Upstream
from retrylab.wire.messages import Header, RequestHead
from retrylab.wire.response_head import ResponseHead

_CHANGED_IN_REQUESTS = frozenset([b"host", b"origin", b"referer", b"cookie"])
_ALLOW_ORIGIN = b"access-control-allow-origin"
_CHANGED_IN_ANSWERS = frozenset(
    [b"location", b"content-location", b"link", b"set-cookie", _ALLOW_ORIGIN]
)
_LINK_TARGET = re.compile(rb"(?<=<)[^<>]*+(?=>)")
# Clients refuse a cookie with one of these prefixes unless it is Secure, so it gets another name.
_SECURE_PREFIXES = (b"__secure-", b"__host-", b"__http-")
_RENAMED = b"retrylab"
_NEEDS_SECURE = (b"secure", b"samesite=none", b"partitioned")


class ReverseRoute(NamedTuple):
    """One request's way through a reverse proxy."""

    upstream: Upstream
    base_url: bytes  # the proxy's URL as the app knows it
    request: RequestHead  # as the app sent it
    is_proxy: Callable[[Origin], bool]

    def request_for_server(self, target: bytes) -> RequestHead:
        head, upstream = self.request, self.upstream
        headers = [
            (name, self._for_server(name.lower(), value))
            if name.lower() in _CHANGED_IN_REQUESTS
            else (name, value)
            for name, value in head.headers
        ]
        if not self.base_url:
            headers.insert(0, (b"Host", upstream.origin.authority.encode()))
        target = target if target == b"*" else upstream.path + target
        return RequestHead(head.method, target, headers, head.version, head.body_bytes)

    def answer_for_app(self, head: ResponseHead) -> ResponseHead:
        if _CHANGED_IN_ANSWERS.isdisjoint([name.lower() for name, _ in head.headers]):
            return head
        return head._replace(headers=[new for each in head.headers for new in self._for_app(*each)])

    def links_to_server(self, text: bytes) -> bool:
        """Whether the text holds the server's full address, which leads round the proxy."""
        authority = self.upstream.origin.authority.encode()
        return authority in text and _full_address(authority).search(text) is not None

    def _for_server(self, name: bytes, value: bytes) -> bytes:
        if name == b"host":
            return self.upstream.origin.authority.encode()
        if name == b"cookie":
            return _with_real_names(value)
        named, path = split_absolute(value)
        if not (named and (named == split_absolute(self.base_url)[0] or self.is_proxy(named))):
            return value
        server = self.upstream.origin.url.encode()
        return server if name == b"origin" else server + self.upstream.path + path

    def _for_app(self, name: bytes, value: bytes) -> Iterator[Header]:
        kind = name.lower()
        if kind == b"set-cookie":
            yield from ((name, cookie) for cookie in self._cookies(value))
        elif kind == b"link":
            yield name, _LINK_TARGET.sub(lambda found: self._link(found[0]), value)
        elif kind == _ALLOW_ORIGIN:
            asked = self.request.header(b"origin")
            yield name, asked if asked and value == self._for_server(b"origin", asked) else value
        else:
            yield name, self._link(value) if kind in _CHANGED_IN_ANSWERS else value

    def _link(self, url: bytes) -> bytes:
        """One outside the upstream's path has no address through the proxy, and stays as it is."""
        named, path = split_absolute(url, self.upstream.origin.scheme)
        if named != self.upstream.origin and (url[:1] != b"/" or url[:2] == b"//"):
            return url
        if (rest := _below(self.upstream.path, path)) is None:
            return url
        base_url = self.base_url if named else b""
        return base_url + (rest if rest[:1] == b"/" or (base_url and not rest) else b"/" + rest)

    def _cookies(self, line: bytes) -> list[bytes]:
        pair, *given = line.split(b";")
        attributes = [self._fitted(each) for each in given if _name_of(each) != b"domain"]
        fitted = b";".join([pair, *attributes])
        if self.base_url.startswith(b"https:") or b"secure" not in map(_name_of, attributes):
            return [fitted]
        kept = [each for each in attributes if each.replace(b" ", b"").lower() not in _NEEDS_SECURE]
        renamed = pair.lower().startswith(_SECURE_PREFIXES)
        plain = b";".join([_RENAMED * renamed + pair, *kept])
        # A browser sends this header to loopback, from which most take a Secure cookie too. Only
        # that one keeps its name for scripts, and is sent by a page on another site.
        differs = renamed or len(attributes) - len(kept) > 1
        return [plain, fitted] if differs and self.request.header(b"sec-fetch-site") else [plain]

    def _fitted(self, attribute: bytes) -> bytes:
        name, _, path = attribute.partition(b"=")
        base, path = self.upstream.path, path.strip()
        if not (base and _name_of(name) == b"path" and path.startswith(b"/")):
            return attribute
        if _below(path.rstrip(b"/"), base) is not None:
            return name + b"=/"
        return name + b"=" + (_below(base, path) or path)


def _below(base: bytes, path: bytes) -> bytes | None:
    """What follows `base` in the path, or None if the path is outside it."""
    rest = path.removeprefix(base)
    return rest if path.startswith(base) and rest[:1] in (b"", b"/", b"?", b"#") else None


def _name_of(attribute: bytes) -> bytes:
    return attribute.partition(b"=")[0].strip().lower()


def _with_real_names(cookies: bytes) -> bytes:
    if _RENAMED + b"__" not in cookies:
        return cookies
    pairs = (each.strip() for each in cookies.split(b";"))
    real = (each[len(_RENAMED) :] if each.startswith(_RENAMED + b"__") else each for each in pairs)
    return b"; ".join(dict.fromkeys(real))


@lru_cache(maxsize=4)
def _full_address(authority: bytes) -> re.Pattern[bytes]:
    """JSON may escape each slash."""
    return re.compile(rb"/\\?/" + re.escape(authority) + rb"(?![\w:-]|\.\w)")
