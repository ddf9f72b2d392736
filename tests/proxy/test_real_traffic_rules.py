"""The judgements about real traffic, as a table. Each case goes through a real proxy.

A case is the requests that an app sends, each with the server's answer, and then the calls that
they must become: their operation, their number of attempts, their outcome and any verdict.
"""

import asyncio
import json
from typing import NamedTuple

import pytest

from retrylab.analysis.calls.saved_runs import judged
from retrylab.protocols.rules import Rules
from support.proxied import ask, change
from support.server import answer


class Sent(NamedTuple):
    line: str
    body: object
    headers: tuple
    answer: bytes
    lost: bool
    after_s: float


def send(line, body=b"", *headers, gets=200, says=b"", with_headers=None, lost=False, after_s=0):
    return Sent(
        line, as_bytes(body), headers, answer(gets, as_bytes(says), with_headers), lost, after_s
    )


def as_bytes(data):
    return data if isinstance(data, bytes) else json.dumps(data).encode()


def resent(line, body, *headers, first, second, gets=201, second_gets=None):
    """A write whose answer is lost, and its resend."""
    return [
        send(line, body, *headers, gets=gets, says=first, lost=True),
        send(line, body, *headers, gets=second_gets or gets, says=second),
    ]


def upload(boundary, content=b"photo", **answered):
    body = b'--%b\r\nContent-Disposition: form-data; name="f"\r\n\r\n%b\r\n--%b--' % (
        boundary,
        content,
        boundary,
    )
    return send(
        "POST /photos",
        body,
        f"Content-Type: multipart/form-data; boundary={boundary.decode()}",
        **answered,
    )


def rpc(method, number, **answered):
    return send(
        "POST /rpc", {"jsonrpc": "2.0", "id": number, "method": method, "params": [1]}, **answered
    )


def aws(action, *headers, **answered):
    return send(
        "POST /", {"Key": "a"}, f"X-Amz-Target: DynamoDB_20120810.{action}", *headers, **answered
    )


def grpc(method, status, message=b"", **options):
    frame = b"\0" + len(message).to_bytes(4) + message
    headers = {"Content-Type": "application/grpc", "grpc-status": status}
    return send(
        f"POST /shop.Orders/{method}",
        b"\0\0\0\0\0",
        "Content-Type: application/grpc",
        says=frame,
        with_headers=headers,
        **options,
    )


def every(seconds, *requests):
    return [each._replace(after_s=seconds) for each in requests]


KEY, OTHER_KEY = "Idempotency-Key: k1", "Idempotency-Key: k2"
ORDER, ITEM = "POST /orders", {"item": "tea"}
A, B = {"id": "ord_41"}, {"id": "ord_42"}
UUIDS = [f"3f2b8c1e-7a4d-4e9b-b6c2-5d1f0a9e8c7{n}" for n in range(3)]
BUY, CART = {"query": "mutation Buy { buy { id } }"}, {"query": "query Cart { cart { id } }"}
HASH = {"operationName": "Cart", "extensions": {"persistedQuery": {"sha256Hash": "ab12"}}}
ERRORS = {"errors": [{"message": "no"}]}
LARGE = bytes(300_000)
TUS = {"Upload-Offset": "5"}

CASES = {
    # Operations
    "an ID in the path does not make another operation": (
        [send("POST /orders/41/refund?why=late")],
        ["POST /orders/{id}/refund: 1 success"],
    ),
    "a gRPC status fails inside a 200": (
        [grpc("Create", 14)] * 4,
        ["shop.Orders/Create: 4 failed refused"],
    ),
    "a gRPC deadline may follow the work": (
        [grpc("Create", 4), grpc("Create", 0)],
        ["shop.Orders/Create: 2 success repeated"],
    ),
    "a gRPC method that reads is no write": (
        [grpc("GetOrder", 0, lost=True), grpc("GetOrder", 0)],
        ["shop.Orders/GetOrder: 2 success"],
    ),
    "a gRPC method that gets or creates is a write": (
        [
            grpc("GetOrCreate", 0, b"\n\x06ord_41", lost=True),
            grpc("GetOrCreate", 0, b"\n\x06ord_42"),
        ],
        ["shop.Orders/GetOrCreate: 2 success repeated"],
    ),
    "GraphQL errors with no data are a failure": (
        [send("POST /graphql", BUY, says={**ERRORS, "data": {"buy": None}})],
        ["mutation Buy: 1 failed unconfirmed"],
    ),
    "GraphQL errors with some data are a success": (
        [send("POST /graphql", CART, says={**ERRORS, "data": {"cart": 1}})],
        ["query Cart: 1 success"],
    ),
    "a resent GraphQL query is a read": (
        resent("POST /graphql", CART, first={"data": A}, second={"data": B}, gets=200),
        ["query Cart: 2 success"],
    ),
    "a persisted query and its text are one call": (
        [
            send("POST /graphql", HASH, says={"errors": [{"message": "PersistedQueryNotFound"}]}),
            send("POST /graphql", HASH | CART, says={"data": A}),
        ],
        ["query Cart: 2 success"],
    ),
    "a search that only looks like GraphQL is plain HTTP": (
        [send("POST /search", {"query": "{shoes}", "page": 1})],
        ["POST /search: 1 success"],
    ),
    "a JSON-RPC resend has another id": (
        [
            rpc("addItem", 1, says={"id": 1, "result": "it_7"}, lost=True),
            rpc("addItem", 2, says={"id": 2, "result": "it_8"}),
        ],
        ["addItem: 2 success repeated"],
    ),
    "a JSON-RPC rate limit is a refusal": (
        [
            rpc("addItem", 1, says={"error": {"code": -32005}}),
            rpc("addItem", 2, says={"result": 1}),
        ],
        ["addItem: 2 success refused"],
    ),
    "a resent GetItem is a read": (
        [aws("GetItem", lost=True), aws("GetItem")],
        ["GetItem: 2 success"],
    ),
    "a SOAP fault is a failure": (
        [
            send(
                "POST /ws",
                b'<s:Envelope xmlns:s="x"><s:Body><GetPrice/></s:Body></s:Envelope>',
                "Content-Type: text/xml",
                says=b'<s:Envelope xmlns:s="x"><s:Body><s:Fault/></s:Body></s:Envelope>',
            )
        ],
        ["GetPrice: 1 failed"],
    ),
    # Calls
    "different operations are never one call": (
        [aws("GetItem", KEY, gets=500), aws("DeleteItem", KEY)],
        ["GetItem: 1 failed", "DeleteItem: 1 success"],
    ),
    "a client's call ID tells two equal calls apart": (
        [
            aws("GetItem", "amz-sdk-invocation-id: a", gets=500),
            aws("GetItem", "amz-sdk-invocation-id: b"),
            aws("GetItem", "amz-sdk-invocation-id: a"),
        ],
        ["GetItem: 2 success", "GetItem: 1 success"],
    ),
    "a call ID is no key, and a new one hides no resend": (
        [
            aws("PutItem", "amz-sdk-invocation-id: a", lost=True),
            aws("PutItem", "amz-sdk-invocation-id: b"),
        ],
        ["PutItem: 1 failed unconfirmed", "PutItem: 1 success repeated"],
    ),
    "an attempt counter joins a request that changed": (
        [
            send("GET /a?n=1", b"", "X-Stainless-Retry-Count: 0", gets=503),
            send("GET /a?n=2", b"", "X-Stainless-Retry-Count: 1"),
        ],
        ["GET /a: 2 success"],
    ),
    "a cache-buster changes nothing": (
        [
            send("GET /a?q=1&_=1700000000001", gets=503),
            send("GET /a?q=1&1700000000502", gets=503),
            send("GET /a?t=1700000001&q=1"),
        ],
        ["GET /a: 3 success"],
    ),
    "a refreshed token changes nothing": (
        [send("GET /a?access_token=first-one", gets=401), send("GET /a?access_token=other-one")],
        ["GET /a: 2 success"],
    ),
    "the next page is another call": (
        [send("GET /a?since=1700000001", gets=503), send("GET /a?since=1700000002")],
        ["GET /a: 1 failed", "GET /a: 1 success"],
    ),
    "a good call is not continued": ([send("GET /a")] * 2, ["GET /a: 1 success"] * 2),
    "a timestamp, a nonce and the order of fields change nothing": (
        [
            send(ORDER, {"a": 1, "timestamp": 1700000001, "nonce": "x"}, gets=503),
            send(ORDER, {"nonce": "y", "timestamp": 1700000002, "a": 1}),
        ],
        ["POST /orders: 2 success refused"],
    ),
    "another body is another call": (
        [send(ORDER, {"a": 1}, gets=503), send(ORDER, {"a": 2})],
        ["POST /orders: 1 failed", "POST /orders: 1 success"],
    ),
    "a new boundary changes nothing": (
        [upload(b"one", lost=True), upload(b"another")],
        ["POST /photos: 2 success repeated"],
    ),
    "nor does it in a large upload": (
        [upload(b"one", LARGE, gets=503), upload(b"another", LARGE)],
        ["POST /photos: 2 success refused"],
    ),
    "large bodies that differ at their ends are two calls": (
        [send(ORDER, LARGE + b"1", gets=503), send(ORDER, LARGE + b"2")],
        ["POST /orders: 1 failed", "POST /orders: 1 success"],
    ),
    "a write may differ in a fresh UUID": (
        [send(ORDER, {"ref": UUIDS[0]}, lost=True), send(ORDER, {"ref": UUIDS[1]})],
        ["POST /orders: 2 success repeated"],
    ),
    "but not in one that earlier traffic held": (
        [
            send("GET /items", says=UUIDS),
            send(ORDER, {"ref": UUIDS[0]}, lost=True),
            send(ORDER, {"ref": UUIDS[1]}),
        ],
        ["GET /items: 1 success", "POST /orders: 1 failed unconfirmed", "POST /orders: 1 success"],
    ),
    "a PUT that is resent to a fresh UUID is repeated": (
        [send(f"PUT /notes/{UUIDS[0]}", ITEM, lost=True), send(f"PUT /notes/{UUIDS[1]}", ITEM)],
        ["PUT /notes/{id}: 2 success repeated"],
    ),
    "a poll's repeats are calls of their own while they fail": (
        every(0.2, *[send("GET /news")] * 3, *[send("GET /news", gets=503)] * 2, send("GET /news")),
        ["GET /news: 1 success"] * 3 + ["GET /news: 1 failed"] * 2 + ["GET /news: 1 success"],
    ),
    "a poll that comes early is a retry": (
        [*every(0.3, *[send("GET /news")] * 3, send("GET /news", gets=503)), send("GET /news")],
        ["GET /news: 1 success"] * 3 + ["GET /news: 2 success"],
    ),
    "a heartbeat after a lost answer is no duplicate": (
        every(
            0.2,
            *[send("POST /beat", ITEM)] * 3,
            send("POST /beat", ITEM, lost=True),
            send("POST /beat", ITEM),
        ),
        ["POST /beat: 1 success"] * 3
        + ["POST /beat: 1 failed unconfirmed", "POST /beat: 1 success"],
    ),
    # Duplicates
    "a write that never arrived has no verdict": (
        [send(ORDER, ITEM, gets=422)],
        ["POST /orders: 1 failed"],
    ),
    "a lost answer with no resend is unconfirmed": (
        [send(ORDER, ITEM, lost=True)],
        ["POST /orders: 1 failed unconfirmed"],
    ),
    "a 504 may follow the work": (
        [send(ORDER, ITEM, gets=504), send(ORDER, ITEM)],
        ["POST /orders: 2 success repeated"],
    ),
    "a 503 does not": (
        [send(ORDER, ITEM, gets=503), send(ORDER, ITEM)],
        ["POST /orders: 2 success refused"],
    ),
    "a resend that gets a conflict is a false failure": (
        resent(ORDER, ITEM, first=A, second={}, second_gets=409),
        ["POST /orders: 2 failed resendRefused"],
    ),
    "a resend that gets a 429 leaves it unconfirmed": (
        resent(ORDER, ITEM, first=A, second={}, second_gets=429),
        ["POST /orders: 2 failed unconfirmed"],
    ),
    "a vendor's key header counts": (
        resent(ORDER, ITEM, "PayPal-Request-Id: r1", first=A, second=A, second_gets=200),
        ["POST /orders: 2 success keyHonoured"],
    ),
    "a key in the body counts": (
        resent(ORDER, {"idempotency_key": "k1"}, first=A, second=A, gets=200),
        ["POST /orders: 2 success keyHonoured"],
    ),
    "a constant beside the key is no key": (
        [
            send(ORDER, ITEM, KEY, "Idempotency-Expiry: 60", says=A),
            send(ORDER, {}, OTHER_KEY, "Idempotency-Expiry: 60", says=B),
        ],
        ["POST /orders: 1 success"] * 2,
    ),
    "fields that differ in every answer do not count": (
        [
            send("GET /me", says={"meta": {"rid": "a1"}}),
            *resent(
                ORDER,
                ITEM,
                KEY,
                first=A | {"requestId": 5, "meta": {"rid": "b2"}},
                second=A | {"requestId": 6, "meta": {"rid": "c3"}},
            ),
        ],
        ["GET /me: 1 success", "POST /orders: 2 success keyHonoured"],
    ),
    "the server may mark a replay": (
        [
            send(ORDER, ITEM, KEY, gets=502),
            send(ORDER, ITEM, KEY, with_headers={"Idempotent-Replayed": "true"}),
        ],
        ["POST /orders: 2 success keyHonoured"],
    ),
    "with no key, the same new ID in a 201 is harmless": (
        resent(ORDER, ITEM, first=A, second=A),
        ["POST /orders: 2 success keyHonoured"],
    ),
    "but not in a 200": (
        resent(ORDER, ITEM, first=A, second=A, gets=200),
        ["POST /orders: 2 success repeated"],
    ),
    "answers that differ show an ignored key": (
        resent(ORDER, ITEM, KEY, first=A, second=B),
        ["POST /orders: 2 success keyIgnored"],
    ),
    "the same ID with another count shows it too": (
        resent(ORDER, ITEM, KEY, first=A | {"count": 1}, second=A | {"count": 2}),
        ["POST /orders: 2 success keyIgnored"],
    ),
    "a status in the body is no ID": (
        resent(
            ORDER, ITEM, KEY, first={"code": 200, "api": "v2"}, second={"code": 200, "api": "v2"}
        ),
        ["POST /orders: 2 success keyUnproven"],
    ),
    "an ID from earlier traffic is not new": (
        [send("GET /cart", says=A), *resent(ORDER, ITEM, KEY, first=A, second=A)],
        ["GET /cart: 1 success", "POST /orders: 2 success keyUnproven"],
    ),
    **{
        f"nor is {answered} after {line} {body} {header}": (
            resent(line, body, KEY, header, first={"id": answered}, second={"id": answered}),
            ["POST /orders: 2 success keyUnproven"],
        )
        for line, body, header, answered in [
            ("POST /orders?path=carts%2F4711", ITEM, "A: b", "4711"),
            (ORDER, {"note": "cart\nc41"}, "A: b", "c41"),
            (ORDER, {"ref": "ab12cd34"}, "A: b", "AB12CD34"),
            (ORDER, {"item": 4711}, "A: b", "sku-4711"),
            (ORDER, {"cart": "cart_4711"}, "A: b", "4711"),
            (ORDER, ITEM, "X-Cart: 4711", "4711"),
            (ORDER, {"ref": UUIDS[0]}, "A: b", UUIDS[0].replace("-", "")),
        ]
    },
    "but an ID may share its number with one of another kind": (
        resent(
            ORDER, {"for": "cus_1001"}, KEY, first={"id": "ord_1001"}, second={"id": "ord_1001"}
        ),
        ["POST /orders: 2 success keyHonoured"],
    ),
    "an ID that another write got too proves nothing": (
        [
            send(ORDER, ITEM, KEY, says=A, lost=True),
            send(ORDER, {"item": "jam"}, OTHER_KEY, says=A),
            send(ORDER, ITEM, KEY, says=A),
        ],
        ["POST /orders: 2 success keyUnproven", "POST /orders: 1 success"],
    ),
    "but a later answer may list it": (
        [
            send(ORDER, ITEM, KEY, says={"lines": [A]}, lost=True),
            send(ORDER, {"item": "jam"}, OTHER_KEY, says={"lines": [A, B]}),
            send(ORDER, ITEM, KEY, says={"lines": [A]}),
        ],
        ["POST /orders: 2 success keyHonoured", "POST /orders: 1 success"],
    ),
    "nor is an echo of the key": (
        resent(
            ORDER,
            ITEM,
            "Idempotency-Key: key_12345",
            first={"id": "key_12345"},
            second={"id": "key_12345"},
        ),
        ["POST /orders: 2 success keyUnproven"],
    ),
    "a new key on the resend is harmless if the server made nothing more": (
        [
            send(ORDER, ITEM, KEY, gets=201, says=A, lost=True),
            send(ORDER, ITEM, OTHER_KEY, gets=201, says=A),
        ],
        ["POST /orders: 2 success keyHonoured"],
    ),
    "a new key on the resend is a repeat": (
        [send(ORDER, ITEM, KEY, says=A, lost=True), send(ORDER, ITEM, OTHER_KEY, says=B)],
        ["POST /orders: 2 success repeated"],
    ),
    "a PUT may be resent": (
        resent(
            "PUT /me", ITEM, first={"rev": "1-a7c41f09"}, second={"rev": "2-b9e52a10"}, gets=200
        ),
        ["PUT /me: 2 success"],
    ),
    "unless it makes something each time": (
        resent("PUT /cart", ITEM, first=A, second=B),
        ["PUT /cart: 2 success repeated"],
    ),
    "a DELETE whose resend finds nothing is a false failure": (
        resent("DELETE /cart", b"", first={}, second={}, gets=200, second_gets=404),
        ["DELETE /cart: 2 failed resendRefused"],
    ),
    "an upload that asks for its offset is confirmed": (
        [
            send("PATCH /files/f", b"12345", "Upload-Offset: 0", lost=True),
            send("HEAD /files/f", with_headers=TUS),
            send("PATCH /files/f", b"67", "Upload-Offset: 5"),
        ],
        ["PATCH /files/f: 1 failed", "HEAD /files/f: 1 success", "PATCH /files/f: 1 success"],
    ),
    "a login is no write": (
        resent(
            "POST /auth/login",
            ITEM,
            first={"token": "aaaaa1"},
            second={"token": "bbbbb2"},
            gets=200,
        ),
        ["POST /auth/login: 2 success"],
    ),
    "nor is a login form that sets a cookie": (
        [
            send("POST /login", b"a=1", with_headers={"Set-Cookie": "s=1"}, lost=True),
            send("POST /login", b"a=1", with_headers={"Set-Cookie": "s=2"}),
        ],
        ["POST /login: 2 success"],
    ),
    "a rename cannot happen twice": (
        [
            send("PATCH /files/old", ITEM, with_headers={"Location": "/files/new"}, lost=True),
            send("PATCH /files/old", ITEM, gets=500),
        ],
        ["PATCH /files/old: 2 failed resendRefused"],
    ),
    "another PATCH can, before a 500": (
        [send("PATCH /cart", ITEM, lost=True), send("PATCH /cart", ITEM, gets=500)],
        ["PATCH /cart: 2 failed repeated"],
    ),
    "a long word is no ID": (
        [send("GET /config/extensionannouncements")],
        ["GET /config/extensionannouncements: 1 success"],
    ),
    "a sign-up is one": (
        resent(
            "POST /auth/signup",
            ITEM,
            first={"token": "aaaaa1"},
            second={"token": "bbbbb2"},
            gets=200,
        ),
        ["POST /auth/signup: 2 success repeated"],
    ),
    # Separate calls
    "a checkout that starts again after a failure is a duplicate": (
        [
            send(ORDER, ITEM, KEY, says=A),
            send("POST /pay", gets=503),
            send(ORDER, ITEM, OTHER_KEY, says=B),
        ],
        ["POST /orders: 1 success", "POST /pay: 1 failed", "POST /orders: 1 success repeated"],
    ),
    "a user may add one item twice": (
        [send(ORDER, ITEM, says=A), send(ORDER, ITEM, says=B)],
        ["POST /orders: 1 success"] * 2,
    ),
    "also after a failure that was made good": (
        [
            send(ORDER, ITEM, says=A),
            send("GET /a", gets=503),
            send("GET /a"),
            send(ORDER, ITEM, says=B),
        ],
        ["POST /orders: 1 success", "GET /a: 2 success", "POST /orders: 1 success"],
    ),
    "and after a 404": (
        [send(ORDER, ITEM, says=A), send("GET /a", gets=404), send(ORDER, ITEM, says=B)],
        ["POST /orders: 1 success", "GET /a: 1 failed", "POST /orders: 1 success"],
    ),
    "a second resend right beside the retry is a duplicate": (
        [send(ORDER, ITEM, gets=503), send(ORDER, ITEM, says=A), send(ORDER, ITEM, says=B)],
        ["POST /orders: 2 success refused", "POST /orders: 1 success repeated"],
    ),
    "a write that is sent again after its result page failed is a duplicate": (
        [
            send(ORDER, ITEM, gets=303, with_headers={"Location": "/thanks"}),
            send("GET /thanks", gets=429),
            send(ORDER, ITEM, gets=303, with_headers={"Location": "/thanks"}),
        ],
        ["POST /orders: 1 success", "GET /thanks: 1 failed", "POST /orders: 1 success repeated"],
    ),
}
RULES = Rules.from_json(
    json.dumps(
        {
            "operations": [
                {"match": "post /SEARCH", "writes": False},
                {"match": "POST /pay", "key": "X-Dedupe"},
                {"match": "POST /transfers", "key": "$.reference"},
                {"match": "POST /track*", "ignore": True},
                {"match": "GET /users/*/avatar", "name": "GET /users/{name}/avatar"},
            ]
        }
    )
)
CASES_WITH_RULES = {
    "a POST that reads": (
        resent("POST /search", ITEM, first=A, second=B),
        ["POST /search: 2 success"],
    ),
    "a key's header": (
        resent("POST /pay", ITEM, "X-Dedupe: a", first=A, second=A, gets=200),
        ["POST /pay: 2 success keyHonoured"],
    ),
    "a key's field": (
        resent("POST /transfers", {"reference": "a"}, first=A, second=B),
        ["POST /transfers: 2 success keyIgnored"],
    ),
    "an ignored operation": ([send("POST /tracking", ITEM), send("GET /a")], ["GET /a: 1 success"]),
    "a name": ([send("GET /users/ann/avatar")], ["GET /users/{name}/avatar: 1 success"]),
}


async def play(proxy, requests):
    for each in requests:
        await asyncio.sleep(each.after_s)
        change(proxy, loseResponses={"next": 1} if each.lost else None)
        await ask(proxy, each.line, each.body, each.headers)
    await proxy.settle()
    return proxy.run


def calls_of(run):
    return [
        f"{each.operation}: {len(each.attempts)} {each.outcome} {each.duplicate or ''}".strip()
        for each in run.calls
    ]


@pytest.mark.parametrize(("requests", "calls"), CASES.values(), ids=CASES)
async def test_requests_become_these_calls(start, serve, requests, calls):
    server = serve(*(each.answer for each in requests))
    assert calls_of(await play(await start(server.url), requests)) == calls
    assert len(server.seen) == len(requests)


@pytest.mark.parametrize(("requests", "calls"), CASES_WITH_RULES.values(), ids=CASES_WITH_RULES)
async def test_a_rule_says_what_the_wire_cannot_also_afterwards(start, serve, requests, calls):
    ruled, plain = [
        await play(await start(serve(*(each.answer for each in requests)).url, **options), requests)
        for options in ({"rules": RULES}, {})
    ]
    assert calls_of(ruled) == calls_of(judged(plain, RULES)) == calls
    assert ruled.ignored == judged(plain, RULES).ignored


async def test_of_three_equal_parallel_reads_two_that_fail_are_retried_once_each(start, serve):
    proxy = await start(serve().url)
    change(proxy, server={"next": 2})

    async def read():
        while await ask(proxy) != 200:
            pass

    await asyncio.gather(read(), read(), read())
    assert sorted(len(call.attempts) for call in proxy.run.calls) == [1, 2, 2]


async def test_a_write_that_starts_while_its_twin_waits_is_a_duplicate(start, serve):
    proxy = await start(serve(answer(201, as_bytes(A)), answer(201, as_bytes(B))).url)
    change(proxy, serverDelayMs=100)
    await asyncio.gather(ask(proxy, ORDER, b"{}"), ask(proxy, ORDER, b"{}"))
    [finding] = proxy.run.findings
    assert (finding.code, finding.calls) == ("duplicate-write", (1,))
    assert "ord_41" in finding.summary and "ord_42" in finding.summary


@pytest.mark.parametrize(
    ("requests", "codes"),
    [
        ([send("GET /a", gets=503)] * 11, ["retry-storm"]),
        ([send("GET /a", gets=503)] * 10, []),
        ([send("GET /a", gets=503, after_s=0.002 * 1.6**n) for n in range(12)], []),
        (
            [send("GET /a", gets=429, with_headers={"Retry-After": 2}), send("GET /a")],
            ["ignores-retry-after"],
        ),
        (
            [send("GET /a", gets=429, with_headers={"Retry-After": 1}), send("GET /a", after_s=1)],
            [],
        ),
        (resent(ORDER, ITEM, first=A, second={}, second_gets=409), ["false-failure"]),
        (resent(ORDER, ITEM, first=A, second=B) * 2, ["duplicate-write"]),
    ],
)
async def test_a_run_has_these_findings(start, serve, requests, codes):
    run = await play(await start(serve(*(each.answer for each in requests)).url), requests)
    assert [finding.code for finding in run.findings] == codes


async def test_a_verdict_never_quotes_a_secret(start, serve):
    requests = resent(ORDER, ITEM, first={"otp": "111111"}, second={"otp": "222222"})
    run = await play(await start(serve(*(each.answer for each in requests)).url), requests)
    assert run.calls[0].duplicate == "repeated"
    assert "111111" not in run.to_json() and "222222" not in run.to_json()
