"""Probes, waits and jitter in a few words."""

import json
from collections.abc import Sequence

from retrylab.audit.inference.differences import Difference
from retrylab.audit.inference.time_limits import TimeRange
from retrylab.audit.model import Failure, Probe, ProbeResult, SeenAttempt
from retrylab.formats.units import counted, listed, rough_duration
from retrylab.policy.model import Retry

_MAX_LISTED_WAITS = 8
_FAILURE_NAMES = {"reset": "a reset", "timeout": "no answer"}


def failure_name(failure: Failure | None) -> str:
    return _FAILURE_NAMES.get(str(failure), str(failure))


def probe_title(probe: Probe) -> str:
    name, first = failure_name(probe.failure), probe.replies[0]
    asks = "Retry-After:" if isinstance(probe.failure, int) else "a pushback, in seconds, of"
    title = {
        "clean": "a clean call, which reaches the server",
        "once": f"{name}, once",
        "twice": f"{name}, twice",
        "schedule": f"{name}, every time",
        "layers": f"{name}, every time",
        "retryAfter": f"{name} with {asks} {first.retry_after_s}",
        "slow": f"{name} after {rough_duration(first.delay_ms)}, every time",
        "rest": "a good answer, to let the app recover",
        "breaker": f"{name}, every time, to find a breaker",
    }[probe.purpose]
    return title[0].upper() + title[1:]


def result_text(result: ProbeResult) -> str:
    if not result.attempts:
        return "Skipped" if result.ending == "skipped" else "The app sent nothing"
    ending = {"finished": "", "cutOff": ", then cut off", "skipped": ", then skipped"}
    resends = f" and {counted(result.resends, 'resend')} by its transport" * bool(result.resends)
    return counted(len(result.attempts), "attempt") + resends + ending[result.ending]


def attempt_text(attempt: SeenAttempt) -> str:
    if attempt.abandoned:
        return f"hung up after {rough_duration(attempt.took_ms)}"
    return "good answer" if not attempt.failed else str(attempt.reply.failure)


def series(waits_ms: Sequence[float]) -> str:
    """Such as `0.1, 0.2 and 0.4 s`."""
    shown = waits_ms[:_MAX_LISTED_WAITS]
    in_ms = max(shown) < 100
    numbers = [
        f"{round(ms)}" if in_ms else f"{round(ms / 1000, 2 if ms < 3000 else 1):g}" for ms in shown
    ]
    unit = "ms" if in_ms else "s"
    if len(set(numbers)) == 1 and len(shown) > 1:
        return f"{numbers[0]} {unit} each time"
    if len(shown) < len(waits_ms):
        return f"{', '.join(numbers)} {unit} and so on"
    return f"{listed(numbers)} {unit}"


def jitter_text(retry: Retry) -> str:
    jitter = retry.jitter
    if jitter is None:
        return "none"
    if jitter.kind == "scale":
        return f"{jitter.min:g} to {jitter.max:g} times the delay"
    if jitter.kind == "add":
        return f"up to {rough_duration(jitter.max_ms)} added"
    return "up to 3 times the wait before"


def difference_text(difference: Difference) -> str:
    field, expected, observed = difference
    found = "the app did otherwise" if observed is None else f"{json.dumps(observed)} was observed"
    return f"{field} should be {json.dumps(expected)}, but {found}."


def about(times: TimeRange) -> str:
    if times.is_narrow:
        return rough_duration(times.middle_ms)
    return f"between {rough_duration(times.low_ms)} and {rough_duration(times.high_ms)}"
