"""Calls that share one HTTP/2 connection."""

import pytest
from h2.errors import ErrorCodes

from support.bench import policy, results, until
from support.http2_server import Http2Server


@pytest.fixture
async def server(authority):
    async with Http2Server().serving(authority.server) as running:
        yield running


@pytest.fixture
def phone(bench, server, authority):
    def make(rules=None, **request):
        return bench(server.url, rules, http2=True, tls={"caFile": authority.file}, **request)

    return make


def hold(_stream):
    pass


@pytest.mark.parametrize("max_streams", [100, 2])
async def test_a_burst_shares_one_connection(phone, server, max_streams):
    server.max_streams = max_streams
    server.on_request = lambda stream: stream.answer(200, bytes(stream.body))
    body = {"kind": "text", "text": "x" * 100_000}
    device = phone(method="PUT", body=body, headers=[{"name": "Connection", "value": "close"}])
    await device.call(8)
    attempts = [attempt for call in device.run.calls for attempt in call.attempts]
    seen = {(each.status, each.http_version, each.response.body.size) for each in attempts}
    assert (seen, len(server.seen), len(server.peers)) == ({(200, "HTTP/2", 100_000)}, 8, 1)


async def test_an_answer_does_not_wait_for_slower_ones(phone, server):
    server.on_request, device = hold, phone()
    device.send(3)
    await until(lambda: len(server.seen) == 3)
    server.seen[2].answer()
    await until(lambda: device.run.metrics.succeeded == 1)


async def test_a_silent_handover_hits_every_call_and_retries_get_a_new_connection(phone, server):
    device = phone(policy(1, timeouts={"attemptMs": 800}))
    await device.call()
    server.on_request = hold
    device.send(2)
    await until(lambda: len(server.seen) == 3)
    server.on_request = lambda stream: stream.answer()
    device.set(network="lte", handover={"gapMs": 0, "silent": True})
    device.set(network={"kind": "cellular", "rttMs": 0})
    for stream in server.seen[1:]:
        stream.answer()
    await device.call(2)
    calls = device.run.calls[1:]
    assert list(map(results, calls)) == [["timeout", 200]] * 4
    assert [call.attempts[0].reached for call in calls] == [True, True, False, False]
    assert (len(server.seen), len(server.peers)) == (7, 2)


async def test_a_lost_signal_ends_every_call(phone, server):
    server.on_request, device = hold, phone()
    device.send(3)
    await until(lambda: len(server.seen) == 3)
    device.set(signal="lost")
    await device.finish()
    assert list(map(results, device.run.calls)) == [["offline"]] * 3


async def test_a_graceful_goaway_fails_only_what_it_refuses_and_nothing_is_resent(phone, server):
    server.on_request, device = hold, phone(method="POST")
    device.send(2)
    await until(lambda: len(server.seen) == 2)
    server.seen[0].go_away(server.seen[0].id)
    server.seen[0].answer(201)
    await device.finish()
    endings = {(*results(call), call.attempts[0].reached) for call in device.run.calls}
    assert (endings, len(server.seen)) == ({(201, True), ("reset", False)}, 2)
    server.on_request = lambda stream: stream.answer()
    assert (results(await device.call()), len(server.peers)) == ([200], 2)


async def test_a_reset_stream_and_a_lost_answer_spare_the_connection(phone, server):
    server.on_request, device = lambda stream: stream.reset(ErrorCodes.REFUSED_STREAM), phone()
    [attempt] = (await device.call()).attempts
    assert (attempt.error, "REFUSED_STREAM" in attempt.cause) == ("reset", True)
    server.on_request = lambda stream: stream.answer()
    device.set(loseResponses={"next": 1})
    assert [results(await device.call()) for _ in range(2)] == [["reset"], [200]]
    assert (len(server.seen), len(server.peers)) == (3, 1)


async def test_an_early_refusal_ends_an_upload(phone, server):
    server.on_head, server.on_request = lambda stream: stream.answer(413), hold
    device = phone(method="PUT", body={"kind": "text", "text": "x" * 3_000_000})
    device.set(network={"kind": "wifi", "upKbps": 200})
    assert results(await device.call()) == [413]
    await until(lambda: server.seen[0].cancelled)


async def test_an_injected_answer_opens_no_socket(phone, server):
    device = phone(policy(1))
    device.set(server={"status": 503, "next": 3})
    await device.call(3)
    assert device.run.metrics.succeeded == len(server.seen) == 3
    assert len(server.peers) == 1


@pytest.mark.parametrize("secure", [True, False])
async def test_a_server_without_it_gets_http_1_and_the_run_says_so(bench, serve, authority, secure):
    server = serve(tls=authority.server if secure else None)
    device = bench(server.url, http2=True, tls={"caFile": authority.file})
    await device.call(3)
    assert device.run.metrics.succeeded == 3
    assert any("in place of HTTP/2" in note.text for note in device.run.notes)
