"""What a policy would do in a probe, by the engine itself."""

from typing import NamedTuple, cast

from retrylab.audit.model import ERRORS, Probe, status_of
from retrylab.policy.breaker import Breaker
from retrylab.policy.budget import Budget
from retrylab.policy.call import Call, Reason
from retrylab.policy.model import ErrorKind, Policy

_CLOCK_ERROR = 0.1  # a retry that falls this near the deadline may go either way


class Prediction(NamedTuple):
    retries: int
    stopped_by: Reason | None  # None after a success, or where the breaker refused


def predictions(
    policy: Policy, method: str, probe: Probe, noise_ms: float
) -> tuple[Prediction, Prediction]:
    """With the fewest retries and with the most, over all jitter and timing noise."""
    return (
        _play(policy, method, probe, 1, 1 + _CLOCK_ERROR, noise_ms),
        _play(policy, method, probe, 0, 1 - _CLOCK_ERROR, 0),
    )


def _play(
    policy: Policy, method: str, probe: Probe, chance: float, pace: float, noise_ms: float
) -> Prediction:
    breaker = Breaker(policy.breaker) if policy.breaker else None
    budget = Budget(policy.budget) if policy.budget else None
    call, now_ms = Call(policy, method, 0, lambda _: chance, breaker, budget), noise_ms
    while call.gate(now_ms) == "go":
        failure = probe.reply_to(call.attempts - 1).failure
        if failure == "timeout":
            now_ms += (call.attempt_ends_by_ms(now_ms) - now_ms) * pace
        if failure in ERRORS:
            wait = call.settle(now_ms, None, cast("ErrorKind", failure))
        else:
            wait = call.settle(now_ms, status_of(failure) or 200)
        if wait is None:
            break
        now_ms += wait.ms * pace + noise_ms
    return Prediction(max(0, call.attempts - 1), call.reason)
