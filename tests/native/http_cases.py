"""What the Ktor, resilience4j and axios-retry exports must do against a real server."""

import socket
import time
from dataclasses import dataclass, field

import h2.config
import h2.connection
import h2.events

from retrylab.policy.model import Policy
from support.server import answer, hang, raw

KTOR, JAVA, AXIOS = HTTP_TARGETS = ("ktor-plugin", "resilience4j", "axios-retry")
JVM = (KTOR, JAVA)
SHORT_MS = 2000  # a timeout that a healthy attempt meets even on a busy machine
WARMED_UP = "pause=3000"
AWKWARD = 'a"$b\\u000a\n*/ é\u2028😀'
AWKWARD_HEADER = "X-$a`b'#%*|~"
HEADERS = ["retry-after-ms", AWKWARD_HEADER, "X-RateLimit-Reset", "Retry-After"]
KEEPS_GOING = {"whenBackgrounded": "continue"}


def policy(timeouts=None, breaker=None, budget=None, device=KEEPS_GOING, name="Case", **retry):
    quick = {"maxRetries": 2, "backoff": "fixed", "baseDelayMs": 10, "jitter": None}
    return Policy.model_validate(
        {
            "name": name,
            "retry": quick | retry,
            "timeouts": {"attemptMs": 60_000, "totalMs": None} | (timeouts or {}),
            "breaker": breaker,
            "budget": budget,
            "device": device,
        }
    )


@dataclass
class Case:
    """In `steps`, a bare method calls the server, and `{closed}` and the like are other URLs.

    `waits` are those of the last call, each exact or a range. `shows` names the limitation that
    the case demonstrates: its field, and a few of its words.
    """

    name: str
    policy: Policy
    script: list
    results: list
    requests: int | None = None
    waits: list | None = None
    steps: str = "GET"
    targets: tuple = HTTP_TARGETS
    shows: tuple = ()
    keys: list = field(default_factory=list)


def asking(status, **headers):
    return answer(status, b"", {name.replace("_", "-"): value for name, value in headers.items()})


def cut_short(sock, _seen):
    sock.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")


def dripping(sock, _seen):
    """Takes twice the short timeout, and is never silent for long."""
    sock.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 40\r\n\r\n")
    for _ in range(40):
        time.sleep(SHORT_MS / 20_000)
        sock.sendall(b"x")


def reset_in_three_seconds(_sock, _seen):
    return asking(429, X_RateLimit_Reset=f"{time.time() + 3:.3f}")


def in_the_next_second(_sock, _seen):
    time.sleep(1.02 - time.time() % 1)
    return 500


def in_mid_second(_sock, _seen):
    time.sleep((1.4 - time.time() % 1) % 1)
    return 500


def serve_http2_after_a_dead_connection(listener):
    with listener.accept()[0], listener.accept()[0] as sock:
        http2 = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        http2.initiate_connection()
        while data := sock.recv(65536):
            for event in http2.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    http2.send_headers(event.stream_id, [(":status", "200")], end_stream=True)
            sock.sendall(http2.data_to_send())
        sock.shutdown(socket.SHUT_RDWR)


PLAIN, SHORT = policy(), policy({"attemptMs": SHORT_MS})
KEYED = policy(unsafeMethods="keyed", name=AWKWARD)
GROWING = policy(maxRetries=4, backoff="exponential", multiplier=3, maxDelayMs=100)
BY_HEADER = policy(retryAfter={"headers": HEADERS, "combine": "add", "maxMs": 5000})
BY_BODY = policy(onBody=['"code": "BUSY"', AWKWARD], onStatus=[])
ONLY_DNS = policy(onError=["dns"], onStatus=[*range(500, 600), 429])
ONLY_TLS = policy(onError=["tls", "offline"])
DATE = "Fri, 01 Jan 2100 00:00:00 GMT"
JSON = {"Content-Type": "application/json; charset=utf-8"}

FOLLOWS_THE_POLICY = [
    Case("a listed status is retried", PLAIN, [503, 429, 200], [200], 3, [10, 10]),
    Case("retries run out", PLAIN, [503], [503], 3),
    Case("another status is not retried", PLAIN, [500], [500], 1),
    Case("a range of statuses", ONLY_DNS, [599, 429, 404], [404], 3),
    Case("no retries", policy(maxRetries=0, retryAfter=None), [503], [503], 1),
    Case("many retries", policy(maxRetries=25, baseDelayMs=0), [503], [503], 26),
    Case("exponential and capped", GROWING, [503], [503], 5, [10, 30, 90, 100]),
    Case(
        "incremental with added jitter",
        policy(backoff="incremental", baseDelayMs=50, jitter={"kind": "add", "maxMs": 20}),
        *([503], [503], 3, [(50, 70), (100, 120)]),
    ),
    Case(
        "a list with scaled jitter after the cap",
        policy(
            maxRetries=3,
            backoff="list",
            delaysMs=[0, 900],
            maxDelayMs=40,
            jitter={"min": 2, "max": 2.5},
        ),
        *([503], [503], 4, [0, (80, 100), (80, 100)]),
    ),
    Case(
        "decorrelated jitter",
        policy(jitter={"kind": "decorrelated"}, maxDelayMs=50),
        *([503], [503], 3, [(10, 30), (10, 50)]),
        targets=(AXIOS,),
    ),
    Case("Retry-After", PLAIN, [asking(503, Retry_After=1), 200], [200], 2, [1000]),
    Case("Retry-After is too long", PLAIN, [asking(503, Retry_After=31)], [503], 1),
    Case("a distant date", PLAIN, [asking(503, Retry_After=DATE)], [503], 1, targets=(AXIOS,)),
    Case(
        "Retry-After is ignored",
        policy(retryAfter=None),
        *([asking(503, Retry_After=99), 200], [200], 2, [10]),
    ),
    Case(
        "the first readable header is added",
        BY_HEADER,
        [
            asking(429, retry_after_ms=70, Retry_After=2),
            asking(429, retry_after_ms="soon", X_RateLimit_Reset=0.25, Retry_After=2),
            200,
        ],
        *([200], 3, [80, 260]),
    ),
    Case(
        "an awkward header",
        BY_HEADER,
        [answer(429, b"", {AWKWARD_HEADER: 1}), 200],
        [200],
        2,
        [1010],
    ),
    Case(
        "a Unix time",
        BY_HEADER,
        *([reset_in_three_seconds, 200], [200], 2, [(11, 3011)], f"{WARMED_UP} GET"),
    ),
    Case("a body that is cut short", PLAIN, [cut_short, 200], [200], 2),
    Case("a reset that is not listed", ONLY_DNS, [cut_short, 200], ["error"], 1),
    Case("a timeout", SHORT, [hang, 200], [200], 2, [10], f"{WARMED_UP} GET"),
    Case(
        "a timeout that is not listed",
        policy({"attemptMs": SHORT_MS}, onError=["reset"]),
        *([hang, 200], ["error"], 1, [], f"{WARMED_UP} GET"),
    ),
    Case(
        "a timeout covers the body",
        *(SHORT, [dripping, 200], [200], 2, [10], f"{WARMED_UP} GET", (KTOR,)),
    ),
    Case(
        "a wait that would pass the deadline",
        policy({"totalMs": 40_000}, backoff="list", delaysMs=[10, 50_000], maxDelayMs=50_000),
        *([503], [503], 2, [10], "GET", (AXIOS,)),
    ),
    Case("a refused POST is retried", PLAIN, [], ["error"], 0, [10, 10], "POST={closed}"),
    Case("a refusal that is not listed", ONLY_DNS, [], ["error"], 0, [], "GET={closed}"),
    Case("a failed look-up is retried", PLAIN, [], ["error"], 0, [10, 10], "POST={unknown}"),
    Case("only look-ups", ONLY_DNS, [], ["error"], 0, [10, 10], "GET={unknown}", (KTOR, AXIOS)),
    Case("a bad certificate is not retried", PLAIN, [], ["error"], 0, [], "GET={untrusted}"),
    Case("a bad certificate if listed", ONLY_TLS, [], ["error"], 0, [10, 10], "POST={untrusted}"),
    Case("a close in the handshake", PLAIN, [], ["error"], 0, [10, 10], "GET={closes}"),
    Case("a reset in the handshake", PLAIN, [], ["error"], 0, [10, 10], "GET={resets}"),
    Case(
        "a close in the handshake is no TLS error", ONLY_TLS, [], ["error"], 0, [], "GET={closes}"
    ),
    Case("a POST after a close in it", PLAIN, [], ["error"], 0, [10, 10], "POST={closes}", JVM),
    Case("a POST after a reset in it", PLAIN, [], ["error"], 0, [10, 10], "POST={resets}", (JAVA,)),
    Case("a server that speaks no TLS", PLAIN, [], ["error"], 0, [], "GET={no_tls}"),
    Case("no TLS if listed", ONLY_TLS, [], ["error"], 0, [10, 10], "GET={no_tls}"),
    Case("a POST is not resent after a status", PLAIN, [503], [503], 1, steps="POST"),
    Case("a POST is not resent after a reset", PLAIN, [raw(b"")], ["error"], 1, steps="POST"),
    Case(
        "each call has one key",
        *(KEYED, [503, raw(b""), 200], [200] * 4, 6, [], "POST POST KEYED_POST GET"),
        keys=["first", "first", "first", "second", "typed", None],
    ),
    Case(
        "a POST is resent with no key",
        *(policy(unsafeMethods="always"), [503, 200], [200], 2, [10], "POST"),
        keys=[None, None],
    ),
    Case(
        "a failure inside a 200",
        BY_BODY,
        [answer(200, b'{"code": "BUSY"}', JSON), answer(400, AWKWARD.encode(), JSON), 201],
        *([201], 3, [10, 10], "GET", (JAVA, AXIOS)),
    ),
    Case(
        "a dead HTTP/2 connection is left",
        *(SHORT, [], [200], 0, [10], f"use=h2c {WARMED_UP} GET={{dead_http2}}", (KTOR,)),
    ),
]


def breaker_case(name, breaker, script, results, steps="", max_retries=0, shows=()):
    rules = policy(breaker=breaker, name=name, maxRetries=max_retries)
    steps = steps or " ".join(["GET"] * len(results))
    return Case(name, rules, script, results, steps=steps, targets=(JAVA,), shows=shows)


FOLLOWS_THE_POLICY += [
    breaker_case(
        "failures in a row open the breaker, and a probe closes it",
        {"failureThreshold": 2, "openMs": 3000},
        [500, 404, 429, 500, 200],
        [500, 404, 429, 500, "rejected", 200, 200],
        "GET GET GET GET GET pause=3100 GET GET",
    ),
    breaker_case(
        "calls are counted", {"failureThreshold": 2}, [503], [503, 503, "rejected"], "", 2
    ),
    breaker_case(
        "attempts are counted",
        {"failureThreshold": 2, "counts": "attempts"},
        [503],
        ["rejected"],
        "",
        2,
    ),
    breaker_case(
        "a rate opens it, even on a success",
        {"failurePercent": 50, "minResults": 4, "window": 10},
        [500, 500, 200],
        [500, 500, 200, 200, "rejected"],
    ),
    breaker_case(
        "a rate over time",
        {"failurePercent": 100, "minResults": 2, "windowMs": 60_000},
        [500],
        [500, 500, "rejected"],
    ),
    breaker_case(
        "a breaker per host",
        {"failureThreshold": 1, "per": "host"},
        [200],
        ["error", "rejected", 200],
        "GET={closed} GET={closed}/other GET",
    ),
]

SHOWS_A_LIMITATION = [
    Case(
        "OkHttp resends by itself",
        *(PLAIN, [asking(503, Retry_After=0), 200], [200], 2, [], "POST", (KTOR,)),
        shows=("retry.maxRetries", "resends any request once"),
    ),
    Case(
        "the JDK resends by itself",
        *(PLAIN, [raw(b"")], ["error"], 6, [10, 10], "GET", (JAVA,)),
        shows=("retry.maxRetries", "resends a GET or HEAD once"),
    ),
    Case(
        "a POST on a closed connection",
        *(PLAIN, [raw(answer(200))], [200, "error"], 1, [], "GET pause=300 POST", (KTOR,)),
        shows=("retry.unsafeMethods", "just closed"),
    ),
    Case(
        "a POST that times out while connecting",
        *(SHORT, [], ["error"], 0, [], "POST={silent}"),
        shows=("retry.unsafeMethods", "timed out while connecting"),
    ),
    Case(
        "a POST whose handshake is reset",
        *(PLAIN, [], ["error"], 0, [], "POST={resets}", (KTOR, AXIOS)),
        shows=("retry.onError", "during the TLS handshake"),
    ),
    Case(
        "offline is no error of its own",
        *(ONLY_TLS, [], ["error"], 0, [], "GET={unknown}"),
        shows=("retry.onError", "Being offline"),
    ),
    Case(
        "a failed look-up counts as connect",
        *(ONLY_DNS, [], ["error"], 0, [], "GET={unknown}", (JAVA,)),
        shows=("retry.onError", "counts as a connect error"),
    ),
    Case(
        "fetch tells no errors apart",
        *(
            PLAIN,
            [],
            ["error"] * 2,
            0,
            [10, 10],
            "use=fetch POST={closed} GET={untrusted}",
            (AXIOS,),
        ),
        shows=("retry.onError", "With the fetch adapter"),
    ),
    Case(
        "a date is ignored",
        BY_HEADER,
        [asking(503, Retry_After=DATE), asking(503, Retry_After=0.5), 200],
        *([200], 3, [10, 510]),
        shows=("retry.retryAfter", "and Retry-After is ignored"),
    ),
    Case(
        "a fraction is accepted",
        *(PLAIN, [asking(503, Retry_After=0.5), 200], [200], 2, [500], "GET", (AXIOS,)),
        shows=("retry.retryAfter", "A fraction"),
    ),
    Case(
        "the whole body is searched",
        BY_BODY,
        [answer(200, b" " * 70_000 + b'"code": "BUSY"'), 201],
        *([201], 2, [10], "GET", (JAVA, AXIOS)),
        shows=("retry.onBody", "whole body"),
    ),
    Case(
        "a slow body is not cut off",
        policy({"attemptMs": SHORT_MS, "totalMs": SHORT_MS}),
        *([dripping], [200], 1, [], f"{WARMED_UP} GET", (JAVA, AXIOS)),
        shows=("timeouts.attemptMs", "body"),
    ),
    Case(
        "retries go on past the total",
        policy({"totalMs": 5000}, baseDelayMs=3000),
        *([503], [503], 3, [3000, 3000], f"{WARMED_UP} GET", JVM),
        shows=("timeouts.totalMs", "go on past it"),
    ),
    Case(
        "no breaker",
        policy(breaker={"failureThreshold": 1}),
        *([500], [500, 500], 2, [], "GET GET", (KTOR, AXIOS)),
        shows=("breaker", "There is none"),
    ),
    Case(
        "no budget",
        *(policy(budget={"maxTokens": 1}), [503], [503], 3),
        shows=("budget", "There is none"),
    ),
    Case(
        "no wait for the network",
        *(policy(device={"whenOffline": "wait"}), [], ["error"], 0, [10, 10], "GET={unknown}"),
        shows=("device.whenOffline", "does not wait"),
    ),
    Case(
        "nothing cancels a call",
        *(policy(device={"whenOffline": "wait"}), [503], [503], 3),
        shows=("device.whenBackgrounded", "unless the app cancels"),
    ),
    breaker_case(
        "a count needs a full window",
        {"failureThreshold": 1, "window": 3},
        [500, 200],
        [500, 200, 200, "rejected"],
        shows=("breaker.window", "until it has 3 results"),
    ),
    breaker_case(
        "a result leaves a window of time early",
        {"failurePercent": 100, "minResults": 2, "windowMs": 1000},
        [in_mid_second, in_the_next_second, 200],
        [500, 500, 200],
        shows=("breaker.windowMs", "up to 1 s early"),
    ),
    breaker_case(
        "probes are judged by the rate",
        {"failureThreshold": 2, "probes": 3, "openMs": 200},
        [500, 500, 500, 200, 500, 500],
        [500, 500, 500, 200, 500, 500],
        "GET GET pause=300 GET GET GET GET",
        shows=("breaker.probes", "after 2 probes: it opens if at least 100% failed"),
    ),
]
CASES = FOLLOWS_THE_POLICY + SHOWS_A_LIMITATION
