import gzip
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrylab.codegen import TARGETS, generate
from retrylab.formats.errors import InputError
from retrylab.policy.backoff import delay_ms
from retrylab.policy.body import SEARCHED_BODY_BYTES, failure_text
from retrylab.policy.breaker import Breaker, DeviceBreakers, origin_of
from retrylab.policy.budget import Budget
from retrylab.policy.call import Call
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import BreakerSettings, BudgetSettings, Policy
from retrylab.policy.retry_after import asked_wait

NOW = datetime(2030, 1, 1, tzinfo=UTC)
UNIX_NOW = int(NOW.timestamp())


def read(**fields):
    return Policy.from_json(json.dumps(fields))


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"retry": {"backoff": "list"}}, "retry.delaysMs"),
        ({"retry": {"backoff": "list", "delaysMs": [1, -1]}}, "retry.delaysMs[1]"),
        ({"retry": {"backoff": "list", "delaysMs": [1] * 101}}, "retry.delaysMs"),
        ({"retry": {"retryAfter": {"headers": []}}}, "retry.retryAfter.headers"),
        ({"retry": {"retryAfter": {"headers": ["a b"]}}}, "retry.retryAfter.headers[0]"),
        ({"retry": {"onBody": [" "]}}, "retry.onBody[0]"),
        ({"retry": {"onBody": ["x" * 1001]}}, "retry.onBody[0]"),
        ({"breaker": {"failurePercent": 50}}, "breaker.failurePercent"),
        ({"breaker": {"failurePercent": 0, "window": 10}}, "breaker.failurePercent"),
        ({"breaker": {"window": 5, "windowMs": 5}}, "breaker.windowMs"),
    ],
)
def test_a_refusal_names_the_field(fields, path):
    with pytest.raises(InputError) as refusal:
        read(version=2, **fields)
    assert [problem.field for problem in refusal.value.problems] == [path]


def test_a_list_of_delays_with_another_backoff_is_kept_and_has_no_effect():
    policy = read(version=2, retry={"backoff": "fixed", "baseDelayMs": 70, "delaysMs": [5]})
    assert delay_ms(policy.retry, 1) == 70
    assert Policy.from_json(policy.to_json()).retry.delays_ms == (5,)
    without = read(retry={"backoff": "fixed", "baseDelayMs": 70})
    for target in TARGETS.keys() - {"json", "locust", "grpc"}:
        assert generate(policy, target) == generate(without, target)


def test_a_window_that_is_too_small_for_its_rate_never_opens():
    breaker = Breaker(read(version=2, breaker={"failurePercent": 50, "window": 9}).breaker)
    assert [breaker.report(0, True, now_ms) for now_ms in range(30)] == [None] * 30


def test_a_listed_delay_is_capped_then_jittered_and_the_last_repeats():
    retry = {"maxRetries": 4, "backoff": "list", "delaysMs": [0, 900, 40], "maxDelayMs": 100}
    ranges = wait_ranges(read(retry=retry).retry)
    assert [wait.most_ms for wait in ranges] == [0, 150, 60, 60]


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Retry-After-MS": "1500.5", "Retry-After": "9"}, ("Retry-After-MS", 1500.5)),
        ({"Retry-After-MS": "soon", "Retry-After": "9"}, ("Retry-After", 9000)),
        ({"Retry-After-MS": "0", "Retry-After": "9"}, ("Retry-After-MS", 0)),
        ({"X-RateLimit-Reset": "2.5"}, ("X-RateLimit-Reset", 2500)),
        ({"X-RateLimit-Reset": "1000000000"}, ("X-RateLimit-Reset", 1e12)),
        ({"X-RateLimit-Reset": "1000000001"}, ("X-RateLimit-Reset", 0)),
        ({"X-RateLimit-Reset": str(UNIX_NOW + 7)}, ("X-RateLimit-Reset", 7000)),
        ({"X-RateLimit-Reset": "-1", "Retry-After-MS": "1e3", "Other": "1"}, None),
    ],
)
def test_the_first_readable_header_gives_the_wait_in_its_own_unit(headers, expected):
    names = ["Retry-After-MS", "X-RateLimit-Reset", "Retry-After"]
    retry = read(retry={"retryAfter": {"headers": names}}).retry
    assert asked_wait(retry, headers.get, NOW) == expected


@pytest.mark.parametrize(
    ("body", "charset", "found"),
    [
        ("…é!".encode(), None, True),
        ("É!".encode(), None, False),
        ("é!".encode("utf-16"), "utf-16", True),
        ("é!".encode(), "no-such-charset", True),
        (b"\xff" * (SEARCHED_BODY_BYTES - 3) + "é!".encode(), None, True),
        (b"\xff" * (SEARCHED_BODY_BYTES - 2) + "é!".encode(), None, False),
    ],
    ids=["inside", "other case", "charset", "unknown charset", "at the limit", "past the limit"],
)
def test_a_text_counts_if_it_lies_whole_in_the_first_64_kib(body, charset, found):
    retry = read(retry={"onBody": ["other", "é!"]}).retry
    content_type = f"text/plain; charset={charset}" if charset else ""
    for coding, packed in ("", body), ("gzip", gzip.compress(body)):
        assert failure_text(retry, packed, content_type, coding) == ("é!" if found else None)


@pytest.mark.parametrize("status", [200, 400])
def test_a_failed_body_is_a_listed_failure_for_retries_budget_and_breaker(status):
    breaker, budget = Breaker(BreakerSettings(failure_threshold=1)), Budget(BudgetSettings())
    call = Call(read(retry={"maxRetries": 1}), "GET", 0, float, breaker, budget)
    while call.gate(0) == "go" and call.settle(0, status, failed_body=True):
        pass
    assert (call.outcome, call.reason, call.attempts) == ("failed", "exhausted", 2)
    assert (breaker.state, budget.tokens) == ("open", 8)


@given(
    st.sampled_from([None, 25, 50, 100]),
    st.integers(1, 4),
    st.booleans(),
    st.integers(4, 9),
    st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=20),
)
def test_a_rate_or_a_time_window_agrees_with_a_simple_model(percent, fewest, timed, size, steps):
    span = {"window_ms": size} if timed else {"window": size}
    settings = BreakerSettings(failure_percent=percent, min_results=fewest, open_ms=0, **span)
    breaker, seen, now = Breaker(settings), [], 0
    for failed, pause in steps:
        now += pause
        seen.append((now, failed))
        kept = [f for at, f in seen if now - at < size] if timed else [f for _, f in seen[-size:]]
        opens = sum(kept) >= 3
        if percent:
            opens = len(kept) >= fewest and sum(kept) / len(kept) >= percent / 100
        assert breaker.report(breaker.ask(now), failed, now) == ("open" if opens else None)
        if opens:
            assert breaker.report(breaker.ask(now), False, now) == "closed"
            seen = []


@pytest.mark.parametrize(("per", "scope"), [("host", "https://a.test"), ("device", "")])
def test_a_failing_host_stops_others_only_if_they_share_its_breaker(per, scope):
    changes = []
    settings = BreakerSettings(failure_threshold=1, per=per)
    breakers = DeviceBreakers(settings, lambda *change: changes.append(change))
    failing = breakers.for_origin(origin_of("HTTPS", "A.test", 443))
    failing.report(failing.ask(0), True, 0)
    assert changes == [(scope, 0, "open")]
    assert breakers.for_origin(origin_of("https", "a.test", None)).ask(0) is None
    for other in [("http", "a.test", 443), ("https", "a.test", 8443), ("https", "::1", None)]:
        assert (breakers.for_origin(origin_of(*other)).ask(0) is None) == (per == "device")
