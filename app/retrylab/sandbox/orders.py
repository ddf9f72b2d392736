"""A write that shows what retries really did."""

from collections import OrderedDict, deque
from typing import Any

from aiohttp import web

from retrylab.sandbox.exchange import Upload, answer, read_upload, refusal

MAX_KEYS = 20_000  # twice the calls of the largest live run
LONGEST_KEY = 255
LISTED_ORDERS = 20

Order = dict[str, Any]


class Orders:
    def __init__(self, count_field: str = "ordersThatExist", noun: str = "order") -> None:
        self._noun = noun
        self._count_field = count_field
        self._count = 0
        self._latest: deque[Order] = deque(maxlen=LISTED_ORDERS)
        self._by_key: OrderedDict[str, tuple[bytes, Order]] = OrderedDict()

    async def handle(self, request: web.Request) -> web.Response:
        if request.method == "POST":
            key = request.headers.get("Idempotency-Key", "")
            return self._place(key, await read_upload(request))
        if request.method == "DELETE":
            self._count = 0
            self._latest.clear()
            self._by_key.clear()
        elif request.method not in ("GET", "HEAD"):
            allow = {"Allow": "GET, HEAD, POST, DELETE"}
            return self._answer({"error": "Use GET, POST or DELETE."}, 405, allow)
        return self._answer({"latest": list(self._latest)})

    def _place(self, key: str, upload: Upload) -> web.Response:
        if len(key) > LONGEST_KEY:
            raise refusal(f"Idempotency-Key must be at most {LONGEST_KEY} characters long")
        if key in self._by_key:
            digest, order = self._by_key[key]
            if digest != upload.digest:
                return self._answer({"error": "This key was used with another body."}, 422)
            return self._answer({self._noun: order}, 201, {"Idempotent-Replayed": "true"})
        self._count += 1
        order = {"id": self._count, "item": str(upload.json_object().get("item", ""))[:60]}
        self._latest.append(order)
        if key:
            self._by_key[key] = upload.digest, order
            if len(self._by_key) > MAX_KEYS:
                self._by_key.popitem(last=False)
        return self._answer({self._noun: order}, 201)

    def _answer(
        self, data: dict[str, Any], status: int = 200, headers: dict[str, str] | None = None
    ) -> web.Response:
        return answer(data | {self._count_field: self._count}, status, headers)
