"""Seeded random policies, each under overlapping calls, outages and cancellations."""

from dataclasses import replace
from functools import cache
from itertools import count, islice
from random import Random

from conformance.cases import TYPED_KEY, Answer, Case, Script, Step, fails, hangs, policy
from conformance.reference import expected
from conformance.rule_cases import RULE_CASES
from conformance.version_2_cases import VERSION_2_CASES
from retrylab.formats.document import validate
from retrylab.policy.model import Policy
from support.error_kinds import ERROR_KINDS

RANDOM_CASES = 300
STATUSES = (404, 408, 429, 500, 502, 503, 504)
SPAN_MS = 40_000
ORIGINS = ("http://a.test", "https://a.test", "https://b.test:8443")
WAIT_HEADERS = ("Retry-After", "Retry-After-Ms", "X-RateLimit-Reset")


@cache
def all_cases():
    """Cases that hang on the order of calls at one instant are left out: the contract has none."""
    drawn = (_case(seed) for seed in count())
    settled = (case for case in drawn if expected(case) == expected(case, tie_order=-1))
    return [*RULE_CASES, *VERSION_2_CASES, *islice(settled, RANDOM_CASES)]


def _case(seed):
    chance = Random(seed)
    case = Case(
        f"random {seed}",
        _policy(chance),
        tuple(_script(chance) for _ in range(chance.randint(4, 14))),
        (*_spell(chance, "online", 0.5), *_spell(chance, "foreground", 0.25)),
        tuple(chance.random() for _ in range(17)),
    )
    return _in_version_2(case, chance) if seed % 2 else case


def _in_version_2(case, chance):
    between, either = chance.uniform, lambda *options: chance.choice(options)
    data = case.policy.model_dump(exclude={"version"})
    delays_ms = [between(0, 3000) for _ in range(chance.randint(1, 4))]
    data["retry"] |= either({}, {"backoff": "list", "delaysMs": delays_ms})
    data["retry"]["onBody"] = either([], ["BUSY"], ["LATER", "BUSY"])
    if data["retry"]["retryAfter"]:
        data["retry"]["retryAfter"]["headers"] = chance.sample(WAIT_HEADERS, chance.randint(1, 3))
    if data["breaker"]:
        rate = {"failurePercent": between(10, 100), "minResults": chance.randint(1, 4)}
        in_time = {"window": None, "windowMs": between(1000, 20_000)}
        data["breaker"] |= either({}, in_time, rate | in_time, rate | {"window": 5})
        data["breaker"]["per"] = either("device", "host")

    def with_more(answer):
        headers = [(name, str(chance.randint(0, 3000))) for name in WAIT_HEADERS[1:2]]
        headers += [(name, str(chance.randint(0, 80) / 8)) for name in WAIT_HEADERS[2:]]
        more = {"headers": tuple(chance.sample(headers, chance.randint(0, 2)))}
        more["body"] = either(b"", b"fine", b"so BUSY", b"BUSY, try LATER")
        return replace(answer, **more) if answer.status not in (None, 204, 304) else answer

    calls = tuple(
        replace(script, origin=either(*ORIGINS), answers=tuple(map(with_more, script.answers)))
        for script in case.calls
    )
    return replace(case, policy=validate(Policy, data), calls=calls)


def _policy(chance):
    between, either = chance.uniform, lambda *options: chance.choice(options)
    threshold = chance.randint(1, 4)
    breaker = {
        "failureThreshold": threshold,
        "window": either(None, threshold + chance.randint(0, 4)),
        "openMs": between(200, 9000),
        "probes": chance.randint(1, 3),
        "counts": either("calls", "attempts"),
    }
    retry_after = {"maxMs": between(500, 9000), "combine": either("max", "add")}
    return policy(
        {"attemptMs": between(500, 5000), "totalMs": either(None, between(1000, 20_000))},
        either(None, breaker, breaker),
        either(None, {"maxTokens": between(2, 20), "tokenRatio": between(0, 2)}),
        {"whenOffline": either("retry", "wait"), "whenBackgrounded": either("cancel", "continue")},
        maxRetries=chance.randint(0, 7),
        backoff=either("fixed", "incremental", "exponential"),
        baseDelayMs=between(1, 1500),
        multiplier=between(1, 4),
        maxDelayMs=between(500, 8000),
        jitter=either(
            None,
            {"kind": "scale", "min": between(0, 1), "max": between(1, 2)},
            {"kind": "add", "maxMs": between(0, 2000)},
            {"kind": "decorrelated"},
        ),
        onStatus=[status for status in STATUSES if chance.random() < 0.8],
        onError=[error for error in ERROR_KINDS if chance.random() < 0.8],
        retryAfter=either(None, retry_after, retry_after),
        unsafeMethods=either("never", "keyed", "always"),
    )


def _script(chance):
    start_ms = chance.uniform(1, SPAN_MS)
    return Script(
        tuple(_answer(chance) for _ in range(chance.randint(1, 6))),
        chance.choice(("GET", "GET", "PUT", "DELETE", "POST", "PATCH")),
        start_ms,
        start_ms + chance.uniform(1, 4000) if chance.random() < 0.1 else None,
        TYPED_KEY if chance.random() < 0.1 else None,
    )


def _answer(chance):
    after_ms, kind = chance.uniform(5, 1200), chance.random()
    if kind < 0.3:
        return Answer(chance.choice((200, 204, 304)), after_ms=after_ms)
    if kind < 0.65:
        header = chance.choice((None, None, "soon", str(chance.randint(0, 8))))
        return Answer(chance.choice(STATUSES), retry_after=header, after_ms=after_ms)
    if kind < 0.9:
        return fails(chance.choice(ERROR_KINDS[1:]), after_ms=after_ms)
    return hangs(sent=chance.random() < 0.5)


def _spell(chance, hook, likelihood):
    if chance.random() >= likelihood:
        return ()
    from_ms = chance.uniform(0, SPAN_MS)
    return Step(from_ms, hook, False), Step(from_ms + chance.uniform(100, 9000), hook, True)
