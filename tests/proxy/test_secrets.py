"""What the proxy keeps of credentials that nobody told it about."""

import json
import re

import pytest

from retrylab.proxy.settings import ProxySettings
from retrylab.record.journal import Journal
from retrylab.runner.app_runner import AppRunner
from retrylab.workbench.your_app.captured import request_from_capture
from support import credential_shapes as shapes
from support.bench import until
from support.proxied import ask
from support.server import answer


def plain(number):
    """It is too short and too much like a word to be masked for its look."""
    return f"hunter{number:03}two"


async def test_no_shape_of_credential_stays_readable_in_a_request(start, serve):
    requests = [
        *(("/", "", [header]) for header in shapes.HEADERS),
        *((target, "", []) for target in shapes.TARGETS),
        *(("/", body, [f"Content-Type: {kind}"]) for kind, body in shapes.BODIES),
    ]
    cases = [(*request, plain(number)) for number, request in enumerate(requests)]
    cases += [(target, body, [], value) for target, body, value in shapes.BY_LOOK]
    server = serve()
    proxy = await start(server.url)
    for target, body, headers, value in cases:
        target, body, *headers = (each.replace("@@", value, 1) for each in (target, body, *headers))
        assert await ask(proxy, f"POST {target}", body.encode(), headers) == 200
        seen = server.seen[-1]
        assert value in f"{seen.target} {seen.headers} {seen.body.decode()}"
    await proxy.close()
    saved = proxy.run.to_json()
    assert [case for case in cases if json.dumps(case[-1].strip('["]'))[1:-1] in saved] == []
    reopened = [request_from_capture(call.request)[0] for call in proxy.run.calls]
    assert "***masked" not in str(reopened), "a mask must become a variable, and never be sent"


async def test_no_shape_of_credential_stays_readable_in_an_answer(start, serve):
    answers = [
        answer(200, body.replace("@@", plain(number), 1).encode(), {"Content-Type": kind})
        for number, (kind, body) in enumerate(shapes.BODIES)
    ]
    proxy = await start(serve(*answers).url)
    for _ in answers:
        await ask(proxy)
    await proxy.close()
    left = re.findall(r"hunter(\d+)two", proxy.run.to_json())
    assert [shapes.BODIES[int(number)] for number in left] == []


@pytest.mark.parametrize("token", ["hunter2hunter2", "3f2b8c1e-7a4d-4e9b-b6c2-5d1f0a9e8c7b"])
async def test_a_token_leaves_the_run_and_the_journal_once_its_use_shows_it(token, serve, tmp_path):
    settings = ProxySettings.parse(
        upstream=serve(answer(200, b'{"data": "%b"}' % token.encode()), 200).url
    )
    journal = Journal(tmp_path / "run.json.partial")
    async with AppRunner(settings, journal=journal) as runner:
        await ask(runner.proxy, "POST /login")
        await until(lambda: journal.path.exists() and token in journal.path.read_text())
        await ask(runner.proxy, "GET /me", headers=[f"Authorization: Bearer {token}"])
        await until(lambda: token not in journal.path.read_text())
    assert token not in runner.run.to_json() and "/login" in journal.path.read_text()
    journal.close()


async def test_ids_and_call_keys_stay_and_other_random_values_can_still_be_compared(start, serve):
    ids = [
        "3f2b8c1e-7a4d-4e9b-b6c2-5d1f0a9e8c7b",
        "01ARZ3NDEKTSV4RRFFQ69G5FAV",
        "507f1f77bcf86cd799439011",
        "INSUFFICIENT_FUNDS_IN_THE_SOURCE_ACCOUNT",
        key := "Zk3Vq8Xr1Bm6Tc9Wd4Hs7Lp2Nf5Jy0Ga",
    ]
    one, other = "q7Xk2Vb9ZrT4mWc8Lp1Ns6Yd3Hf5Jg0A", "q7Xk2Vb9ZrT4mWc8Lp1Ns6Yd3Hf5Jg0B"
    proxy = await start(serve(answer(200, json.dumps([*ids, one, other, one]).encode())).url)
    await ask(proxy, "POST /orders", b"{}", [f"Idempotency-Key: {key}"])
    await proxy.close()
    *kept, first, second, third = json.loads(proxy.run.calls[0].attempts[0].response.body.text)
    assert kept == ids
    assert first == third != second and one not in first
