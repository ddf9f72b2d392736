"""Faults that were aimed at certain requests, and the requests that they really hit."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from retrylab.analysis.expectations import Judgement
from retrylab.formats.units import listed
from retrylab.masking import ANY_MASK
from retrylab.network.conditions import REQUEST_FAULTS
from retrylab.network.conditions.request_fault import MAX_LISTED_FAULTS, AimedFault
from retrylab.network.faults.rule import Stage
from retrylab.network.scenario import Step
from retrylab.record.model.entries import Attempt, CallRecord
from retrylab.record.model.run import Run

_MAX_NAMED = 5


class SetFault(NamedTuple):
    condition: str
    step_ms: float  # the `atMs` of the step that set it, which tells equal faults apart
    fault: AimedFault


def judge_faults(run: Run) -> tuple[Judgement, ...]:
    """A test whose fault never fired has shown nothing. It is empty if no fault was aimed."""
    unplayed = [step for step in run.scenario.steps if step.at_ms] if run.scenario else []
    steps = [*(step for _, step in _settings(run)), *unplayed]
    aimed = dict.fromkeys(
        each
        for step in steps
        for key in REQUEST_FAULTS
        for each in _set_by(step, key)
        if each.fault.is_aimed and each.fault.hits_any
    )
    if not aimed:
        return ()
    hit = {each for each, _, _ in _hits(run)}
    missed = [each.fault.label() for each in aimed if each not in hit]
    found = f"{listed(missed[:_MAX_NAMED])} never did" if missed else "each did"
    return (Judgement("faults", not missed, "each aimed fault to hit a request", found),)


def tied_to_requests(run: Run, condition: str) -> tuple[AimedFault, ...] | None:
    """Faults that hit the same requests as this condition did, however fast the run goes.

    None if some of its faults were not aimed, or there would be too many.
    """
    faults = [each.fault for _, step in _settings(run) for each in _set_by(step, condition)]
    if not (faults and all(fault.is_aimed for fault in faults)):
        return None
    hits = {
        id(attempt): each.fault for each, _, attempt in _hits(run) if each.condition == condition
    }
    stage, counts = REQUEST_FAULTS[condition].stage, Counter[str]()
    tied: list[AimedFault] = []
    attempts = [
        (call, each) for call in run.calls for each in call.attempts if _got_to(stage, each)
    ]
    for call, attempt in sorted(attempts, key=lambda pair: pair[1].start_ms):
        if fault := hits.get(id(attempt)):
            aim = {"operation": ANY_MASK.sub("*", call.operation), "method": None, "path": None}
            place = {"skip": counts[call.operation], "next": 1, "percent": None}
            tied.append(fault.model_copy(update=aim | place))
        counts[call.operation] += 1
    return tuple(tied) if 0 < len(tied) <= MAX_LISTED_FAULTS else None


def _got_to(stage: Stage, attempt: Attempt) -> bool:
    if stage == "arrival":
        return attempt.sent
    if stage == "answer":
        return attempt.timing.waiting_ms is not None
    has_body = bool(attempt.response and attempt.response.body.size)
    return attempt.reached and (stage == "delivery" or has_body)


def _set_by(step: Step, condition: str) -> list[SetFault]:
    faults = REQUEST_FAULTS[condition].faults_in(step.changes.get(condition))
    return [SetFault(condition, step.at_ms, fault) for fault in faults]


def _settings(run: Run) -> list[tuple[float, Step]]:
    """When each step took effect. The first holds the conditions that the run began with."""
    start = Step(**{key: getattr(run.network[0].conditions, key) for key in REQUEST_FAULTS})
    return [(0, start), *((each.at_ms, each.step) for each in run.network[1:] if each.step)]


def _hits(run: Run) -> Iterator[tuple[SetFault, CallRecord, Attempt]]:
    settings: defaultdict[str, list[tuple[float, Step]]] = defaultdict(list)
    for at_ms, step in _settings(run):
        for key in step.changes.keys() & REQUEST_FAULTS.keys():
            settings[key].append((at_ms, step))
    for call in run.calls:
        for attempt in call.attempts:
            for mark in attempt.faults:
                steps = settings[mark.condition]
                place = bisect_right(steps, mark.at_ms, key=lambda pair: pair[0]) - 1
                for each in (
                    _set_by(steps[place][1], mark.condition)[mark.index :][:1] if steps else ()
                ):
                    yield each, call, attempt
