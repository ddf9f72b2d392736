"""An account that retries of a 401 lock."""

import math
import time

from aiohttp import web

from retrylab.sandbox.exchange import answer, read_upload

PASSWORD = "open-sesame"
TRIES = 3
LOCK_S = 30


class Login:
    def __init__(self) -> None:
        self._tries_left = TRIES
        self._unlocks_at_s = -math.inf

    async def handle(self, request: web.Request) -> web.Response:
        fields = (await read_upload(request)).fields()
        if (left_s := self._unlocks_at_s - time.monotonic()) > 0:
            cause = f"The account is locked after {TRIES} failed logins."
            return answer({"error": cause}, 423, {"Retry-After": str(math.ceil(left_s))})
        if fields.get("password") == PASSWORD:
            self._tries_left = TRIES
            return answer({"loggedIn": True})
        tries_left = self._tries_left - 1
        self._tries_left = tries_left or TRIES
        if not tries_left:
            self._unlocks_at_s = time.monotonic() + LOCK_S
        data = {"error": f"Login failed. Try {PASSWORD}.", "triesLeft": tries_left}
        return answer(data, 401, {"WWW-Authenticate": 'Form realm="sandbox"'})
