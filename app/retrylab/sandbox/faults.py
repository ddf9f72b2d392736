"""Routes that are healthy, or that misbehave in one way each."""

import asyncio
import math
import random
import time
from http.client import responses

from aiohttp import web

from retrylab.request.sandbox_routes import ROUTES
from retrylab.sandbox.exchange import answer, parameter, read_upload, whole_number

PRODUCTS = (
    {"id": 1, "name": "Espresso", "priceCents": 250, "inStock": True},
    {"id": 2, "name": "Flat white", "priceCents": 380, "inStock": True},
    {"id": 3, "name": "Cardamom bun", "priceCents": 420, "inStock": False},
)


async def index(request: web.Request) -> web.Response:
    return answer({"name": "RetryLab sandbox", "routes": [route._asdict() for route in ROUTES]})


async def not_found(request: web.Request) -> web.Response:
    routes = [f"{route.method} {route.path}" for route in ROUTES]
    return answer({"error": "The sandbox has no such route.", "routes": routes}, 404)


async def catalog(request: web.Request) -> web.Response:
    return answer({"products": PRODUCTS})


async def slow(request: web.Request) -> web.Response:
    delay_ms = parameter(request, "ms", 4000, most=3_600_000)
    await asyncio.sleep(delay_ms / 1000)
    return answer({"waitedMs": delay_ms})


async def any_status(request: web.Request) -> web.Response:
    status = whole_number("the status", request.match_info["code"], 200, 599)
    headers = {"Location": "/catalog"} if status in (301, 302, 303, 307, 308) else {}
    if "retryAfter" in request.query:
        headers["Retry-After"] = str(parameter(request, "retryAfter", 0, most=86_400))
    if status in (204, 205, 304):
        return web.Response(status=status, headers=headers)
    return answer({"status": status, "meaning": responses.get(status, "")}, status, headers)


async def echo(request: web.Request) -> web.Response:
    upload = await read_upload(request)
    headers = {name: ", ".join(request.headers.getall(name)) for name in request.headers}
    return answer(
        {
            "method": request.method,
            "url": request.raw_path,
            "headers": headers,
            "body": upload.text,
            "bodyBytes": upload.size,
        }
    )


class Flaky:
    def __init__(self) -> None:
        self._failures_in_a_row = 0
        self._chance = random.Random(1)  # fixed, so that a run on a new sandbox repeats

    async def handle(self, request: web.Request) -> web.Response:
        status = parameter(request, "status", 503, least=400, most=599)
        if "percent" in request.query:
            fails = self._chance.random() * 100 < parameter(request, "percent", 0, most=100)
        else:
            fails = self._failures_in_a_row < parameter(request, "fail", 2, most=1000)
            self._failures_in_a_row = self._failures_in_a_row + 1 if fails else 0
        if fails:
            return answer({"error": "The sandbox stumbled. Try again."}, status)
        return await catalog(request)


class RateLimit:
    """A fixed window, which opens with the first request after the last one closed."""

    def __init__(self) -> None:
        self._opened_at_s = -math.inf
        self._served = 0

    async def handle(self, request: web.Request) -> web.Response:
        limit = parameter(request, "limit", 3, most=1_000_000)
        window_s = parameter(request, "seconds", 5, least=1, most=86_400)
        now_s = time.monotonic()
        if now_s - self._opened_at_s >= window_s:
            self._opened_at_s, self._served = now_s, 0
        if self._served >= limit:
            left_s = math.ceil(window_s - (now_s - self._opened_at_s))
            cause = f"The limit is {limit} in {window_s} s."
            return answer({"error": cause}, 429, {"Retry-After": str(left_s)})
        self._served += 1
        return answer({"products": PRODUCTS, "requestsLeft": limit - self._served})
