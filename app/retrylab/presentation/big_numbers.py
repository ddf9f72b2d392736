"""The big numbers of a run or a story's side, as of some moment and never later."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

from retrylab.analysis.energy import energy_joules
from retrylab.fleet.comparison.measures import BATTERY_JOULES
from retrylab.presentation.crowd import CrowdView
from retrylab.presentation.event_index import EventIndex
from retrylab.presentation.story import Point
from retrylab.record.model.entries import Response
from retrylab.record.model.run import Run

UNAUTHORIZED = 401
LOCKED = 423


class BigNumber(NamedTuple):
    value: str
    label: str
    alarming: bool = False


def run_figures(event_index: EventIndex, now_ms: float) -> list[BigNumber]:
    metrics = event_index.metrics(now_ms)
    duplicates = event_index.count("duplicate", now_ms)
    fourth = BigNumber(f"{metrics.rejected:,}", "rejected by the breaker")
    failed = "gave up"
    if event_index.run.inferred:  # the proxy sees neither an app's breaker nor its plan to retry
        failed = "failed"
        fourth = _count(metrics.calls - metrics.ended, "open call")
    return [
        _succeeded(event_index, now_ms),
        BigNumber(f"{metrics.succeeded_after_retry:,}", "saved by a retry"),
        BigNumber(f"{metrics.failed:,}", failed, metrics.failed > 0),
        fourth,
        _attempts(event_index, now_ms),
        _count(duplicates, "duplicate write", duplicates > 0),
    ]


def side_figures(point: Point, event_index: EventIndex, now_ms: float) -> list[BigNumber]:
    """The first is the one that the story turns on."""
    run, attempts = event_index.run, _attempts(event_index, now_ms)
    match point:
        case "orders":
            orders, made = orders_at(run, now_ms), event_index.count("call", now_ms)
            on_server = BigNumber(str(orders), "charged by the server", orders > made)
            return [on_server, _count(made, "purchase"), attempts]
        case "lock":
            locked = locked_at(run, now_ms)
            account = BigNumber("Locked" if locked else "Open", "the account", locked)
            return [account, _count(failed_logins_at(run, now_ms), "failed login"), attempts]
        case "energy":
            return [battery_used(joules_at(run, now_ms)), attempts, _succeeded(event_index, now_ms)]
    failed = event_index.count("failed", now_ms)
    return [
        _succeeded(event_index, now_ms),
        BigNumber(f"{failed:,}", "gave up", failed > 0),
        attempts,
    ]


def crowd_figures(crowd: CrowdView, now_ms: float) -> list[BigNumber]:
    peak_rps = crowd.peak_since_outage_rps(now_ms)
    return [
        BigNumber(f"{crowd.served(now_ms):,}", f"of {crowd.users:,} served"),
        BigNumber(f"{peak_rps:,.0f}/s", "peak after the outage", peak_rps > crowd.capacity_rps),
        _count(crowd.requests(now_ms), "request"),
    ]


def fleet_figures(crowd: CrowdView, now_ms: float) -> list[BigNumber]:
    served, peak_rps = crowd.served(now_ms), crowd.peak_rps(now_ms)
    return [
        BigNumber(f"{served:,}", f"of {crowd.started(now_ms):,} calls served"),
        BigNumber(f"{peak_rps:,}/s", "peak load so far", peak_rps > crowd.capacity_rps),
        _count(crowd.requests(now_ms), "request"),
    ]


def battery_used(joules: float) -> BigNumber:
    """Joules mean little to a room, and a share of the battery means something."""
    return BigNumber(f"{joules / BATTERY_JOULES:.2%}", "of battery (estimate)")


def joules_at(run: Run, now_ms: float) -> float:
    """Of the attempts that have ended, each with the radio's tail that it commits the phone to."""
    calls = [
        replace(call, attempts=[attempt for attempt in call.attempts if attempt.end_ms <= now_ms])
        for call in run.calls
    ]
    return energy_joules(run.model_copy(update={"calls": calls}))


def orders_at(run: Run, now_ms: float) -> int:
    """The sandbox's own count, which is also in the answers that the phone never got."""
    counts = (_fields(answer).get("ordersThatExist", 0) for answer in answers_at(run, now_ms))
    return int(max(counts, default=0))


def failed_logins_at(run: Run, now_ms: float) -> int:
    return sum(answer.status == UNAUTHORIZED for answer in answers_at(run, now_ms))


def locked_at(run: Run, now_ms: float) -> bool:
    return any(
        answer.status == LOCKED or _fields(answer).get("triesLeft") == 0
        for answer in answers_at(run, now_ms)
    )


def answers_at(run: Run, now_ms: float) -> list[Response]:
    attempts = (attempt for call in run.calls for attempt in call.attempts)
    return [each.response for each in attempts if each.response and each.end_ms <= now_ms]


def _fields(answer: Response) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(answer.body.text or "{}")
    return fields


def _succeeded(event_index: EventIndex, now_ms: float) -> BigNumber:
    succeeded, calls = (event_index.count(kind, now_ms) for kind in ("success", "call"))
    return BigNumber(f"{succeeded:,} of {calls:,}", "calls succeeded")


def _attempts(event_index: EventIndex, now_ms: float) -> BigNumber:
    return _count(event_index.count("attempt", now_ms), "attempt")


def _count(count: int, noun: str, alarming: bool = False) -> BigNumber:
    return BigNumber(f"{count:,}", noun if count == 1 else f"{noun}s", alarming)
