"""A small shop app with a flawed retry loop, to show what the proxy finds when there is no phone.

It uses nothing of RetryLab's, just as a real app would not. Its flaws are common ones: it resends
an order with no idempotency key, it retries every failure, and its waits never grow.
"""

import json
import time
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from itertools import count, islice
from urllib.parse import urlsplit

from retrylab.formats.http import is_error_status

ATTEMPTS = 5
WAIT_S = 0.4
TIMEOUT_S = 2
PAUSE_S = 0.9  # between two things that its user does
_ITEMS = ("espresso", "flat white", "green tea")


class DemoApp:
    def __init__(self, base_url: str, say: Callable[[str], object]) -> None:
        self._base = urlsplit(base_url)
        self._say = say

    def shop(self, orders: int | None) -> None:
        """Without a number of `orders`, it goes on until nothing listens at its URL."""
        for number in islice(count(1), orders):
            order = {"item": _ITEMS[number % len(_ITEMS)], "basket": number}
            self._call("GET", f"/catalog?visit={number}")
            self._call("POST", "/orders", json.dumps(order))
            self._call("GET", f"/flaky?fail=2&visit={number}")

    def _call(self, method: str, path: str, body: str | None = None) -> None:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                status = self._send(method, path, body)
            except ConnectionRefusedError:
                raise
            except (OSError, HTTPException) as error:
                self._say(f"{method} {path}, attempt {attempt}: {type(error).__name__}")
            else:
                self._say(f"{method} {path}, attempt {attempt}: {status}")
                if not is_error_status(status):
                    break
            time.sleep(WAIT_S)
        time.sleep(PAUSE_S)

    def _send(self, method: str, path: str, body: str | None) -> int:
        headers = {"User-Agent": "DemoShop/1.0", "Accept": "application/json"}
        if body:
            headers["Content-Type"] = "application/json"
        with closing(HTTPConnection(self._base.netloc, timeout=TIMEOUT_S)) as connection:
            connection.request(method, self._base.path.rstrip("/") + path, body, headers)
            response = connection.getresponse()
            response.read()
            return response.status
