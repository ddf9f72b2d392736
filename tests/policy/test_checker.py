import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrylab.policy.breaker import Breaker
from retrylab.policy.call import Call
from retrylab.policy.checker import check
from retrylab.policy.model import PRESETS, Policy
from support.error_kinds import ERROR_KINDS

durations = st.sampled_from([0, 0.5, 50, 1000, 4000, 30_000, 600_000, 86_400_000])
timeouts = durations.filter(bool)


def section(**fields):
    return st.fixed_dictionaries({}, optional=fields)


def with_version_2(fields, delays, breaker):
    if delays:
        fields["retry"] = fields.get("retry", {}) | {"backoff": "list", "delaysMs": delays}
    if "breaker" in fields:
        fields["breaker"] = fields["breaker"] | breaker
    return Policy.model_validate(fields)


usual_fields = section(
    retry=section(
        maxRetries=st.sampled_from([0, 1, 2, 3, 5, 6, 100]),
        backoff=st.sampled_from(["fixed", "incremental", "exponential"]),
        baseDelayMs=durations,
        delaysMs=st.just([700]),
        maxDelayMs=durations,
        jitter=st.sampled_from(
            [
                None,
                {"kind": "scale", "min": 0, "max": 1},
                {"kind": "scale", "min": 0, "max": 0},
                {"kind": "scale", "min": 900, "max": 1000},
                {"kind": "add", "maxMs": 0},
                {"kind": "add", "maxMs": 10},
                {"kind": "decorrelated"},
            ]
        ),
        onStatus=st.lists(st.sampled_from([400, 401, 404, 422, 429, 503])),
        onError=st.lists(st.sampled_from(ERROR_KINDS)),
        retryAfter=st.sampled_from([None, {"headers": ["Retry-After-Ms"]}]),
        unsafeMethods=st.sampled_from(["never", "keyed", "always"]),
    ),
    timeouts=section(attemptMs=timeouts, totalMs=st.none() | timeouts),
    breaker=section(
        failureThreshold=st.integers(1, 6), openMs=durations, counts=st.just("attempts")
    ),
    budget=section(maxTokens=st.sampled_from([1, 4, 10])),
    device=section(whenOffline=st.just("wait"), whenBackgrounded=st.just("continue")),
)
policies = st.builds(
    with_version_2,
    usual_fields,
    st.none() | st.lists(durations, min_size=1, max_size=7),
    st.sampled_from(
        [
            {},
            {"windowMs": 5000},
            {"failurePercent": 50, "window": 6},
            {"failurePercent": 50, "minResults": 2, "window": 2},
            {"failurePercent": 10, "minResults": 3, "windowMs": 60_000, "per": "host"},
        ]
    ),
)
quick = settings(derandomize=True, deadline=None, max_examples=300, database=None)


def warnings(policy):
    return [finding.code for finding in check(policy) if finding.warns]


@pytest.mark.parametrize("name", ["mobile-default", "payments", "quick-to-give-up", "no-retry"])
def test_sound_presets_do_not_warn(name):
    assert warnings(PRESETS.resolve(name)) == []


def test_the_default_values_do_not_warn():
    assert warnings(Policy.model_validate({"breaker": {}, "budget": {}})) == []


def test_background_sync_warns_only_of_its_purpose():
    assert warnings(PRESETS.resolve("background-sync")) == ["background"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"retry": {"unsafeMethods": "always"}}, ["unkeyed-write"]),
        ({"retry": {"unsafeMethods": "always", "maxRetries": 0}}, []),
        *(
            ({"retry": {"onStatus": [status]}}, ["client-errors"])
            for status in (400, 401, 403, 404)
        ),
        ({"retry": {"maxRetries": 5}}, []),
        ({"retry": {"maxRetries": 6}}, ["too-many-retries"]),
        ({"timeouts": {"totalMs": None}}, ["no-total-timeout"]),
        ({"retry": {"jitter": None}}, ["no-jitter"]),
        ({"retry": {"jitter": {"min": 1, "max": 1}}}, ["no-jitter"]),
        ({"retry": {"baseDelayMs": 0}}, ["no-jitter"]),
        ({"device": {"whenBackgrounded": "continue"}}, ["background"]),
        ({"timeouts": {"totalMs": 3500}}, ["cannot-fit"]),
        ({"timeouts": {"totalMs": 3501}}, []),
        ({"breaker": {"counts": "attempts"}}, ["breaker-cuts-short"]),
        ({"breaker": {"counts": "attempts", "failureThreshold": 4}}, []),
        ({"breaker": {"counts": "attempts", "openMs": 6000}}, []),
    ],
)
def test_each_risk_warns_from_its_edge(fields, expected):
    assert warnings(Policy.model_validate(fields)) == expected


def test_a_quick_policy_is_told_how_long_it_lasts_offline():
    finding, _ = check(PRESETS.resolve("quick-to-give-up"))
    assert (finding.title, finding.warns) == ("Gives up after about 3 s offline", False)
    assert finding.fixed.device.when_offline == "wait"


def test_advice_on_writes_is_given_only_for_a_write():
    policy = PRESETS.resolve("mobile-at-scale")
    assert check(policy) == check(policy, "put") == []
    assert [finding.code for finding in check(policy, " post")] == ["write-not-retried"]


@quick
@given(policies)
def test_every_fix_is_a_valid_policy_and_clears_its_finding(policy):
    for finding in check(policy, "POST"):
        fixed = Policy.from_json(finding.fixed.to_json())
        assert finding.code not in [left.code for left in check(fixed, "POST")]


@quick
@given(policies)
def test_fixing_the_first_warning_again_and_again_clears_them_all(policy):
    for _ in range(10):
        if warnings(policy):
            policy = check(policy)[0].fixed
    assert warnings(policy) == []


@quick
@given(policies, st.sampled_from([0, 0.5, 1]))
def test_the_engine_never_makes_a_retry_that_is_said_to_be_impossible(policy, chance):
    call = Call(policy, "GET", 0, lambda _: chance, policy.breaker and Breaker(policy.breaker))
    now_ms = 0
    while call.gate(now_ms) == "go" and (wait := call.settle(now_ms, 503)):
        now_ms += wait.ms
    if any("never fit" in each.title or "always rejects" in each.title for each in check(policy)):
        assert call.attempts <= policy.retry.max_retries


LISTED = {"backoff": "list", "delaysMs": [1000, 5000, 9000]}


@pytest.mark.parametrize(
    ("retry", "breaker", "expected"),
    [
        (LISTED, {}, []),
        ({"delaysMs": [1, 2, 3, 99_000]}, {}, [("backoff-not-list", "retry.delaysMs")]),
        ({}, {"failurePercent": 50, "window": 9}, [("breaker-never-opens", "breaker.minResults")]),
        (LISTED | {"maxRetries": 2}, {}, [("unused-delays", "retry.delaysMs")]),
        (LISTED | {"maxDelayMs": 8000}, {}, [("capped-delays", "retry.maxDelayMs")]),
        (LISTED | {"jitter": {"kind": "decorrelated"}}, {}, [("list-ignored", "retry.jitter")]),
        (LISTED | {"delaysMs": [9]}, {}, [("hasty", "retry.delaysMs")]),
        ({"retryAfter": {"headers": ["retry-after-ms", "retry-after"]}}, {}, []),
        (
            {"retryAfter": {"headers": ["retry-after-ms"]}},
            {},
            [("ignores-retry-after", "retry.retryAfter.headers")],
        ),
        (
            {"onStatus": [], "onError": [], "onBody": ["BUSY"], "unsafeMethods": "always"},
            {},
            [("unkeyed-write", "retry.unsafeMethods")],
        ),
        ({}, {"failurePercent": 10, "window": 10}, [("rate-of-few-results", "breaker.minResults")]),
        ({}, {"failurePercent": 50, "window": 10, "counts": "attempts"}, []),
        (
            {},
            {"failurePercent": 50, "window": 10, "minResults": 3, "counts": "attempts"},
            [("breaker-cuts-short", "breaker.counts")],
        ),
        ({}, {"windowMs": 4500, "counts": "attempts"}, []),
        ({}, {"windowMs": 4501, "counts": "attempts"}, [("breaker-cuts-short", "breaker.counts")]),
    ],
)
def test_version_2_fields_are_checked(retry, breaker, expected):
    fields = {"retry": retry, "breaker": breaker, "device": {"whenOffline": "wait"}}
    fields["timeouts"] = {"attemptMs": 20_000}
    found = check(Policy.model_validate(fields))
    assert [(finding.code, finding.field) for finding in found] == expected
