"""Orders behind a login whose tokens expire."""

import secrets
import time
from base64 import b64decode
from collections import OrderedDict
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from aiohttp import web

from retrylab.sandbox.exchange import answer, parameter, read_upload
from retrylab.sandbox.login import PASSWORD
from retrylab.sandbox.orders import Orders

MAX_TOKENS = 20_000  # twice the calls of the largest live run
MAX_CUSTOMERS = 10_000
_Kept = TypeVar("_Kept")


class _Grant(NamedTuple):
    customer: str
    expires_at_s: float


class Shop:
    """Each user name has its own orders."""

    def __init__(self) -> None:
        self._orders: OrderedDict[str, Orders] = OrderedDict()
        self._access_tokens: OrderedDict[str, _Grant] = OrderedDict()
        self._refresh_tokens: OrderedDict[str, _Grant] = OrderedDict()

    async def log_in(self, request: web.Request) -> web.Response:
        """The password may be left out, so that the bundled example needs no secret."""
        fields = (await read_upload(request)).fields()
        if fields.get("password", PASSWORD) != PASSWORD:
            return _unauthorised(f"Login failed. Try {PASSWORD}.")
        access, refresh, lifetime_s = self._issue(request, str(fields.get("username", "demo")))
        return answer({"accessToken": access, "refreshToken": refresh, "expiresIn": lifetime_s})

    async def token(self, request: web.Request) -> web.Response:
        """An OAuth 2 token endpoint. A refresh token works once."""
        fields = (await read_upload(request)).fields()
        grant_type = fields.get("grant_type")
        if grant_type == "client_credentials":
            customer, secret = _client_of(request, fields)
            if secret != PASSWORD:
                return answer({"error": "invalid_client"}, 401)
        elif grant_type != "refresh_token":
            return answer({"error": "unsupported_grant_type"}, 400)
        elif grant := self._refresh_tokens.pop(str(fields.get("refresh_token")), None):
            customer = grant.customer
        else:
            return answer({"error": "invalid_grant"}, 400)
        access, refresh, lifetime_s = self._issue(request, customer)
        tokens = {"access_token": access, "refresh_token": refresh}
        return answer(tokens | {"token_type": "Bearer", "expires_in": lifetime_s})

    async def orders(self, request: web.Request) -> web.Response:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        grant = self._access_tokens.get(token) if scheme.lower() == "bearer" else None
        if grant is None:
            return _unauthorised("Log in at /shop/login, and send its accessToken as a bearer.")
        if time.monotonic() >= grant.expires_at_s:
            return _unauthorised("The token has expired. Log in again.")
        if grant.customer not in self._orders:
            _keep(self._orders, grant.customer, Orders(count_field="count"), MAX_CUSTOMERS)
        return await self._orders[grant.customer].handle(request)

    def _issue(self, request: web.Request, customer: str) -> tuple[str, str, int]:
        lifetime_s = parameter(request, "seconds", 60, most=86_400)
        access, refresh = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        grant = _Grant(customer[:100], time.monotonic() + lifetime_s)
        _keep(self._access_tokens, access, grant, MAX_TOKENS)
        _keep(self._refresh_tokens, refresh, grant, MAX_TOKENS)
        return access, refresh, lifetime_s


def _keep(latest: OrderedDict[str, _Kept], key: str, value: _Kept, most: int) -> None:
    latest[key] = value
    if len(latest) > most:
        latest.popitem(last=False)


def _client_of(request: web.Request, fields: dict[str, Any]) -> tuple[str, str]:
    """Its ID and secret, from Basic authentication or else from the body."""
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            name, _, secret = b64decode(encoded).decode().partition(":")
            return name, secret
    return str(fields.get("client_id", "")), str(fields.get("client_secret", ""))


def _unauthorised(cause: str) -> web.Response:
    return answer({"error": cause}, 401, {"WWW-Authenticate": 'Bearer realm="sandbox"'})
