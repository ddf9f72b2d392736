"""A small shop app with planted network bugs, and its fixed twin.

It uses nothing of RetryLab's, just as a real app would not.
"""

import json
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from itertools import count, islice
from random import uniform
from typing import NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

TIMEOUT_S = 2
PAUSE_S = 0.9  # between two things that its user does, when it shops without end
_ITEMS = ("espresso", "flat white", "green tea")


class Retries(NamedTuple):
    attempts: int
    wait_s: float = 0
    careful: bool = False  # it sends a key, backs off with jitter, and heeds Retry-After


_SOUND = Retries(3, 0.2, careful=True)
_PLANTED = {
    "GET /catalog": Retries(1),  # one fault ends the visit
    "POST /orders": Retries(5, 0.4),  # it is resent with no key, and too soon
    "GET /orders": Retries(20, 0.05),  # it hammers a server that is down
    "POST /reviews": Retries(1),  # and its failure is hidden from the user
}


class CallFailedError(Exception):
    pass


class DemoApp:
    def __init__(self, base_url: str, say: Callable[[str], object], *, fixed: bool) -> None:
        self._base = urlsplit(base_url)
        self._say = say
        self._fixed = fixed
        self._pause_s = 0.0

    def shop(self, orders: int | None) -> bool:
        """Returns whether each visit worked. With None, it goes on until nothing listens."""
        self._pause_s = PAUSE_S if orders is None else 0
        return all([self._visit(number) for number in islice(count(1), orders)])  # noqa: C419

    def _visit(self, number: int) -> bool:
        item = {"item": _ITEMS[number % len(_ITEMS)], "basket": number}
        try:
            self._call("GET", "/catalog", number)
            self._call("POST", "/orders", number, item)
            self._call("GET", "/orders", number)
            with suppress(*[] if self._fixed else [CallFailedError]):
                self._call("POST", "/reviews", number, item | {"stars": 5})
        except CallFailedError as error:
            self._say(f"The shop shows an error: {error} failed.")
            return False
        self._say("The shop says: thank you for your order and your review.")
        return True

    def _call(self, method: str, path: str, visit: int, data: object = None) -> None:
        name = f"{method} {path}"
        retries = _SOUND if self._fixed else _PLANTED[name]
        headers = {"User-Agent": "DemoShop/1.0", "Content-Type": "application/json"}
        if data and retries.careful:
            headers["Idempotency-Key"] = str(uuid4())
        time.sleep(self._pause_s)
        for attempt in range(1, retries.attempts + 1):
            result, asked_s = self._send(method, f"{path}?visit={visit}", data, headers)
            self._say(f"{name}, attempt {attempt}: {result}")
            if isinstance(result, int) and result < 400:
                return
            if attempt < retries.attempts:
                backoff_s = retries.wait_s * 2**attempt * uniform(0.5, 1)
                time.sleep(max(asked_s, backoff_s) if retries.careful else retries.wait_s)
        raise CallFailedError(name)

    def _send(
        self, method: str, path: str, data: object, headers: dict[str, str]
    ) -> tuple[int | str, float]:
        """The status or the error, and the wait that Retry-After asks for."""
        body = json.dumps(data) if data else None
        try:
            with closing(HTTPConnection(self._base.netloc, timeout=TIMEOUT_S)) as connection:
                connection.request(method, self._base.path.rstrip("/") + path, body, headers)
                response = connection.getresponse()
                response.read()
        except ConnectionRefusedError:
            raise
        except (OSError, HTTPException) as error:
            return type(error).__name__, 0
        asked = response.getheader("Retry-After", "")
        return response.status, int(asked) if asked.isdecimal() else 0
