"""Why each thing happened to a call, in plain sentences."""

from collections import Counter
from collections.abc import Iterator
from http import HTTPStatus
from itertools import islice
from typing import NamedTuple

from retrylab.analysis.calls.transports import TRANSPORT_TITLES
from retrylab.formats.errors import quoted
from retrylab.formats.units import counted, listed, rough_duration
from retrylab.policy.breaker import BreakerState
from retrylab.policy.model import BreakerSettings, Policy
from retrylab.record.model.entries import Attempt, CallRecord, Hold

BREAKER_TITLES = {"closed": "Closed", "open": "Open", "halfOpen": "Half open", "off": "Off"}
_GAVE_UP = {
    "notRetryable": "Not retried",
    "unsafe": "Not safe to resend",
    "exhausted": "Gave up",
    "retryAfter": "Retry-After too long",
    "budget": "Budget spent",
    "deadline": "Out of time",
    "gaveUp": "Gave up",
}
_TOLD_AT_EACH_END = 4
_ONLY_A_RESET = (
    "The app had already reached the proxy, so it met a reset after sending its request. To fail "
    "it before it sends, use connections: refused."
)


class Explanation(NamedTuple):
    at_ms: float
    text: str
    attempt: int | None = None  # its index, if the line is about one
    until_ms: float | None = None  # when the attempt or the hold ended

    @property
    def when(self) -> str:
        """`1.20 s` for a moment, and `1.20–6.20 s` for what took some time."""
        start, end = (f"{ms / 1000:.2f}" for ms in (self.at_ms, self.until_ms or self.at_ms))
        return f"{start} s" if start == end else f"{start}–{end} s"


def caption(call: CallRecord) -> str:
    """A few words on how a call came out."""
    last = call.attempts[-1] if call.attempts else None
    retries = call.retries
    if call.outcome == "rejected":
        return "Retry rejected" if last else "Rejected, not sent"
    if call.outcome == "success" and last:
        text = f"{_result(call, last)} on retry {retries}" if retries else _result(call, last)
        text += " after a refresh" * any(attempt.led_to_refresh for attempt in call.attempts)
        text += ", breaker opened" * (last.moved_breaker_to == "open")
        return f"{text}, the probe" if last.probe else text
    if call.reason is None:
        return "Cancelled" if call.outcome else "Ending unknown"
    text = _GAVE_UP[call.reason]
    if last and call.reason == "notRetryable":
        ending = f" on retry {retries}, stopped" if retries else ", not retried"
        text = f"{_result(call, last)}{ending}"
    if last and call.reason == "gaveUp":
        # The app may only be waiting, so this does not say that it gave up.
        ending = f" on retry {retries}, no more seen" if retries else ", no retry seen"
        text = f"{_result(call, last)}{ending}"
    opened = "open" in (call.moved_breaker_to, last and last.moved_breaker_to)
    return f"{text}, breaker opened" if opened else text


def _result(call: CallRecord, attempt: Attempt) -> str:
    """What the app met, in a word or two."""
    if attempt.succeeded and call.is_stream:
        return "Closed"
    return attempt.failure.partition(":")[0] or str(
        attempt.status or attempt.app_saw or attempt.error or "a cancel"
    )


def result_text(attempt: Attempt) -> str:
    if attempt.status is not None:
        text = status_text(attempt.status)
        if attempt.failed_body:
            text += f", with {quoted(attempt.failed_body)} in its body"
        elif attempt.failure:
            text = attempt.failure.removesuffix(".")
    elif attempt.error:
        text = f"{attempt.cause or attempt.error}{'' if attempt.sent else ', nothing was sent'}"
    else:
        return "cancelled"
    return f"{text} (injected)" if attempt.injected else text


def status_text(status: int) -> str:
    try:
        return f"{status} {HTTPStatus(status).phrase}"
    except ValueError:
        return str(status)


def explain(call: CallRecord, policy: Policy | None, *, reach: bool = True) -> list[Explanation]:
    """Without a `policy` it tells only what was seen, and gives no reasons.

    With `reach`, it says of each attempt whether its request reached the server.
    """
    lines = [Explanation(hold.start_ms, _held(hold), None, hold.end_ms) for hold in call.holds]
    for index, attempt in enumerate(call.attempts):
        sentences = [_attempted(index + 1, attempt), _reach(attempt) * reach]
        sentences += [f"It followed a {each.status} to {each.url}." for each in attempt.redirects]
        sentences += attempt.notes
        sentences += _decided(call, attempt, policy) if policy else _observed(call, index)
        text = " ".join(filter(None, sentences))
        lines.append(Explanation(attempt.start_ms, text, index, attempt.end_ms))
    for number, start_ms in enumerate(call.running, len(call.attempts) + 1):
        lines.append(Explanation(start_ms, f"Attempt {number} has not ended."))
    if call.end_ms is not None and (ending := _ended_between_attempts(call, policy)):
        lines.append(Explanation(call.end_ms, ending))
    return sorted(lines, key=lambda line: line.at_ms)


def summed_up(call: CallRecord, lines: list[Explanation]) -> list[Explanation]:
    """A long run of attempts keeps its start and its end, and the rest becomes one line."""
    middle = lines[_TOLD_AT_EACH_END:-_TOLD_AT_EACH_END]
    attempts = [call.attempts[line.attempt] for line in middle if line.attempt is not None]
    if len(attempts) <= _TOLD_AT_EACH_END:
        return lines
    results = Counter(_result(call, attempt) for attempt in attempts).most_common(5)
    told = listed(f"{result} ({counted(count, 'time')})" for result, count in results)
    text = f"{len(attempts):,} more attempts followed, and ended in {told}."
    between = Explanation(middle[0].at_ms, text, None, middle[-1].until_ms)
    return [*lines[:_TOLD_AT_EACH_END], between, *lines[-_TOLD_AT_EACH_END:]]


def _decided(call: CallRecord, attempt: Attempt, policy: Policy) -> Iterator[str]:
    if attempt.led_to_refresh:
        yield "The flow runs its refresh step and then tries once more, which uses no retry."
        if call.reason == "notRetryable" and attempt is call.attempts[-1]:
            yield "That step failed, so the 401 stands."
    elif attempt.wait_ms is not None:
        yield _waiting(attempt, policy)
    elif call.outcome == "failed" and attempt is call.attempts[-1]:
        yield _why_it_stopped(call, attempt, policy)
    yield _breaker_moved(attempt.moved_breaker_to, attempt.probe, policy)


def _observed(call: CallRecord, index: int) -> Iterator[str]:
    attempt = call.attempts[index]
    if attempt.resent_by:
        yield f"{TRANSPORT_TITLES[attempt.resent_by]} sent it by itself, on another connection."
    if attempt.app_saw == "reset":
        yield _ONLY_A_RESET
    if index and call.attempts[index - 1].end_ms > attempt.start_ms:
        yield f"It began while attempt {index} was still running."
    if attempt.status and attempt.response and not attempt.succeeded:
        asked = (value for name, value in attempt.response.headers if name.lower() == "retry-after")
        yield from (f"The answer had Retry-After: {value[:40]}." for value in islice(asked, 1))
    if attempt.wait_ms is not None:
        yield f"The next attempt came {rough_duration(attempt.wait_ms)} later."
    elif call.outcome == "failed" and attempt is call.attempts[-1]:
        yield "No further attempt was seen."


def _reach(attempt: Attempt) -> str:
    if attempt.reached:
        return "RetryLab passed the request on."
    if attempt.before_request:
        return "RetryLab passed nothing on, and the request is unknown."
    if attempt.status is not None:
        return "RetryLab did not pass it on." if attempt.injected else ""
    # Of an attempt that sent nothing, its first sentence has already said so.
    return "RetryLab did not pass it on in full." if attempt.sent else ""


def _held(hold: Hold) -> str:
    if hold.end_ms is None:
        return "The device is offline. Waiting for the network, which uses no retry."
    waited = rough_duration(hold.end_ms - hold.start_ms)
    return f"The device was offline. Waited {waited} for the network, which uses no retry."


def _attempted(number: int, attempt: Attempt) -> str:
    subject = f"Attempt {number}{', a probe for the breaker,' if attempt.probe else ''}"
    took = rough_duration(attempt.end_ms - attempt.start_ms)
    if attempt.cancelled:
        sent = "Its request was already on its way" if attempt.sent else "Nothing had been sent"
        return f"{subject} was cancelled after {took}. {sent}."
    if attempt.succeeded:
        return f"{subject} succeeded in {took}: {result_text(attempt)}."
    if attempt.error and attempt.response and attempt.response.status == 101:
        return f"{subject} opened, and broke after {took}: {result_text(attempt)}."
    return f"{subject} failed: {result_text(attempt)}."


def _waiting(attempt: Attempt, policy: Policy) -> str:
    wait, delay, jittered = attempt.wait_ms or 0, attempt.delay_ms or 0, attempt.jittered_ms or 0
    backoff = _backoff_sum(delay, jittered, policy)
    header, asked = policy.retry.retry_after, attempt.retry_after_ms
    name = attempt.wait_header or "Retry-After"
    if asked is None:
        how = backoff
    elif header is None:
        how = f"{backoff}; the policy ignores Retry-After: {rough_duration(asked)}"
    elif header.combine == "add":
        how = f"{backoff}, plus {name}: {rough_duration(asked)}"
    elif asked >= jittered:
        how = f"as {name} asks, which is longer than the backoff's {rough_duration(jittered)}"
    else:
        how = f"{backoff}, which is longer than {name}: {rough_duration(asked)}"
    return f"Waiting {rough_duration(wait)} ({how})."


def _backoff_sum(delay: float, jittered: float, policy: Policy) -> str:
    retry = policy.retry
    if retry.jitter and retry.jitter.kind == "decorrelated":
        return "decorrelated jitter" + (", at the cap" if jittered == retry.max_delay_ms else "")
    if retry.backoff == "list":
        capped = delay not in retry.delays_ms and delay == retry.max_delay_ms
    else:
        capped = retry.base_delay_ms != delay == retry.max_delay_ms
    text = f"{'the cap of ' if capped else ''}{rough_duration(delay)}"
    if retry.jitter is None:
        source = (
            "from the list of delays" if retry.backoff == "list" else f"{retry.backoff} backoff"
        )
        return f"{text if capped else source}, no jitter"
    if retry.jitter.kind == "add":
        return f"{text} + {rough_duration(jittered - delay)} jitter"
    return f"{text} × {jittered / delay:.2f} jitter" if delay else text


def _why_it_stopped(call: CallRecord, attempt: Attempt, policy: Policy) -> str:
    retry = policy.retry
    match call.reason:
        case "notRetryable":
            if attempt.failure:
                return "The policy retries an error in an answer's body only if onBody names it."
            what = f"status {attempt.status}" if attempt.status else f"{attempt.error} errors"
            return f"The policy does not retry {what}."
        case "unsafe":
            method = call.request.method if call.request else "request"
            return f"The server may have acted on this {method}, so the policy does not resend it."
        case "exhausted":
            return "No retries are left." if retry.max_retries else "The policy makes no retries."
        case "retryAfter" if retry.retry_after:
            asked, most = attempt.retry_after_ms or 0, retry.retry_after.max_ms
            return (
                f"{attempt.wait_header or 'Retry-After'} asks for {rough_duration(asked)}, "
                f"and the policy waits {rough_duration(most)} at most."
            )
        case "budget":
            return "The retry budget is down to half of its tokens, so there is no retry."
    total = policy.timeouts.total_ms or 0
    if attempt.end_ms >= call.start_ms + total - 0.002:  # times in a file are rounded
        return f"The call's {rough_duration(total)} are up."
    return f"The next wait would run past the call's {rough_duration(total)}, so it gives up now."


def _ended_between_attempts(call: CallRecord, policy: Policy | None) -> str:
    if call.outcome == "rejected":
        what = "The retry was not sent" if call.attempts else "Nothing was sent"
        return f"Rejected: {call.cause or 'the breaker refused it'}. {what}."
    if call.outcome == "cancelled":
        return f"Cancelled{': ' if call.cause else ''}{call.cause}."
    waiting = not call.attempts or call.attempts[-1].wait_ms is not None
    waiting = waiting or (call.attempts[-1].led_to_refresh and call.reason == "deadline")
    if policy and call.outcome == "failed" and waiting:
        total = rough_duration(policy.timeouts.total_ms or 0)
        probe = any(attempt.probe for attempt in call.attempts)
        moved = _breaker_moved(call.moved_breaker_to, probe, policy)
        return f"The call's {total} ran out while it waited. {moved}".strip()
    return ""


def _breaker_moved(state: BreakerState | None, probe: bool, policy: Policy) -> str:
    breaker = policy.breaker
    if state is None or breaker is None:
        return ""
    which = "this host's breaker" if breaker.per == "host" else "the breaker"
    if state == "closed":
        return f"No probe failed, so {which} closes."
    why = "A probe failed" if probe else _why_it_opened(breaker)
    return f"{why}, so {which} opens for {rough_duration(breaker.open_ms)}."


def _why_it_opened(breaker: BreakerSettings) -> str:
    among = f"among the last {breaker.window:,}" if breaker.window else "in a row"
    if breaker.window_ms:
        among = f"in the last {rough_duration(breaker.window_ms)}"
    if breaker.failure_percent:
        which = among if breaker.window_ms else f"in its window of {breaker.window:,}"
        return f"At least {breaker.failure_percent:g}% of the {breaker.counts} {which} have failed"
    failures = counted(breaker.failure_threshold, f"failed {breaker.counts.removesuffix('s')}")
    return f"That makes {failures} {among}"
