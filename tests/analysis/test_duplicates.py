import httpx
import pytest

from retrylab.analysis.calls.duplicates import (
    duplicate_of,
    duplicates_in,
    is_flagged,
)
from retrylab.policy.model import Policy
from retrylab.record.model.entries import Attempt, CallRecord, RecordedBody, Response, SentRequest
from retrylab.sandbox.server import Sandbox
from support.runs import LOSE_ONE, played, quick_policy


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
        "The POST reached the endpoint twice with the same key. "
        "The answers differ, so the key appears to be ignored.",
    )


def said(text, status=201, note="", **headers):
    return Response(status, "", tuple(headers.items()), RecordedBody(text, len(text), note))


def call(*responses, method="POST", outcome="success", reached=True):
    attempts = [Attempt(0, 1, reached=reached, response=response) for response in responses]
    request = SentRequest(method, "", (("idempotency-key", "k"),))
    return CallRecord(start_ms=0, outcome=outcome, attempts=attempts, request=request)


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (said('{"id": 1, "a": 2}'), said('{"a":2,"id":1}', 200), "keyHonoured"),
        (said('{"id": 1, "requestId": 5}'), said('{"id": 1, "requestId": 6}'), "keyHonoured"),
        (said('{"number": 1, "userId": 5}'), said('{"number": 2, "userId": 5}'), "keyIgnored"),
        (said("", Location="/o/1"), said("", Location="/o/2"), "keyIgnored"),
        (said('{"ok": true}'), said('{"ok": true}'), "keyUnproven"),
        (said("[1", note="cut"), said("[1", note="cut"), "keyUnproven"),
        (*[said('{"ticket": "***masked***", "userId": 5, "n": 1}')] * 2, "keyUnproven"),
        (*[said('{"secret": "***masked***", "paymentId": "p5"}')] * 2, "keyHonoured"),
        (*[said('{"secret": "***masked***"}', Location="/o/1")] * 2, "keyHonoured"),
        (None, said('{"id": 1}'), "keyUnproven"),
        (None, said("", **{"Idempotent-Replayed": "true"}), "keyHonoured"),
        (said("", 502), said('{"id": 1}'), "keyUnproven"),
        (said("", 429), said('{"id": 1}'), "refused"),
    ],
)
def test_answers_are_compared_by_what_they_say(first, second, verdict):
    assert duplicate_of(call(first, second), Policy()).verdict == verdict


def test_only_writes_that_reached_the_endpoint_are_flagged():
    assert not is_flagged(call(None, None, method="PUT"))
    assert not is_flagged(call(None, None, reached=False, outcome="failed"))
    assert not is_flagged(call(None))
    assert not is_flagged(call(None, outcome=None))
    assert is_flagged(call(None, outcome="cancelled"))


def test_a_plain_refusal_is_flagged_but_not_counted():
    refused = call(said("", 401), outcome="failed")
    assert is_flagged(refused)
    assert duplicate_of(refused, Policy()).harmless


def test_an_honoured_key_does_not_clear_a_call_that_failed():
    failed = call(said("1"), said("1"), outcome="failed")
    assert duplicate_of(failed, Policy()).verdict == "unconfirmed"
