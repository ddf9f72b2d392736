"""A sound app with ordinary habits: paging, analytics, a heartbeat, and one item added twice."""

import os
import sys
import threading
import time
from contextlib import suppress
from uuid import uuid4

import httpx

client = httpx.Client(base_url=os.environ["RETRYLAB_URL"], timeout=1)


def call(method, path, **options):
    headers = {"Idempotency-Key": str(uuid4())} if method == "POST" else {}
    for wait_s in (0, 1.05):
        time.sleep(wait_s)
        with suppress(httpx.HTTPError):
            return client.request(method, path, headers=headers, **options).raise_for_status()
    sys.exit(1)


def beat():
    while True:
        with suppress(httpx.HTTPError):
            client.post("/other/heartbeat", json={"alive": True})
        time.sleep(0.2)


threading.Thread(target=beat, daemon=True).start()
for number in range(14):
    call("GET", "/other/products", params={"page": number})
    call("POST", "/other/track", json={"event": "scroll"})
for _ in range(2):
    call("POST", "/orders", json={"item": "tea"})
    time.sleep(0.4)
