"""The simulator against the live runner, which has real sockets but a clock that skips waits."""

from random import Random

import pytest

from retrylab.analysis.energy import energy_joules
from retrylab.analysis.explain import explain
from retrylab.fleet.simulator.messages import SimulatedRequest
from retrylab.formats.document import validate
from retrylab.network.scenario import SCENARIOS, Load, Scenario
from retrylab.policy.model import PRESETS, Policy
from support.agreement import both_runs_without_waiting, states, story, timing_errors_ms
from support.fleets import fleet, result_of

POLICIES = ["mobile-default", "payments", "quick-to-give-up"]


def assert_they_agree(policy, scenario, load, seed, method):
    live, simulated, seen = both_runs_without_waiting(policy, scenario, load, seed, method)
    assert list(map(story, simulated.calls)) == list(map(story, live.calls))
    assert states(simulated) == states(live)
    # Calls that are due at the same instant may take their turns on the link in another order.
    assert max(timing_errors_ms(live, simulated), default=0) < 10
    assert [call.end_ms for call in simulated.calls] == pytest.approx(
        [call.end_ms for call in live.calls], abs=10
    )
    assert sum(attempt.reached for call in simulated.calls for attempt in call.attempts) == seen
    return live, simulated


@pytest.mark.parametrize("preset", POLICIES)
@pytest.mark.parametrize("key", SCENARIOS.by_key)
def test_a_simulated_device_does_what_a_live_one_does(key, preset):
    scenario = SCENARIOS.by_key[key]
    method = "POST" if preset == "payments" else "GET"
    live, simulated = assert_they_agree(
        PRESETS.resolve(preset), scenario, scenario.suggests, 7, method
    )
    assert energy_joules(simulated) == pytest.approx(energy_joules(live), rel=0.01)


@pytest.mark.parametrize("key", SCENARIOS.by_key)
def test_the_sample_is_explained_and_drawn_as_a_live_run_is(key):
    scenario, policy = SCENARIOS.by_key[key], PRESETS.resolve("quick-to-give-up")
    off_the_steps = Load(calls=scenario.suggests.calls, every_ms=scenario.suggests.every_ms + 7)
    live, simulated, _ = both_runs_without_waiting(policy, scenario, off_the_steps, 3)

    def told(run):
        return [[line.text for line in explain(call, policy)] for call in run.calls]

    def lane(run):
        return [(round(each.at_ms), each.conditions, each.switching) for each in run.network]

    assert told(simulated) == told(live)
    assert lane(simulated) == lane(live)
    assert [note.text for note in simulated.notes] == [note.text for note in live.notes]


def random_step(chance):
    lossy = {"rttMs": 211.3, "jitterMs": 90, "upKbps": 900, "downKbps": 2000, "lossPercent": 15}
    share = chance.choice(
        [{}, {"next": 2}, {"percent": 50}, {"skip": 2, "next": 1, "operation": "get *"}]
    )
    changes = {
        "network": ["wifi", "lte", "3g", {"kind": "wifi", **lossy}, {"kind": "cellular", **lossy}],
        "handover": [{"gapMs": 0}, {"gapMs": 707.7, "silent": True}, {"gapMs": 1303.3}],
        "signal": ["ok", "ok", "ok", "lost", "dead"],
        "dns": ["ok", "ok", "fail"],
        "carrier": ["ok", "ok", "blocked"],
        "loseResponses": [
            None,
            share,
            {"silent": True, **share},
            {"status": 504, **share},
            [{"next": 1}, {"status": 502}],
        ],
        "cutResponses": [None, None, share, {"keepPercent": 20, "silent": True, **share}],
        "connections": ["ok", "ok", "refused"],
        "dropStreams": [{}],
        "server": [None, {"status": 503, "retryAfter": "1", **share}, {"status": 404, **share}],
        "serverDelayMs": [0, 433.1, 2700.9],
        "app": ["foreground", "foreground", "foreground", "background"],
    }
    keys = chance.sample(sorted(changes), chance.randint(1, 3))
    return {"atMs": chance.uniform(1, 12_000), **{key: chance.choice(changes[key]) for key in keys}}


def random_policy(chance):
    counts = chance.choice(["calls", "attempts"])
    breaker = {"failureThreshold": 3, "openMs": 1511.1, "probes": 2, "counts": counts}
    return {
        "retry": {
            "baseDelayMs": 400,
            "jitter": chance.choice([{"kind": "scale"}, {"kind": "add", "maxMs": 300}]),
            "retryAfter": {"combine": "add"},
            "unsafeMethods": chance.choice(["never", "keyed"]),
        },
        "timeouts": {"attemptMs": 1900.7, "totalMs": chance.choice([None, 5003.3])},
        "breaker": chance.choice([None, breaker]),
        "budget": chance.choice([None, {"maxTokens": 14, "tokenRatio": 1}]),
        "device": {
            "whenOffline": chance.choice(["retry", "wait"]),
            "whenBackgrounded": chance.choice(["cancel", "continue"]),
        },
    }


@pytest.mark.parametrize("seed", range(60))
def test_they_agree_on_random_scenarios_and_policies(seed):
    chance = Random(seed)
    steps = [{"network": "4g"}, *(random_step(chance) for _ in range(chance.randint(2, 14)))]
    scenario, policy = validate(Scenario, {"steps": steps}), validate(Policy, random_policy(chance))
    load = Load(calls=12, every_ms=chance.uniform(100, 1200))
    assert_they_agree(policy, scenario, load, seed, chance.choice(["GET", "POST"]))


@pytest.mark.parametrize("seed", range(60))
def test_the_simulator_counts_the_writes_that_a_live_run_would_flag(seed):
    chance = Random(seed)
    steps = [{"network": "4g"}, *(random_step(chance) for _ in range(chance.randint(2, 14)))]
    writes = fleet(
        *steps, devices=1, calls=40, every_ms=300, exchange=SimulatedRequest(method="POST")
    )
    result = result_of(validate(Policy, random_policy(chance)), writes)
    counted = result.figures.duplicate_writes.value + result.figures.keyed_duplicates.value
    assert counted == pytest.approx(sum(bool(call.duplicate) for call in result.sample.calls))


@pytest.mark.parametrize(
    ("retry", "breaker", "server"),
    [
        ({"backoff": "list", "delaysMs": [0, 700]}, {"windowMs": 2500, "openMs": 900}, {}),
        ({"onBody": ["BUSY"]}, {"per": "host"}, {"status": 200, "body": "BUSY", "retryAfter": "2"}),
        ({"onBody": ["BUSY"]}, None, {"status": 200, "body": "fine", "retryAfter": "2"}),
        ({"retryAfter": {"headers": ["retry-after-ms"]}}, None, {"retryAfter": "9"}),
        (
            {"retryAfter": {"headers": ["retry-after-ms"]}},
            {"failurePercent": 50, "minResults": 4, "window": 6, "openMs": 900},
            {"retryAfter": "2500", "waitHeader": "Retry-After-Ms", "percent": 70},
        ),
    ],
)
def test_version_2_rules_act_alike_live_and_simulated(retry, breaker, server):
    policy = validate(Policy, {"retry": {"maxRetries": 2} | retry, "breaker": breaker})
    steps = [{"atMs": 0, "server": server}, {"atMs": 6000, "server": None}]
    scenario, load = validate(Scenario, {"steps": steps}), Load(calls=12, every_ms=610)
    live, simulated = assert_they_agree(policy, scenario, load, 5, "GET")
    live_read, simulated_read = (
        [(each.failed_body, each.wait_header) for call in run.calls for each in call.attempts]
        for run in (live, simulated)
    )
    assert simulated_read == live_read
    assert (live.metrics.retries == 0) == (server.get("body") == "fine")


def test_every_device_of_a_fleet_sees_a_failure_inside_a_200():
    crowd = fleet({"atMs": 0, "server": {"status": 200, "body": "BUSY"}}, devices=20)
    results = [
        result_of(validate(Policy, {"retry": {"onBody": on}}), crowd) for on in ([], ["BUSY"])
    ]
    assert [result.figures.success_rate.value for result in results] == [1, 0]
