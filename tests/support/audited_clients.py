"""Clients for an audit to run: `python audited_clients.py NAME [JSON]`. They start quickly."""

import json
import os
import random
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException

BASE = os.environ.get("RETRYLAB_URL", "")


def send(method, path, headers=None, base=BASE, timeout=0.4):
    connection = HTTPConnection(base.removeprefix("http://"), timeout=timeout)
    try:
        connection.request(method, path, b"{}" if method == "POST" else None, headers or {})
        response = connection.getresponse()
        response.read()
        return response.status
    except (OSError, HTTPException):
        return None
    finally:
        connection.close()


def loop(method="GET", path="/orders", waits=(0.1, 0.2), key=None, before=None, **where):
    """Retries 503 and every error. `key` is `same` or `new`."""
    if before:
        send("GET", before)
    path, first_key = path.replace("ID", str(uuid.uuid4())), uuid.uuid4()
    for wait in (*waits, None):
        headers = {"Idempotency-Key": str(first_key if key == "same" else uuid.uuid4())}
        if (status := send(method, path, headers if key else None, **where)) not in (503, None):
            break
        time.sleep(wait or 0)
    return status


def checkout(orders=1):
    """It sends its orders side by side, and pays if they all worked."""
    with ThreadPoolExecutor(orders) as threads:
        statuses = set(threads.map(lambda _: loop("POST"), range(orders)))
    if statuses == {200}:
        send("POST", "/payments")


def posting():
    send("PUT", f"/posts/{''.join(random.choices('abcdefghijklmnop', k=8))}")
    checkout()


def refreshing():
    if send("GET", "/orders", {"Authorization": "Bearer old"}) == 401:
        send("GET", "/orders", {"Authorization": "Bearer new"})


def with_urllib3(method="GET", **retry):
    import urllib3

    pool = urllib3.PoolManager(retries=urllib3.Retry(**retry), timeout=0.4)
    pool.request(method, f"{BASE}/orders")


if __name__ == "__main__":
    globals()[sys.argv[1]](**json.loads(sys.argv[2]))
