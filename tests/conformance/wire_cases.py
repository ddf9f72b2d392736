"""The cases that run in real time, over sockets. An answer's `wire` tells the server what to do."""

from dataclasses import replace

from conformance.cases import API_KEY, TYPED_KEY, Answer, Case, call, fails, hangs, policy

# Long enough for a busy machine, where an attempt that is meant to succeed has to.
CUT_OFF = {"attemptMs": 3000}


def _case(name, *calls, **changes):
    changes = {"timeouts": {"attemptMs": 30_000}, "baseDelayMs": 100, **changes}
    return Case(name, policy(**changes), calls)


def _post(*answers, **more):
    return call(*answers, method="POST", **more)


WIRE_CASES = [
    _case("retries until it succeeds", call(503, 502, 200)),
    _case("gives the last response", call(503), maxRetries=1),
    _case("honours Retry-After", call(Answer(429, retry_after="1"), 200)),
    _case("no resend on Retry-After 0", call(Answer(503, retry_after="0"), 200), maxRetries=0),
    _case("Retry-After on a 503", call(Answer(503, retry_after="9" * 12), 200)),
    _case("no resend on 408", call(408, 200), maxRetries=0),
    _case("no resend on a reused connection", call(503, fails("reset"), 200), maxRetries=1),
    replace(_case("a redirect is a success", call(302, 500)), follow_redirects=False),
    _case("a lost POST is not resent", _post(fails("reset"), 201)),
    _case("a lost POST keeps its key", _post(fails("reset"), 503, 201), unsafeMethods="keyed"),
    _case("a typed key is kept", _post(503, 201, key=TYPED_KEY), unsafeMethods="keyed"),
    _case("a body cut short", call(fails("reset", wire="short"), 200)),
    _case("an answer that is not HTTP", call(fails("reset", wire="garbage"), 200)),
    _case("a dripping body is cut off", call(hangs(wire="drip"), 200), timeouts=CUT_OFF),
    _case("the deadline cuts off", call(hangs()), timeouts={"totalMs": 3000}),
    _case("cancelled in an attempt", call(hangs(), cancel_at_ms=3000)),
    _case("cancelled in a wait", call(503, cancel_at_ms=3000), baseDelayMs=25_000),
    _case("a refused POST is retried", _post(fails("connect", wire="refused")), maxRetries=1),
    _case("an unknown host", _post(fails("dns", wire="unknown")), maxRetries=1),
    _case("an untrusted certificate", _post(fails("tls", wire="untrusted"))),
    _case(
        "a POST that hangs in the handshake is retried",
        _post(hangs(sent=False, wire="mute")),
        maxRetries=1,
        timeouts={"attemptMs": 1500},
    ),
    _case("the breaker refuses", call(503), breaker={"failureThreshold": 2, "counts": "attempts"}),
    _case("eight calls at once", *[call(hangs(), 200)] * 8, timeouts=CUT_OFF),
    _case(
        "a server that closes in the handshake",
        _post(fails("connect", wire="closes in the handshake")),
        maxRetries=1,
    ),
    _case(
        "a server that resets in the handshake",
        _post(fails("connect", wire="resets in the handshake")),
        maxRetries=1,
    ),
    _case("a server that speaks no TLS", _post(fails("tls", wire="speaks no TLS"))),
    _case(
        "a POST is not sent on a connection that closed while idle",
        _post(Answer(503, wire="closes when idle"), 201),
        unsafeMethods="keyed",
        baseDelayMs=1500,
    ),
    _case(
        "a wait header in milliseconds",
        call(Answer(429, retry_after="9999", headers=(("retry-after-ms", "400"),)), 200),
        retryAfter={"headers": ["X-RateLimit-Reset", "Retry-After-Ms", "Retry-After"]},
    ),
    _case(
        "a failure inside a compressed 200",
        call(Answer(200, body=b'{"errors": [{"code": "BUSY"}]}' * 9, wire="gzip"), 200),
        onBody=['"BUSY"'],
    ),
]

# For the code that goes into an app or a load test. A live run is not held to these.
CLIENT_CASES = [
    *WIRE_CASES,
    _case(
        "a retry leaves the idle connections that a handover killed",
        *[call(Answer(200, wire="slow"))] * 3,
        call(hangs(wire="handover"), 200, start_ms=2500),
        maxRetries=1,
        timeouts=CUT_OFF,
    ),
    _case("a host whose first address refuses", call(Answer(200, wire="two addresses"))),
    _case("an API key is sent", call(503, 200, api_key=API_KEY)),
    _case(
        "a redirect within the origin keeps the API key",
        call(Answer(503, wire="same origin"), Answer(200, wire="same origin"), api_key=API_KEY),
    ),
    _case(
        "a redirect to another origin drops the API key, even from a cache",
        call(Answer(503, wire="other origin"), Answer(200, wire="other origin"), api_key=API_KEY),
    ),
    _case(
        "a redirected POST counts as sent",
        _post(Answer(error="connect", wire="moved to a closed port")),
    ),
]
REDIRECT_CASES = [case.name for case in CLIENT_CASES[len(WIRE_CASES) :] if "redirect" in case.name]


def client_cases_without(*names):
    assert set(names) <= {case.name for case in CLIENT_CASES}
    return [case for case in CLIENT_CASES if case.name not in names]
