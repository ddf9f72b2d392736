"""How long to wait before a retry."""

from collections.abc import Callable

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
    return jitter_of(retry)(delay, previous_ms, chance)


def jitter_of(retry: Retry) -> Callable[[float, float, float], float]:
    """`jittered_ms` for one policy, with its settings read only once."""
    jitter = retry.jitter
    if jitter is None:
        return lambda delay, _previous_ms, _chance: delay
    if jitter.kind == "scale":
        lowest, width = jitter.min, jitter.max - jitter.min
        return lambda delay, _previous_ms, chance: delay * (lowest + chance * width)
    if jitter.kind == "add":
        most_ms = jitter.max_ms
        return lambda delay, _previous_ms, chance: delay + chance * most_ms
    base, cap = retry.base_delay_ms, retry.max_delay_ms
    return lambda _delay, previous_ms, chance: min(cap, base + chance * (3 * previous_ms - base))
