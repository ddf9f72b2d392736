"""Programs that ignore HTTP_PROXY, or go round a proxy that fails, are still seen whole."""

import pytest

from conformance.toolchains import needs_toolchain
from libraries.shoppers import Habits, shopper
from retrylab.proxy.settings import ProxySettings
from retrylab.runner.app_runner import AppRunner
from retrylab.runner.command import Command
from support.bench import scenario

pytestmark = needs_toolchain


async def play(command, *steps):
    async with AppRunner(
        ProxySettings.parse(hosts=["127.0.0.1"]), scenario=scenario(*steps or [{}])
    ) as runner:
        await runner.play(Command(command), 60_000)
    return runner.run


@pytest.mark.parametrize("library", ["jdk", "okhttp", "okhttp2"])
async def test_java_uses_the_proxy(shop, library):
    shop.start_afresh()
    run = await play(["env", f"SHOP_URL={shop.url}", *shopper(library, Habits())])
    assert [call.operation for call in run.calls] == ["GET /cart", "POST /orders"]


async def test_nodes_fetch_uses_the_proxy(shop):
    run = await play(["node", "-e", f"fetch('{shop.url}/cart').then(answer => answer.text())"])
    assert [(call.operation, call.outcome) for call in run.calls] == [("GET /cart", "success")]


@pytest.mark.parametrize("outage", [{"signal": "lost"}, {"dns": "fail"}])
async def test_okhttp_2_never_goes_round_the_proxy(shop, outage):
    shop.start_afresh()
    app = shopper("okhttp2", Habits(attempts=5, wait_ms=400), "write")
    over = {"atMs": 1500, "signal": "ok", "dns": "ok"}
    run = await play(["env", f"SHOP_URL={shop.url}", *app], outage, over)
    passed_on = sum(attempt.reached for call in run.calls for attempt in call.attempts)
    assert passed_on == shop.truth["orders"] == 1
