"""Turning what the network did in a run back into a scenario."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from retrylab.analysis.aimed_faults import tied_to_requests
from retrylab.formats.document import validate
from retrylab.formats.errors import InputError
from retrylab.formats.model import DAY_MS
from retrylab.network.conditions import REQUEST_FAULTS, Conditions
from retrylab.network.scenario import Load, Scenario, Step
from retrylab.record.model.entries import NetworkChange
from retrylab.record.model.run import Run


def scenario_of(run: Run, name: str = "Recorded") -> Scenario:
    """Steps for what was toggled by hand and what was scripted. Replay it with `run.seed`."""
    fields = {
        "name": name,
        "description": f"Recorded from a run with seed {run.seed}.",
        "suggests": load_of(run),
        "steps": tuple(_steps(run)),
    }
    return validate(Scenario, fields)


def repeated_scenario(run: Run) -> Scenario | None:
    """The run's own scenario if that alone accounts for the network, and else a recorded one."""
    return run.scenario if followed_its_scenario(run) else scenario_of(run)


def load_of(run: Run) -> Load:
    """That of the run's one send. For several, as many calls, evenly spread over the same time."""
    if len(run.sends) == 1:
        return run.sends[0].load
    if len(run.calls) < 2:
        return Load()
    every_ms = (run.calls[-1].start_ms - run.calls[0].start_ms) / (len(run.calls) - 1)
    return Load(calls=len(run.calls), every_ms=min(DAY_MS, round(every_ms)))


def followed_its_scenario(run: Run) -> bool:
    """Whether `run.scenario` alone accounts for the network."""
    # Through the proxy, a scenario that was started later is on record only as its steps.
    if not run.sends and (run.scenario is None or _starts_late(run)):
        return len(run.network) == 1 and run.network[0].conditions == Conditions()
    start = Conditions()
    for step in run.scenario.steps if run.scenario else ():
        if step.at_ms == 0:
            start = start.model_copy(update=step.changes)
    return (
        start == run.network[0].conditions
        and not any(send.scenario for send in run.sends[1:])
        and not any(change.step and not _is_scripted(change) for change in run.network[1:])
    )


def _starts_late(run: Run) -> bool:
    scripted = (change for change in run.network if _is_scripted(change))
    return any(change.step and change.at_ms - change.step.at_ms > 1000 for change in scripted)


def _is_scripted(change: NetworkChange) -> bool:
    return bool(change.step and change.step.at_ms and not change.by_hand)


def _steps(run: Run) -> Iterator[Step]:
    """An aimed fault is tied to the request that it hit, or a faster run would miss it."""
    tied = {
        key: condition.value_of(faults)
        for key, condition in REQUEST_FAULTS.items()
        if (faults := tied_to_requests(run, key))
    }
    if start := run.network[0].conditions.differences_from(Conditions()) | tied:
        yield Step(at_ms=0, **start)
    scenario_starts = [0.0, *(send.at_ms for send in run.sends if send.scenario)]
    at_ms = 0.001  # a step at 0 would cause no handover
    for before, change in pairwise(run.network):
        named = change.step.changes if change.step else {}
        changes = {key: value for key, value in named.items() if key not in tied}
        if change.step is None or not changes:
            continue
        if _is_scripted(change) and run.sends:
            # Its timer fired a little late, which would put it after a call due at the same time.
            started_ms = scenario_starts[bisect_right(scenario_starts, change.at_ms) - 1]
            at_ms = max(at_ms, round(started_ms + change.step.at_ms, 3))
        else:
            at_ms = max(at_ms, int(change.at_ms))
        if at_ms > DAY_MS:
            raise InputError("The network changed after 24 h, which is more than a scenario holds.")
        handover = change.conditions.handover
        if _changed_kind_with_no_gap(before, change):
            gapless = handover.model_copy(update={"gap_ms": 0, "silent": False})
            yield Step(at_ms=at_ms, **changes | {"handover": gapless})
            yield Step(at_ms=at_ms, handover=handover)
        else:
            yield Step(at_ms=at_ms, **changes)


def _changed_kind_with_no_gap(before: NetworkChange, after: NetworkChange) -> bool:
    """As when a later scenario set its starting state."""
    switched = before.conditions.profile.kind != after.conditions.profile.kind
    return switched and not after.switching and after.conditions.handover.gap_ms > 0
