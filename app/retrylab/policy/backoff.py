"""How long to wait before a retry."""

from retrylab.policy.model import Retry


def delay_ms(retry: Retry, number: int) -> float:
    """The capped delay before retry `number`, counted from 1, with no jitter."""
    delay = retry.base_delay_ms
    if retry.backoff == "incremental":
        delay *= number
    elif retry.backoff == "exponential" and delay:
        try:
            delay *= float(retry.multiplier) ** (number - 1)
        except OverflowError:
            return retry.max_delay_ms
    elif retry.backoff == "list":
        delay = retry.delays_ms[min(number, len(retry.delays_ms)) - 1]
    return delay if delay <= retry.max_delay_ms else retry.max_delay_ms


def jittered_ms(retry: Retry, delay: float, previous_ms: float, chance: float) -> float:
    """`delay` spread by `chance`, a draw from 0 to 1.

    `previous_ms` is this function's last result for the call, or the base delay at first.
    """
    jitter = retry.jitter
    if jitter is None:
        return delay
    if jitter.kind == "scale":
        return delay * (jitter.min + chance * (jitter.max - jitter.min))
    if jitter.kind == "add":
        return delay + chance * jitter.max_ms
    base = retry.base_delay_ms
    return min(retry.max_delay_ms, base + chance * (3 * previous_ms - base))
