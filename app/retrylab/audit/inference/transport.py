"""Telling the resends of an app's transport from the retries of its own policy.

Browsers, OkHttp and Go send a request again at once when a reused connection breaks, and the first
two also after a 408. The app never learns of it. The server does get the request twice, but the
resend says nothing about the app's limit, waits or deadline.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

from retrylab.analysis.calls.transports import TRANSPORT_TITLES
from retrylab.audit.model import AuditedOperation, Failure, ProbeResult, SeenAttempt

BROWSER = TRANSPORT_TITLES["browser"]
_RESENT_AFTER: tuple[Failure, ...] = ("reset", 408)
_AT_ONCE_MS = 50
_AT_ONCE_IF_KNOWN_MS = 300  # a known transport is given time to load its code on a busy machine


def without_transport_resends(
    operation: AuditedOperation, results: Sequence[ProbeResult]
) -> list[ProbeResult]:
    """The probes as the app's own code saw them."""
    merged = list(results)
    for failure in _RESENT_AFTER:
        suspects = {
            place: resends
            for place, each in enumerate(results)
            if each.probe.failure == failure and (resends := _suspected(operation, each))
        }
        sender = _sender(operation, failure, results) if suspects else "app"
        for place, resends in suspects.items():
            if sender == "transport":
                merged[place] = _merged(results[place], resends)
            elif sender is None:
                merged[place] = replace(results[place], doubtful=True)
    return merged


def _suspected(operation: AuditedOperation, call: ProbeResult) -> list[int]:
    """The places of the attempts that came as a transport's resend would."""
    at_once_ms = (
        _AT_ONCE_IF_KNOWN_MS if operation.transport else _AT_ONCE_MS
    ) + 3 * call.lateness_ms
    places: list[int] = []
    for place, (before, after) in enumerate(pairwise(call.attempts), 1):
        failure = before.reply.failure
        # OkHttp resends after one 408 on any connection, but not after two in a row.
        first_408 = failure == 408 and operation.transport != BROWSER and place - 1 not in places
        # On a stream that had opened, the app has had its answer, and so it reconnects by itself.
        opened = operation.is_stream and place == 1
        resendable = first_408 or (failure in _RESENT_AFTER and before.reused and not opened)
        if resendable and after.start_ms - before.end_ms < at_once_ms:
            places.append(place)
    return places


def _sender(
    operation: AuditedOperation, failure: Failure, results: Sequence[ProbeResult]
) -> Literal["app", "transport"] | None:
    """Compares a call that met this failure every time with one that met another."""
    lasting = [each for each in results if each.probe.purpose in ("schedule", "layers")]
    lasting = [each for each in lasting if each.retries and not each.mixed_up]
    own = [each for each in lasting if each.probe.failure not in _RESENT_AFTER and each.waits_ms]
    calls = [each for each in lasting if each.probe.failure == failure and each.waits_ms]
    if not calls:
        return None
    call = max(calls, key=lambda each: len(_suspected(operation, each)))
    if not (suspected := _suspected(operation, call)):
        return "app"  # a transport would have done it again
    if operation.transport == BROWSER:
        return "transport"
    if not own:
        return "transport" if operation.transport or len(suspected) == call.retries else None
    if call.gave_up and all(each.retries != call.retries for each in own):
        return "transport"
    resent_ms = call.attempts[suspected[0]].start_ms - call.attempts[suspected[0] - 1].end_ms
    own_ms = min(each.waits_ms[0] for each in own)
    sooner = own_ms > 2 * resent_ms + _AT_ONCE_MS
    return "transport" if sooner and (len(suspected) == call.retries or not call.gave_up) else "app"


def _merged(call: ProbeResult, resends: list[int]) -> ProbeResult:
    attempts: list[SeenAttempt] = []
    for place, attempt in enumerate(call.attempts):
        if place in resends:
            first = attempts.pop()
            attempts.append(replace(attempt, start_ms=first.start_ms, call=first.call))
        else:
            attempts.append(attempt)
    return replace(call, attempts=tuple(attempts), resends=len(resends))
