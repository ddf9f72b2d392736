"""A case for each rule of policy version 2, and for changing the policy while calls run."""

from conformance.cases import EPOCH, Answer, Step, call, hangs, policy
from conformance.rule_cases import case, one_by_one

NO, OK, OUT = "notRetryable", "success", "rejected"
BUSY = Answer(200, body=b'{"errors": [{"code": "BUSY"}]}')


def list_cases():
    listed = {"backoff": "list", "delaysMs": [250, 0, 9000, 2000], "maxDelayMs": 4000}
    for name, jitter in (
        ("no", None),
        ("scale", {"kind": "scale"}),
        ("decorrelated", {"kind": "decorrelated"}),
    ):
        spread = policy(**listed, maxRetries=6, jitter=jitter)
        yield case(f"a list of delays with {name} jitter", "exhausted", spread, call(503))


def header_cases():
    names = ["retry-after-MS", "X-RateLimit-Reset", "X-Wait", "Retry-After"]
    reading = policy(retryAfter={"headers": names}, baseDelayMs=125)
    now_s = int(EPOCH.timestamp())
    for end, name, values in (
        (OK, "Retry-After-Ms", ("0", "1500", "250.5", " 30000 ")),
        (OK, "x-ratelimit-reset", ("2", "2.5", f"{now_s + 9}", f"{now_s + 9}.5", "1000000001")),
        (OK, "X-Wait", ("3", "Wed, 01 Jan 2031 00:00:09 GMT")),
        # Each of these is unreadable, so the Retry-After of 99 s counts.
        ("retryAfter", "Retry-After-Ms", ("", "-1", "1e3", ".5", "5.", "5, 6", "soon")),
        ("retryAfter", "X-RateLimit-Reset", ("Wed, 01 Jan 2031 00:00:09 GMT", "2s")),
        ("retryAfter", "X-Wait", ("2.5",)),
        # These are readable, and too long.
        ("retryAfter", "Retry-After-Ms", ("30001", "9" * 400)),
        ("retryAfter", "X-RateLimit-Reset", ("1000000000", f"{now_s + 31}")),
    ):
        for value in values:
            too_long = value.startswith(("30001", "999", "1000000000", f"{now_s + 31}"))
            answer = Answer(429, retry_after="1" if too_long else "99", headers=((name, value),))
            yield case(f"{name} {value[:40]!r}", end, reading, call(answer, 200))
    both = Answer(429, headers=(("X-Wait", "99"), ("Retry-After-Ms", "500")))
    yield case("the first listed header counts", OK, reading, call(both, 200))
    unlisted = policy(retryAfter={"headers": ["X-Wait"]})
    yield case("Retry-After is not listed", OK, unlisted, call(Answer(429, retry_after="99"), 200))


def body_cases():
    texts = ["occupé", '"BUSY"', "$1 \\d"]
    once = policy(onBody=texts, maxRetries=0)

    def typed(charset, text="très occupé", encoding=None):
        headers = (("Content-Type", f"text/plain; charset={charset}"),)
        return Answer(200, headers=headers, body=text.encode(encoding or charset))

    for name, end, answer in (
        ("a 200", "exhausted", BUSY),
        ("an unlisted status", "exhausted", Answer(400, body=BUSY.body)),
        ("another letter case", OK, Answer(200, body=BUSY.body.lower())),
        ("text and not a pattern", "exhausted", Answer(200, body=b"$1 \\d")),
        ("the last bytes of 64 KiB", "exhausted", Answer(200, body=b'"BUSY"'.rjust(65536) + b"..")),
        ("one byte past 64 KiB", OK, Answer(200, body=b'"BUSY"'.rjust(65537))),
        ("bytes that are not UTF-8", "exhausted", Answer(200, body=b'\xff\xc3 "BUSY"')),
        ("UTF-8", "exhausted", Answer(200, body="occupé".encode())),
        ("Latin-1", "exhausted", typed("ISO-8859-1")),
        ("UTF-16", "exhausted", typed("utf-16")),
        ("an unknown charset", "exhausted", typed("nonsense", encoding="utf-8")),
        ("a decomposed accent", OK, Answer(200, body="occupe\u0301".encode())),
    ):
        yield case(f"onBody in {name}", end, once, call(answer))
    retrying = policy(onBody=texts)
    yield case("onBody is retried", OK, retrying, call(BUSY, BUSY, 200))
    yield case("onBody in a POST", "unsafe", retrying, call(BUSY, method="POST"))
    asking = Answer(200, retry_after="99", body=BUSY.body)
    yield case("onBody with Retry-After", "retryAfter", retrying, call(asking))
    budgeted = policy(onBody=texts, budget={"maxTokens": 2})
    yield case("onBody takes a token", "budget", budgeted, call(BUSY))
    guarded = policy(onBody=texts, maxRetries=0, breaker={"failureThreshold": 1})
    yield case("onBody opens the breaker", f"exhausted {OUT}", guarded, *one_by_one(BUSY, 200))


def breaker_cases():
    def played(name, statuses, rejected=True, **breaker):
        ends = " ".join(OK if status == 200 else NO for status in statuses)
        guarded = policy(breaker={"openMs": 50_000, **breaker}, maxRetries=0)
        last = OUT if rejected else OK
        return case(name, f"{ends} {last}", guarded, *one_by_one(*statuses, 200))

    half = {"failurePercent": 50, "minResults": 4}
    yield played("too few results", (500, 500, 500), False, **half, window=4, failureThreshold=1)
    yield played("a success can open it", (500, 500, 200, 200), **half, window=4)
    yield played("just under the rate", (200, 200, 200, 500, 500), False, **half, window=5)
    yield played("old results leave the window", (200, 200, 200, 500, 500), **half, window=4)
    yield played("the rate in time", (200, 200, 200, 500, 500), **half, windowMs=4000)
    yield played("a result leaves at windowMs", (500,) * 6, False, **half, windowMs=3000)
    yield played("failures in time", (500, 200, 500), failureThreshold=2, windowMs=2125)
    yield played(
        "failures too far apart", (500, 200, 500), False, failureThreshold=2, windowMs=2000
    )
    brief = {"failurePercent": 50, "minResults": 2, "windowMs": 60_000, "openMs": 500}
    yield case(
        "the window empties, and a probe stays out of it",
        f"{NO} {NO} {OK} {NO} {OK}",
        policy(breaker=brief, maxRetries=0),
        *one_by_one(500, 500, 200, 500, 200),
    )
    origins = ("https://a.test", "https://A.test:443", "https://me@a.test", "http://a.test")
    origins += ("https://a.test:8443", "https://b.test", "http://[::1]:8080")
    calls = [
        call(200 if index else 500, origin=origin, start_ms=index * 1000)
        for index, origin in enumerate(origins)
    ]
    for per, others in (("host", OK), ("device", OUT)):
        guarded = policy(breaker={"failureThreshold": 1, "per": per})
        ends = f"{NO} {OUT} {OUT} " + f"{others} " * 4
        yield case(f"a breaker per {per}", ends, guarded, *calls)
    yield case(
        "hosts share the budget",
        "budget budget",
        policy(breaker={"per": "host"}, budget={"maxTokens": 4}),
        call(503, origin="https://a.test"),
        call(503, 200, origin="https://b.test", start_ms=9000),
    )


def swap_cases():
    def swapped(name, ends, before, after, *calls, steps=()):
        return case(name, ends, before, *calls, steps=(Step(500, "policy", after), *steps))

    both = call(503, 503, 200), call(503, 200, start_ms=1000)
    yield swapped(
        "a call keeps its policy", "success exhausted", policy(), policy(maxRetries=0), *both
    )
    breaker, tripping = {"failureThreshold": 1}, one_by_one(500, 200)
    guarded = policy(breaker=breaker)
    for name, end, after in (
        ("stays", OUT, policy(breaker=breaker, maxRetries=9)),
        ("is replaced", OK, policy(breaker=breaker | {"openMs": 9000})),
        ("is removed", OK, policy()),
    ):
        yield swapped(f"an open breaker {name}", f"{NO} {end}", guarded, after, *tripping)
    yield swapped(
        "a running call reports to the breaker that it began with",
        f"{NO} {OK}",
        guarded,
        policy(breaker=breaker | {"probes": 2}),
        call(Answer(500, after_ms=750)),
        call(200, start_ms=1000),
    )
    budget, spending = {"maxTokens": 3}, (call(503), call(503, 200, start_ms=1000))
    budgeted = policy(budget=budget, baseDelayMs=0)
    for name, end, after in (
        ("stays", "budget", policy(budget=budget)),
        ("is replaced", OK, policy(budget={"maxTokens": 4})),
    ):
        yield swapped(f"a spent budget {name}", f"budget {end}", budgeted, after, *spending)
    yield swapped(
        "each call has its own rule for the background",
        f"cancelled {OK}",
        policy(),
        policy(device={"whenBackgrounded": "continue"}),
        call(hangs()),
        call(Answer(200, after_ms=3000), start_ms=1000),
        steps=(Step(2000, "foreground", False),),
    )


VERSION_2_CASES = [*list_cases(), *header_cases(), *body_cases(), *breaker_cases()]
SWAP_CASES = list(swap_cases())
