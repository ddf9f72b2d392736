"""Signs that two layers of an app each resend a request, so that their attempts multiply."""

from statistics import median
from typing import NamedTuple

from retrylab.audit.inference.evidence import Evidence
from retrylab.audit.inference.waits import Waits
from retrylab.audit.model import Failure


class Layers(NamedTuple):
    failure: Failure
    attempts: int
    inner: int | None = None  # the attempts that the inner layer makes for each of the outer one's

    @property
    def outer(self) -> int | None:
        return self.attempts // self.inner if self.inner else None


def layers_in(evidence: Evidence, waits: Waits) -> Layers | None:
    """Looks for a rhythm in the waits, and for a failure that gets extra, immediate resends."""
    usual = evidence.most_retries + 1
    if evidence.failure and any(each.gave_up for each in evidence.schedules):
        # A list of jittered waits can show a rhythm by chance, so compare their whole ranges.
        ranges = [(min(each), max(each)) for each in waits.by_retry]
        if inner := _rhythm(ranges, waits.noise_ms):
            return Layers(evidence.failure, usual, inner)
    for call in evidence.of("layers"):
        if not (call.probe.failure and call.gave_up and len(call.attempts) > usual > 1):
            continue
        attempts = len(call.attempts)
        if inner := _rhythm([(wait, wait) for wait in call.waits_ms], waits.noise_ms):
            return Layers(call.probe.failure, attempts, inner)
        at_once = sum(wait < waits.noise_ms for wait in call.waits_ms)
        if at_once > sum(wait < waits.noise_ms for wait in waits.medians_ms):
            whole = attempts % usual == 0
            return Layers(call.probe.failure, attempts, attempts // usual if whole else None)
    return None


def _rhythm(ranges: list[tuple[float, float]], noise_ms: float) -> int | None:
    """The length of a group of attempts that repeats, with a wait of another kind between."""
    attempts = len(ranges) + 1
    for inner in range(2, attempts // 2 + 1):
        if attempts % inner:
            continue
        places = [ranges[place::inner] for place in range(inner)]
        *within, between = places
        alike = all(not _apart(each, place[0], noise_ms) for place in within for each in place)
        first_ms = median(high for _, high in within[0])
        last_ms = median(high for _, high in within[-1])
        # Either the outer wait stands out, or the inner layer's backoff starts afresh after it.
        stands_out = all(
            each > within[0][0] and _apart(each, within[0][0], noise_ms) for each in between
        )
        if alike and (stands_out or last_ms > 1.5 * first_ms + noise_ms):
            return inner
    return None


def _apart(one: tuple[float, float], other: tuple[float, float], noise_ms: float) -> bool:
    (_, lower_ms), (upper_ms, _) = sorted([one, other])
    return upper_ms > 1.3 * lower_ms + noise_ms
