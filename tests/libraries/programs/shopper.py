"""The shopper, on Python's libraries and in Chromium. See tests/libraries/shoppers.py."""

import asyncio
import atexit
import json
import os
import shutil
import sys
import time
from uuid import uuid4

URL = os.environ["RETRYLAB_URL"]
library, calls = sys.argv[1], sys.argv[2].split(",")
RETRIES, ATTEMPTS, WAIT_MS, GROWTH, TIMEOUT_MS, KEYED, HIDES = map(int, sys.argv[3:])
TIMEOUT_S, ORDER = TIMEOUT_MS / 1000, {"item": "tea"}


def header(key):
    return {"Idempotency-Key": key} if key else {}


def with_requests():
    import requests
    from urllib3 import Retry

    retry = Retry(RETRIES, status_forcelist=[503], allowed_methods=None, backoff_factor=0.05)
    (session := requests.Session()).mount(
        "http://", requests.adapters.HTTPAdapter(max_retries=retry)
    )
    return lambda writes, key: session.request(
        *(("POST", f"{URL}/orders") if writes else ("GET", f"{URL}/cart")),
        json=ORDER if writes else None,
        headers=header(key),
        timeout=TIMEOUT_S,
    ).raise_for_status()


def with_httpx():
    """Each attempt has a new boundary or cache-buster, and the key has PayPal's name."""
    import httpx
    import tenacity

    @tenacity.retry(stop=tenacity.stop_after_attempt(RETRIES + 1), wait=tenacity.wait_fixed(0.1))
    def call(writes, key):
        if writes:
            headers = {"PayPal-Request-Id": key} if key else {}
            return client.post(
                "/orders", files={"photo": b"tea" * 9000}, headers=headers
            ).raise_for_status()
        return client.get("/cart", params={"_": time.time_ns() // 10**6}).raise_for_status()

    client = httpx.Client(base_url=URL, timeout=TIMEOUT_S)
    return call


def with_aiohttp():
    from aiohttp import ClientError, ClientTimeout
    from aiohttp_retry import ExponentialRetry, RetryClient

    async def call(writes, key):
        retry = ExponentialRetry(RETRIES + 1, 0.05, exceptions={ClientError})
        line = ("POST", f"{URL}/orders") if writes else ("GET", f"{URL}/cart")
        async with (
            RetryClient(retry_options=retry, timeout=ClientTimeout(TIMEOUT_S)) as client,
            client.request(*line, json=ORDER if writes else None, headers=header(key)) as answer,
        ):
            answer.raise_for_status()
            await answer.read()

    return lambda writes, key: asyncio.run(call(writes, key))


def with_boto3():
    import boto3
    from botocore.config import Config

    retries = {"total_max_attempts": RETRIES + 1, "mode": "standard"}
    session = boto3.Session("made-up", "made-up", region_name="us-east-1")
    table = session.client(
        "dynamodb", endpoint_url=URL, config=Config(retries=retries, read_timeout=TIMEOUT_S)
    )
    place = {"TableName": "carts", "Key": {"id": {"S": "tea"}}}

    def call(writes, key):
        if not writes:
            return table.get_item(**place)
        if key:
            return table.execute_transaction(
                TransactStatements=[{"Statement": "INSERT"}], ClientRequestToken=key
            )
        return table.execute_statement(Statement="INSERT")

    return call


def with_grpcio():
    import grpc

    policy = {"maxAttempts": RETRIES + 1, "initialBackoff": "0.2s", "maxBackoff": "1s"}
    policy |= {"backoffMultiplier": 2, "retryableStatusCodes": ["UNAVAILABLE"]}
    config = {"methodConfig": [{"name": [{}], "retryPolicy": policy}]} if RETRIES else {}
    channel = grpc.insecure_channel(
        URL.removeprefix("http://"), [("grpc.service_config", json.dumps(config))]
    )
    return lambda writes, key: channel.unary_unary(
        f"/shop.Orders/{'Create' if writes else 'GetCart'}"
    )(b"\n\x03tea", timeout=TIMEOUT_S, metadata=[("idempotency-key", key)] if key else [])


def with_gql():
    from gql import Client, gql
    from gql.transport.requests import RequestsHTTPTransport

    def call(writes, key):
        transport = RequestsHTTPTransport(f"{URL}/graphql", header(key), timeout=TIMEOUT_S)
        text = "mutation Buy { buy { id } }" if writes else "query Cart { cart { id } }"
        return Client(transport=transport).execute(gql(text))

    return call


def with_stripe():
    import stripe

    stripe.enable_telemetry = False
    client = stripe.StripeClient(
        "made-up",
        base_addresses={"api": URL},
        max_network_retries=RETRIES,
        http_client=stripe.RequestsClient(timeout=TIMEOUT_S),
    ).v1

    def call(writes, key):
        if writes:
            return client.charges.create({"amount": 250}, {"idempotency_key": key} if key else {})
        return client.balance.retrieve()

    return call


def with_openai():
    from openai import OpenAI

    client = OpenAI(api_key="made-up", base_url=URL, max_retries=RETRIES, timeout=TIMEOUT_S)
    return lambda writes, key: (
        client.conversations.create(metadata=ORDER, extra_headers=header(key))
        if writes
        else client.models.list()
    )


def with_websockets():
    from websockets.sync.client import connect

    def call(_writes, _key):
        with connect(f"ws{URL[4:]}/live", open_timeout=TIMEOUT_S, proxy=None) as stream:
            stream.recv(5)

    return call


def with_chromium():
    from playwright.sync_api import sync_playwright

    atexit.register((playwright := sync_playwright().start()).stop)
    offline = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
    atexit.register(browser.close)
    (page := browser.new_page()).goto(f"{URL}/page")
    script = """async ([writes, headers, ms]) => {
        const options = writes ? {method: "POST", body: '{"item": "tea"}'} : {};
        const signal = AbortSignal.timeout(ms);
        const answer = await fetch(writes ? "/orders" : "/cart", {...options, headers, signal});
        if (!answer.ok) throw new Error(answer.status);
        await answer.json();
    }"""
    return lambda writes, key: page.evaluate(script, [writes, header(key), TIMEOUT_MS])


def succeeds(name):
    key = str(uuid4()) if KEYED and name == "write" else ""
    for attempt in range(ATTEMPTS):
        time.sleep(WAIT_MS / 1000 * GROWTH ** (attempt - 1) if attempt else 0)
        try:
            send(name == "write", key)
        except Exception as error:
            print(repr(error)[:200], file=sys.stderr)
        else:
            return True
    return False


send, failed = globals()[f"with_{library}"](), False
for name in calls:
    worked = succeeds(name)
    print(name, "worked" if worked else "failed", flush=True)
    failed |= not worked and not (HIDES and name == "write")
sys.exit(failed)
