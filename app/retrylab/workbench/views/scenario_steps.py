"""A scenario's steps in words, and as the network that they make."""

from collections.abc import Iterable

from retrylab.fleet.simulator.schedule import LinkSchedule
from retrylab.network.conditions import CONDITIONS
from retrylab.network.scenario import Scenario, Step
from retrylab.record.model.entries import NetworkChange


def summary_of(step: Step) -> str:
    texts = (CONDITIONS[key].step_text(value) for key, value in step.changes.items())
    return ", ".join(texts) or "Changes nothing yet"


def network_of(steps: Iterable[Step]) -> list[NetworkChange]:
    """As a run records it, but that a `next` count never runs out: that depends on the calls."""
    periods = LinkSchedule(Scenario(steps=tuple(steps))).periods
    return [NetworkChange(each.start_ms, each.conditions, each.switching) for each in periods]
