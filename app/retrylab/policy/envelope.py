"""What a policy can do at best, typically and at worst, before anything runs."""

import math
from typing import NamedTuple

from retrylab.policy.backoff import delay_ms, jittered_ms
from retrylab.policy.model import Policy, Retry


class WaitRange(NamedTuple):
    least_ms: float
    typical_ms: float
    most_ms: float


def wait_ranges(retry: Retry) -> list[WaitRange]:
    """The wait before each retry, when no Retry-After is given."""
    return list(map(WaitRange, _waits(retry, 0), _waits(retry, 0.5), _waits(retry, 1)))


def longest_call_ms(policy: Policy, *, with_retry_after: bool = True) -> float:
    """Every attempt times out and every wait is its longest. Infinite if nothing bounds it."""
    retry, total_ms = policy.retry, policy.timeouts.total_ms or math.inf
    if policy.device.when_offline == "wait":
        return total_ms
    if not retry.lists_failures:
        return min(total_ms, policy.timeouts.attempt_ms)
    waits = _waits(retry, 1)
    if with_retry_after and (retry.on_status or retry.on_body) and (header := retry.retry_after):
        adds = header.combine == "add"
        waits = [wait + header.max_ms if adds else max(wait, header.max_ms) for wait in waits]
    return min(total_ms, sum(waits) + (retry.max_retries + 1) * policy.timeouts.attempt_ms)


def _waits(retry: Retry, chance: float) -> list[float]:
    waits = [retry.base_delay_ms]
    for number in range(1, retry.max_retries + 1):
        waits.append(jittered_ms(retry, delay_ms(retry, number), waits[-1], chance))
    return waits[1:]
