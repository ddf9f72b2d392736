"""What can be said of the native exports with no toolchain. tests/native runs them."""

import json
import re
from functools import partial

import pytest

from native.grpc_cases import GRPC_CASES
from native.http_cases import CASES, HTTP_TARGETS, policy
from retrylab import codegen
from retrylab.formats.errors import InputError
from retrylab.policy.model import PRESETS

generate = partial(codegen.generate, grpc_methods=["shop.Orders/Get"])
DECORRELATED = policy(jitter={"kind": "decorrelated"})


def cases_of(target):
    return GRPC_CASES if target == "grpc" else [case for case in CASES if target in case.targets]


def wording(limitation):
    """The start of a statement, without the values that depend on the policy."""
    return limitation.field, tuple(re.sub(r"[\d,.]", "", limitation.why).split()[:2])


@pytest.mark.parametrize("target", [*HTTP_TARGETS, "grpc"])
def test_every_stated_limitation_has_a_case_that_shows_it(target):
    shown = set()
    for case in cases_of(target):
        if case.shows:
            field, words = case.shows
            stated = generate(case.policy, target).limitations
            [found] = [each for each in stated if each.field == field and words in each.why]
            shown.add(wording(found))
    policies = [*PRESETS.by_key.values(), *(case.policy for case in cases_of(target))]
    stated = {wording(each) for one in policies for each in generate(one, target).limitations}
    assert stated == shown


@pytest.mark.parametrize("target", HTTP_TARGETS)
@pytest.mark.parametrize("preset", PRESETS.by_key.values(), ids=PRESETS.by_key)
def test_a_preset_takes_about_20_to_60_lines(preset, target):
    lines = generate(preset, target).text.splitlines()
    assert 20 <= sum(bool(line) and not line.strip().startswith("//") for line in lines) <= 60


@pytest.mark.parametrize("target", [*HTTP_TARGETS, "grpc"])
def test_whether_the_app_is_in_the_background_changes_no_code(target):
    cancels, continues = (
        re.sub(r"(?m)^//.*\n", "", generate(policy(device={"whenBackgrounded": rule}), target).text)
        for rule in ("cancel", "continue")
    )
    assert cancels == continues


def test_a_service_config_retries_only_the_named_methods():
    typed = [" /shop.Orders/Get", "shop.Orders/Get", "shop.Catalog/*"]
    config = generate(PRESETS.resolve("payments"), "grpc", grpc_methods=typed).text
    named, others = json.loads(config)["methodConfig"]
    assert named["name"] == [
        {"service": "shop.Orders", "method": "Get"},
        {"service": "shop.Catalog"},
    ]
    assert (named["timeout"], named["waitForReady"]) == ("75s", True)
    assert (others["name"], "retryPolicy" in others) == ([{}], False)


@pytest.mark.parametrize("writes", ["never", "keyed"])
def test_grpc_methods_must_be_named_unless_the_policy_resends_everything(writes):
    with pytest.raises(InputError, match="Name the gRPC methods"):
        codegen.generate(policy(unsafeMethods=writes), "grpc")
    with pytest.raises(InputError, match="is not a gRPC method"):
        generate(policy(unsafeMethods=writes), "grpc", grpc_methods=["shop.*/Get"])
    config = codegen.generate(policy(unsafeMethods="always"), "grpc").text
    [every] = json.loads(config)["methodConfig"]
    assert (every["name"], every["retryPolicy"]["maxAttempts"]) == ([{}], 3)


@pytest.mark.parametrize(
    ("target", "rules", "fields"),
    [
        ("ktor-plugin", DECORRELATED, ["retry.jitter"]),
        ("ktor-plugin", policy(onBody=["BUSY"]), ["retry.onBody"]),
        ("resilience4j", DECORRELATED, ["retry.jitter"]),
        ("resilience4j", policy(breaker={"windowMs": 5000}), ["breaker.windowMs"]),
        (
            "resilience4j",
            policy(breaker={"windowMs": 1500, "failurePercent": 50, "probes": 2**31}),
            ["breaker.windowMs", "breaker.probes"],
        ),
        (
            "resilience4j",
            policy(breaker={"window": 9, "failurePercent": 50}),
            ["breaker.minResults"],
        ),
        ("grpc", DECORRELATED, ["retry.jitter"]),
        ("grpc", policy(backoff="incremental", onBody=["x"]), ["retry.onBody", "retry.backoff"]),
        ("grpc", policy(backoff="list", delaysMs=[1, 5]), ["retry.backoff"]),
        ("grpc", policy(onStatus=[418], onError=[]), ["retry.onStatus"]),
        ("grpc", policy(onStatus=[], onError=["timeout"]), ["retry.onError"]),
        (
            "grpc",
            policy(budget={"maxTokens": 2.5, "tokenRatio": 0}),
            ["budget.maxTokens", "budget.tokenRatio"],
        ),
    ],
)
def test_what_a_library_cannot_express_is_refused_by_its_field(target, rules, fields):
    with pytest.raises(InputError) as refusal:
        generate(rules, target)
    assert [problem.field for problem in refusal.value.problems] == fields
