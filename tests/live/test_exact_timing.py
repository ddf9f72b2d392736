"""The live driver on a clock that jumps, where the model's times are exact."""

import pytest

from retrylab.analysis.lanes import network_spans
from retrylab.live.connection import Connection
from retrylab.network.scenario import SCENARIOS
from retrylab.policy.model import PRESETS
from support.bench import play_in_no_time, policy, results, scenario
from support.server import answer

URL = "http://127.0.0.1:1"


class InstantWire:
    quiet, closed = True, False

    async def wait_for_room(self): ...
    async def wait_for_input(self): ...
    def write(self, _data): ...
    def put_back(self, _data): ...
    def abandon(self): ...
    def reset(self): ...
    def end_now(self): ...

    async def read(self):
        return answer(body=b"")


@pytest.fixture(autouse=True)
def instant_server(monkeypatch):
    async def connect(connection, _addresses):
        connection.stream = InstantWire()

    async def start_secure(_connection, _context): ...

    monkeypatch.setattr(Connection, "connect", connect)
    monkeypatch.setattr(Connection, "start_secure", start_secure)


@pytest.mark.parametrize("server", [None, {"status": 200}])
@pytest.mark.parametrize(("scheme", "first_ms"), [("http", 230), ("https", 330)])
def test_connecting_tls_and_an_exchange_cost_a_round_trip_each(scheme, first_ms, server):
    step = {"network": {"kind": "wifi", "rttMs": 100}, "serverDelayMs": 30, "server": server}
    run = play_in_no_time(f"{scheme}://127.0.0.1:1", policy(), scenario(step), 2, 1000)
    assert [round(call.end_ms - call.start_ms) for call in run.calls] == [first_ms, 130]


def test_at_equal_times_a_step_comes_before_an_attempt():
    steps = [{"atMs": 1000, "network": "lte", "handover": {"gapMs": 1000}}, {"atMs": 9000}]
    run = play_in_no_time(URL, policy(), scenario(*steps), 3, 1000)
    assert [results(call) for call in run.calls] == [[200], ["offline"], [200]]
    assert "before the scenario's last 1 step" in run.notes[0].text


@pytest.mark.parametrize(
    ("total_ms", "ending"), [(None, ("cancelled", None)), (5000, ("failed", "deadline"))]
)
def test_a_held_call_that_no_step_releases_still_ends(total_ms, ending):
    rules = policy(device={"whenOffline": "wait"}, timeouts={"totalMs": total_ms})
    [call] = play_in_no_time(URL, rules, scenario({"signal": "lost"})).calls
    assert (call.outcome, call.reason, round(call.end_ms)) == (*ending, total_ms or 0)


def test_a_change_of_policy_leaves_the_network_as_it_was():
    flaky = SCENARIOS.resolve("flaky-server")
    none, some = (
        [results(call)[0] for call in play_in_no_time(URL, policy(retries), flaky, 40, 500).calls]
        for retries in (0, 3)
    )
    assert none == some
    assert set(none) == {200, 502}


def test_the_commute_shows_everything_for_any_seed():
    commute, rules = SCENARIOS.resolve("commute"), PRESETS.resolve("quick-to-give-up")
    for seed in range(60):
        run = play_in_no_time(
            URL, rules, commute, commute.suggests.calls, commute.suggests.every_ms, seed
        )
        assert [each.state for each in run.breaker] == ["closed", "open", "halfOpen", "closed"]
        assert {"switch", "outage"} <= {span.tone for span in network_spans(run)}
        assert run.metrics.succeeded_after_retry and run.metrics.rejected
        assert run.end_ms < 30_000
