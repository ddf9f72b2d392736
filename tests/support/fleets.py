"""Policies and fleets written as their files are."""

from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.simulation import simulate
from retrylab.formats.document import validate
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy


def policy(name="Example", *, timeouts=None, breaker=None, budget=None, device=None, **retry):
    sections = {"timeouts": timeouts or {}, "breaker": breaker, "budget": budget}
    return validate(Policy, {"name": name, "retry": retry, "device": device or {}, **sections})


def fleet(*steps, **settings):
    return Fleet(validate(Scenario, {"steps": list(steps)}), **settings)


def result_of(one_policy, one_fleet):
    [result] = simulate([one_policy], one_fleet)
    return result


def server_down(start_ms, end_ms, **answer):
    return {"atMs": start_ms, "server": {"status": 503, **answer}}, {"atMs": end_ms, "server": None}


def signal_lost(start_ms, end_ms):
    return {"atMs": start_ms, "signal": "lost"}, {"atMs": end_ms, "signal": "ok"}
