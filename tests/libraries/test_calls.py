"""What a run says of each real library is held to what the shop saw, and what the app printed."""

import pytest

from conformance.toolchains import needs_toolchain
from libraries.shoppers import (
    LIBRARIES,
    RETRY_BY_THEMSELVES,
    STREAM_LIBRARIES,
    Habits,
    python,
    shopper,
)
from retrylab.proxy.settings import ProxySettings
from retrylab.runner.app_runner import AppRunner
from retrylab.runner.command import Command
from support.bench import scenario

pytestmark = needs_toolchain
WRITES = (
    "POST /orders",
    "POST /v1/charges",
    "POST /conversations",
    "mutation *",
    "*create*",
    "Execute*",
)
LOSE_WRITE = {"loseResponses": [{"operation": each, "next": 1} for each in WRITES]}
READS = ("GET /cart", "GET /v1/balance", "GET /models", "query *", "*GetCart", "GetItem")
LOSE_READ = {"loseResponses": [{"operation": each, "next": 1} for each in READS]}
# Each case has the shop's script, the faults, and whether the app sends a key.
CASES = {
    "refused twice": ({"refuse": 2}, {}, False),
    "always refused": ({"refuse": 99}, {}, False),
    "read lost": ({}, LOSE_READ, False),
    "write lost": ({}, LOSE_WRITE, False),
    "keyed write lost": ({}, LOSE_WRITE, True),
    "key ignored": ({"ignoreKeys": True}, LOSE_WRITE, True),
}


async def play(url, command, *steps):
    settings = ProxySettings.parse(upstream=url)
    async with AppRunner(settings, scenario=scenario(*steps)) as runner:
        ending = await runner.play(Command(command), 60_000)
    return runner.run, ending.last_output


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("library", LIBRARIES)
async def test_the_run_makes_no_wrong_statement(shop, library, case):
    script, faults, keyed = CASES[case]
    shop.start_afresh(**script)
    habits = Habits(retries=2) if library in RETRY_BY_THEMSELVES else Habits(attempts=3)
    command = shopper(library, habits._replace(keyed=keyed))
    run, printed = await play(shop.url_for(library), command, faults)
    truth = shop.truth
    read, write = (call for call in run.calls if call.operation != "GET /page")
    for name, call in {"read": read, "write": write}.items():
        assert call.writes == (name == "write")
        assert sum(each.reached for each in call.attempts) == truth[name] > 0
        assert f"{name} {'worked' if call.outcome == 'success' else 'failed'}" in printed
    assert read.duplicate is None
    assert not faults or any(each.injected for each in (read if "read" in case else write).attempts)
    if truth["orders"] > 1:
        assert write.duplicate in ("repeated", "keyIgnored")
    elif faults is LOSE_WRITE:
        assert write.duplicate == ("keyHonoured" if truth["write"] > 1 else "unconfirmed")
    elif library not in ("gql", "apollo"):  # GraphQL's errors may come after the work
        assert write.duplicate in (None, "refused")
    if library not in ("gql", "apollo") or not script.get("refuse"):
        assert [each.code for each in run.findings] == ["duplicate-write"] * (truth["orders"] > 1)


@pytest.mark.parametrize("library", STREAM_LIBRARIES)
@pytest.mark.parametrize(("attempts", "outcome"), [(1, "failed"), (2, "success")])
async def test_a_stream_that_is_cut_has_failed_unless_it_comes_back(
    shop, library, attempts, outcome
):
    shop.start_afresh()
    command = shopper(library, Habits(attempts=attempts), "stream")
    run, _ = await play(shop.url, command, {"atMs": 600, "dropStreams": {}})
    (call,) = run.calls
    assert (call.is_stream, call.outcome, len(call.attempts)) == (True, outcome, attempts)
    assert shop.truth["stream"] == attempts and not run.findings


@pytest.mark.parametrize("library", STREAM_LIBRARIES)
async def test_a_stream_that_reconnects_without_pause_is_a_storm(shop, library):
    shop.start_afresh(refuse=99)
    run, _ = await play(shop.url, shopper(library, Habits(0, 25, 20, 1), "stream"), {})
    assert [len(call.attempts) for call in run.calls] == [shop.truth["stream"]] == [25]
    assert [each.code for each in run.findings] == ["retry-storm"]


async def test_ordinary_traffic_raises_nothing(shop):
    shop.start_afresh()
    run, _ = await play(shop.url, python("ordinary.py"), {})
    assert shop.truth["orders"] == 2
    assert not run.findings and not run.metrics.retries
    assert not any(call.duplicate for call in run.calls if call.outcome == "success")
