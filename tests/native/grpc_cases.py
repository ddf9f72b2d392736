"""What the gRPC export must do against a real server."""

from dataclasses import dataclass

from native.http_cases import policy
from retrylab.codegen.native.grpc import STATUS_CODES
from retrylab.policy.model import PRESETS, Policy

DOWN = "UNAVAILABLE"
UP_TO_2_S_EARLY = (2990, 9000)  # for a timeout of 5 s


@dataclass
class GrpcCase:
    """`script` holds the server's answers: a code, a code with trailers, or "hang".

    `waits_ms` are the delays before jitter, and `lasts_ms` is a range for the last call.
    """

    name: str
    policy: Policy
    script: list
    results: list
    requests: int
    waits_ms: list | None = None
    lasts_ms: tuple = (0, 60_000)
    server: str = "up"  # or "closed"
    service: str = "Cases"  # the one that the export names
    shows: tuple = ()


GRPC_CASES = [
    GrpcCase("a listed code is retried", policy(), [DOWN, DOWN, "OK"], ["OK"], 3),
    GrpcCase(
        "a method that was not named is not", policy(), [DOWN, "OK"], [DOWN], 1, service="Writes"
    ),
    GrpcCase("another code is not", policy(), ["INTERNAL"], ["INTERNAL"], 1),
    GrpcCase("no retries", policy(maxRetries=0), [DOWN], [DOWN], 1),
    GrpcCase(
        "a lone attempt has its timeout",
        *(policy({"attemptMs": 5000}, maxRetries=0), ["hang"], ["DEADLINE_EXCEEDED"], 1),
        lasts_ms=UP_TO_2_S_EARLY,
        shows=("timeouts.attemptMs", "up to 2 s early"),
    ),
    GrpcCase(
        "a short timeout is over before the call starts",
        *(policy({"totalMs": 900}), ["OK"], ["DEADLINE_EXCEEDED"], 0),
        shows=("timeouts.totalMs", "up to 2 s early"),
    ),
    GrpcCase(
        "exponential and capped",
        policy(maxRetries=4, backoff="exponential", baseDelayMs=100, multiplier=4, maxDelayMs=900),
        *([DOWN], [DOWN], 5, [100, 400, 900, 900]),
    ),
    GrpcCase(
        "a huge multiplier",
        policy(backoff="exponential", multiplier=1e300, maxDelayMs=200),
        *([DOWN], [DOWN], 3, [10, 200]),
    ),
    GrpcCase(
        "the budget stops retries at half, and successes refill it",
        policy(budget={"maxTokens": 4, "tokenRatio": 1.5}),
        [DOWN, DOWN, DOWN, "OK", "OK", DOWN],
        [DOWN, DOWN, "OK", "OK", DOWN],
        7,
    ),
    GrpcCase("the preset", PRESETS.resolve("grpc"), [DOWN], [DOWN], 4, [100, 200, 400]),
    GrpcCase(
        "five attempts at most",
        *(policy(maxRetries=9), [DOWN], [DOWN], 5),
        shows=("retry.maxRetries", "at most 4 retries"),
    ),
    GrpcCase(
        "no delay",
        *(policy(baseDelayMs=0), [DOWN], [DOWN], 3, [5, 5]),
        shows=("retry.baseDelayMs", "raised to 5 ms"),
    ),
    GrpcCase(
        "its own jitter",
        policy(maxRetries=4, baseDelayMs=300, jitter={"min": 0, "max": 0.1}),
        *([DOWN], [DOWN], 5, [300] * 4),
        shows=("retry.jitter", "0.8 to 1.2"),
    ),
    GrpcCase(
        "pushback replaces the wait",
        policy(baseDelayMs=3000),
        [(DOWN, {"grpc-retry-pushback-ms": "100"}), (DOWN, {"retry-after": "20"}), "OK"],
        *(["OK"], 3, [100, 3000]),
        shows=("retry.retryAfter", "grpc-retry-pushback-ms"),
    ),
    *(
        GrpcCase(
            f"{status} stands for {code}",
            *(policy(onStatus=[status, 418], onError=[]), [code, "UNKNOWN"], ["UNKNOWN"], 2),
            shows=("retry.onStatus", f"{status} as {code}. It has no code for 418"),
        )
        for status, code in STATUS_CODES.items()
    ),
    GrpcCase(
        "any network error is retried",
        *(policy(onStatus=[], onError=["dns"], baseDelayMs=200), [], [DOWN], 0),
        lasts_ms=(320, 60_000),
        server="closed",
        shows=("retry.onError", "all of them are retried"),
    ),
    GrpcCase(
        "a named method is resent with no key",
        *(policy(unsafeMethods="keyed"), [DOWN, "OK"], ["OK"], 2),
        shows=("retry.unsafeMethods", "no key is added"),
    ),
    GrpcCase(
        "an attempt that hangs uses up the call",
        *(policy({"attemptMs": 100, "totalMs": 5000}), ["hang"], ["DEADLINE_EXCEEDED"], 1),
        lasts_ms=UP_TO_2_S_EARLY,
        shows=("timeouts.attemptMs", "lasts until totalMs"),
    ),
    GrpcCase(
        "a wait that is too long uses up the call",
        *(policy({"totalMs": 5000}, baseDelayMs=20_000), [DOWN], ["DEADLINE_EXCEEDED"], 1),
        lasts_ms=UP_TO_2_S_EARLY,
        shows=("timeouts.totalMs", "DEADLINE_EXCEEDED"),
    ),
    GrpcCase(
        "no breaker",
        *(policy(breaker={"failureThreshold": 1}), ["INTERNAL"], ["INTERNAL"] * 2, 2),
        shows=("breaker", "There is none"),
    ),
    GrpcCase(
        "a refused call waits",
        *(policy({"totalMs": 5000}, device={"whenOffline": "wait"}), [], ["DEADLINE_EXCEEDED"], 0),
        lasts_ms=UP_TO_2_S_EARLY,
        server="closed",
        shows=("device.whenOffline", "refuses connections"),
    ),
    GrpcCase(
        "nothing cancels a call",
        *(policy(device={}), [DOWN], [DOWN], 3),
        shows=("device.whenBackgrounded", "unless the app cancels"),
    ),
]
