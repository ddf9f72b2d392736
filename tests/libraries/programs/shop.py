"""A plain shop in several protocols, which counts what it really did. It knows nothing of RetryLab.

It prints its HTTP and gRPC ports. POST /truth starts afresh, and GET /truth gives the counts.
"""

import asyncio
import json
from collections import Counter
from itertools import count

import grpc
from aiohttp import web

ids = count(4100)
counts, by_key, script = Counter(), {}, {}


def serve(kind, key=None):
    """None if it refuses. For a write, the ID of its order."""
    counts[kind] += 1
    if counts[kind] <= script.get("refuse", 0):
        return None
    if kind != "write":
        return "tea"
    if not key or key not in by_key or script.get("ignoreKeys"):
        counts["orders"] += 1
        by_key[key] = f"ord_{next(ids)}"
    return by_key[key]


def key_of(request):
    return request.headers.get("Idempotency-Key") or request.headers.get("PayPal-Request-Id")


async def truth(request):
    if request.method == "POST":
        for each in (counts, by_key, script):
            each.clear()
        script.update(await request.json())
    return web.json_response(counts)


async def rest(request):
    await request.read()
    writes = request.method == "POST"
    if not (found := serve("write" if writes else "read", key_of(request))):
        return web.json_response({"error": {"message": "Try again."}}, status=503)
    return web.json_response({"id": found, "data": []}, status=201 if writes else 200)


async def graphql(request):
    writes = (await request.json())["query"].lstrip().startswith("mutation")
    if not (found := serve("write" if writes else "read", key_of(request))):
        return web.json_response({"data": None, "errors": [{"message": "Try again."}]})
    return web.json_response(
        {"data": {"buy" if writes else "cart": {"id": found, "__typename": "T"}}}
    )


async def json_rpc(request):
    call = await request.json()
    found = serve("write" if call["method"] == "createOrder" else "read", key_of(request))
    body = {"result": {"id": found}} if found else {"error": {"code": -32005, "message": "Busy."}}
    return web.json_response({"jsonrpc": "2.0", "id": call["id"], **body})


async def aws(request):
    writes = not request.headers["X-Amz-Target"].endswith("GetItem")
    token = json.loads(await request.read()).get("ClientRequestToken")
    if not (found := serve("write" if writes else "read", token)):
        return web.json_response({"__type": "ThrottlingException"}, status=400)
    return web.json_response({"Items": [{"id": {"S": found}}]})


async def socket(request):
    if not serve("stream"):
        return web.Response(status=503)
    await (stream := web.WebSocketResponse()).prepare(request)
    await asyncio.sleep(1.2)
    await stream.send_str("shipped")
    async for _ in stream:
        pass
    return stream


async def events(request):
    if not serve("stream"):
        return web.Response(status=503)
    await (stream := web.StreamResponse(headers={"Content-Type": "text/event-stream"})).prepare(
        request
    )
    await stream.write(b"retry: 100\n\n")
    await asyncio.sleep(1.2)
    await stream.write(b"data: shipped\n\n")
    return await asyncio.sleep(60, stream)


events_by_key = {}


async def anything(request):
    await request.read()
    key = request.headers.get("Idempotency-Key") or object()
    return web.json_response({"id": events_by_key.setdefault(key, f"evt_{next(ids)}")})


async def page(_request):
    return web.Response(text="<!doctype html><link rel=icon href=data:,>", content_type="text/html")


def grpc_method(kind):
    async def answer(_request, context):
        if not (found := serve(kind, dict(context.invocation_metadata()).get("idempotency-key"))):
            await context.abort(grpc.StatusCode.UNAVAILABLE, "Try again.")
        return bytes([10, len(found)]) + found.encode()

    return grpc.unary_unary_rpc_method_handler(answer)


async def main():
    app = web.Application()
    for path, handler in {
        "/truth": truth,
        "/graphql": graphql,
        "/rpc": json_rpc,
        "/": aws,
        "/live": socket,
        "/feed": events,
        "/page": page,
        "/other/{rest:.*}": anything,
        "/{rest:.*}": rest,
    }.items():
        app.router.add_route("*", path, handler)
    await (runner := web.AppRunner(app, handler_cancellation=True)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    methods = {"GetCart": grpc_method("read"), "Create": grpc_method("write")}
    rpc = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("shop.Orders", methods)])
    rpc_port = rpc.add_insecure_port("127.0.0.1:0")
    await rpc.start()
    print(runner.addresses[0][1], rpc_port, flush=True)
    await rpc.wait_for_termination()


asyncio.run(main())
