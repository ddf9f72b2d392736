import httpx
import pytest

from retrylab.analysis.calls.duplicates import (
    duplicates_in,
)
from retrylab.presentation.event_index import EventIndex
from retrylab.request.model import Body
from retrylab.sandbox.server import Sandbox
from support.runs import LOSE_ONE, played, quick_policy
from support.server import answer


@pytest.mark.parametrize(
    ("unsafe_methods", "verdict", "orders"),
    [("always", "repeated", 2), ("keyed", "keyHonoured", 1), ("never", "unconfirmed", 1)],
)
async def test_the_verdict_agrees_with_the_orders_that_exist(unsafe_methods, verdict, orders):
    async with Sandbox() as sandbox, httpx.AsyncClient(trust_env=False) as client:
        url = f"{sandbox.url}/orders"
        run = await played(url, quick_policy(unsafeMethods=unsafe_methods), LOSE_ONE, method="POST")
        assert (await client.get(url)).json()["ordersThatExist"] == orders
    assert duplicates_in(run)[0].verdict == verdict


async def test_a_key_under_a_name_that_the_server_does_not_read_is_seen_to_be_ignored():
    policy = quick_policy(unsafeMethods="keyed", keyHeader="X-Once")
    async with Sandbox() as sandbox:
        run = await played(f"{sandbox.url}/orders", policy, LOSE_ONE, method="POST")
    assert duplicates_in(run)[0] == (
        "keyIgnored",
        "POST /orders was carried out more than once with one key: the server answered with "
        "order.id 1 and 2.",
    )


async def test_an_error_inside_a_200_fails_a_live_call(serve):
    server = serve(answer(200, b'{"errors": [{"message": "Out of stock"}], "data": null}'))
    body = Body(kind="json", text='{"query": "mutation Buy { buy }"}')
    [call] = (await played(server.url, quick_policy(), method="POST", body=body)).calls
    assert (call.operation, call.outcome) == ("mutation Buy", "failed")
    assert call.attempts[0].failure == "GraphQL error: Out of stock"


@pytest.mark.parametrize(
    ("places", "verdict"),
    [
        (["/orders/5001", "/orders/5001"], "keyHonoured"),
        (["/orders/5001", "/orders/5002"], "keyIgnored"),
        (["/thanks", "/thanks"], "keyUnproven"),
    ],
)
async def test_a_lost_redirect_is_compared_with_a_followed_one(serve, places, verdict):
    redirects = [answer(303, b"", {"Location": place}) for place in places]
    server = serve(*redirects, answer(200, b'{"id": 5001}'))
    policy = quick_policy(unsafeMethods="keyed")
    run = await played(server.url, policy, LOSE_ONE, method="POST", follow_redirects=True)
    assert [each.method for each in server.seen] == ["POST", "POST", "GET"]
    assert run.calls[0].duplicate == verdict


async def test_present_does_not_count_a_duplicate_as_saved(serve):
    policy = quick_policy(unsafeMethods="always")
    run = await played(serve().url, policy, LOSE_ONE, method="POST")
    assert (run.metrics.succeeded, run.metrics.succeeded_after_retry) == (1, 0)
    assert EventIndex(run).metrics(run.end_ms) == run.metrics
