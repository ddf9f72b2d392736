"""Checking a request once, so that each call can send it at little cost."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from uuid import uuid4

import httpx

from retrylab.formats.errors import InputError, Problem
from retrylab.formats.http import parse_method
from retrylab.masking import Masker
from retrylab.masking.learning import secrets_in_text
from retrylab.request.bodies import Encoded, encode_body
from retrylab.request.connect_to import ConnectTo
from retrylab.request.filling import Problems, fill_with
from retrylab.request.headers import Header, auth_header, checked_header, value_of, wire_headers
from retrylab.request.masking import as_recorded, secrets_in
from retrylab.request.model import Auth, Request
from retrylab.request.proxies import ProxyChoice
from retrylab.request.tls import ssl_context_for
from retrylab.request.urls import add_to_query, address_of, is_loopback, parse_url, percent_encoded
from retrylab.request.variables import Drawn, Filler, Variables

SEARCHED_FILE_BYTES = 64 * 1024


@dataclass(frozen=True)
class CallValues:
    """What is made up for one call. It stays the same if the call is prepared again."""

    uuid: str = field(default_factory=lambda: str(uuid4()))
    idempotency_key: str = field(default_factory=lambda: str(uuid4()))
    dynamic: Drawn = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Prepared:
    method: str
    url: httpx.URL
    """Without its login and fragment. It may hold secrets: show `masker.url(str(url))`."""
    is_loopback: bool
    follow_redirects: bool
    ssl_context: ssl.SSLContext | None
    proxy_for: Callable[[httpx.URL], httpx.Proxy | None]
    """Raises InputError if a redirect leads to a system proxy that cannot be used."""
    masker: Masker
    stored: Request
    connect_to: ConnectTo = field(kw_only=True)
    digest: httpx.DigestAuth | None = field(kw_only=True)
    _headers: tuple[tuple[bytes, bytes], ...] = field(kw_only=True)
    _content: bytes = field(kw_only=True)
    _stand_in: str = field(kw_only=True)
    """Marks each {{uuid}}. It is a UUID itself, so no encoding or length changes with it."""
    _url_varies: bool = field(kw_only=True)
    _content_varies: bool = field(kw_only=True)
    _prepare_again: "Callable[..., Prepared] | None" = field(kw_only=True, default=None)
    """Set if the request holds a dynamic variable, whose value is new for each call."""

    def for_call(
        self, key_header: str | None = None, values: CallValues | None = None
    ) -> httpx.Request:
        values = values or CallValues()
        if self._prepare_again:
            # It was prepared once, so only a file that has gone since can make this fail.
            with suppress(InputError):
                again = self._prepare_again(drawn=values.dynamic)
                return replace(again, _prepare_again=None).for_call(key_header, values)
        uuid = values.uuid
        old, new = self._stand_in.encode(), uuid.encode()
        headers = [(name.replace(old, new), text.replace(old, new)) for name, text in self._headers]
        if key_header and all(name.lower() != key_header.lower().encode() for name, _ in headers):
            headers.append((key_header.encode(), values.idempotency_key.encode()))
        url = str(self.url).replace(self._stand_in, uuid) if self._url_varies else self.url
        content = self._content.replace(old, new) if self._content_varies else self._content
        # Given a stream, httpx adds no header of its own.
        request = httpx.Request(self.method, url, headers=headers, stream=httpx.ByteStream(content))
        request.read()
        return request


def prepare(
    request: Request,
    variables: Variables = Variables(),  # noqa: B008 - frozen
    *,
    folder: Path = Path(),
    drawn: Drawn | None = None,
) -> Prepared:
    """Raises InputError, naming every field at fault. Relative paths start at `folder`."""
    stand_in = str(uuid4())
    filler = Filler(variables, stand_in, drawn)
    filled = fill_with(request, filler)
    secrets = [*variables.secret_values, *secrets_in(filled)]
    try:
        prepared = _prepare_filled(filled, request, secrets, stand_in, folder)
    except InputError as error:
        hide = Masker(secrets).text
        problems = [Problem(name, hide(cause)) for name, cause in error.problems]
        raise InputError.of(problems) from None
    again = partial(prepare, request, variables, folder=folder)
    return replace(prepared, _prepare_again=again) if filler.used_dynamic else prepared


def _prepare_filled(
    filled: Request, typed: Request, secrets: list[str], stand_in: str, folder: Path
) -> Prepared:
    problems = Problems()
    url = context = None
    with problems.under("method"):
        method = parse_method(filled.method)
    with problems.under("url"):
        url = parse_url(_with_api_key(filled.url, filled.auth))
    headers = _checked_headers(filled, problems)
    with problems.under("auth"):
        headers += _auth_headers(filled.auth, url, headers, stand_in)
    with problems.under("body"):
        body = encode_body(filled.body, value_of(headers, "content-type"), folder, filled.encoding)
    with problems.under("tls"):
        if url and (url.scheme == "https" or filled.follow_redirects):
            context = ssl_context_for(filled.tls, folder, http2=filled.http2)
    with problems.under("proxy"):
        proxy_for = ProxyChoice(filled.proxy)
        proxy = proxy_for(url) if url else None
    with problems.under("connectTo"):
        connect_to = ConnectTo(filled.connect_to)
    problems.raise_any()
    assert url is not None
    url = url.copy_with(userinfo=b"", fragment=None)
    auth = filled.auth
    wire = wire_headers(method, url, headers, body)
    return Prepared(
        method,
        url,
        is_loopback((connect_to(*address_of(url)) or (url.host,))[0]),
        filled.follow_redirects,
        context,
        proxy_for,
        Masker([*secrets, *_late_secrets(filled, body, proxy)]),
        as_recorded(typed, secrets),
        connect_to=connect_to,
        digest=httpx.DigestAuth(auth.username, auth.password) if auth.kind == "digest" else None,
        _headers=tuple((name.encode(), value.encode()) for name, value in wire),
        _content=body.content,
        _stand_in=stand_in,
        _url_varies=stand_in in str(url),
        _content_varies=stand_in.encode() in body.content,
    )


def _checked_headers(request: Request, problems: Problems) -> list[Header]:
    headers: list[Header] = []
    for index, header in enumerate(request.headers):
        if header.enabled:
            with problems.under(f"headers[{index}]"):
                headers.append(checked_header(header.name, header.value, headers))
    return headers


def _with_api_key(url: str, auth: Auth) -> str:
    if auth.kind != "apiKey" or auth.key_in != "query" or not url.strip():
        return url
    name, value = (percent_encoded(text.strip()) for text in (auth.key_name, auth.key_value))
    return add_to_query(url.strip(), f"{name}={value}")


def _auth_headers(
    auth: Auth, url: httpx.URL | None, typed: list[Header], stand_in: str
) -> list[Header]:
    if stand_in in auth.username + auth.password + (url.userinfo.decode() if url else ""):
        raise InputError("cannot use {{uuid}} in a user name or password")
    if auth.kind == "digest":
        _check_digest(auth, typed)
        return []
    added = []
    if header := auth_header(auth):
        added.append(checked_header(*header, typed))
        if value_of(typed, added[0][0]) is not None:
            raise InputError(f"sets {added[0][0]}, which is also among the headers; remove one")
    if url and url.userinfo and value_of(typed + added, "authorization") is None:
        login = auth_header(Auth(kind="basic", username=url.username, password=url.password))
        added += [login] if login else []
    return added


def _check_digest(auth: Auth, typed: list[Header]) -> None:
    if not auth.username:
        raise InputError("needs a user name")
    if not auth.username.isprintable() or {'"', "\\"} & set(auth.username):
        raise InputError("cannot have a quote, a backslash or a line break in a Digest user name")
    if value_of(typed, "authorization") is not None:
        raise InputError("sets Authorization, which is also among the headers; remove one")


def _late_secrets(filled: Request, body: Encoded, proxy: httpx.Proxy | None) -> Iterator[str]:
    """Those that only reading files and the system's settings brings to light."""
    if filled.body.kind in ("file", "multipart", "base64"):
        yield from secrets_in_text(body.content[:SEARCHED_FILE_BYTES].decode(errors="replace"))
    if proxy and proxy.auth:
        yield from secrets_in(Request(auth=Auth(username=proxy.auth[0], password=proxy.auth[1])))
