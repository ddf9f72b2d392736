"""The cases themselves: they say what the contract says, and reach every ending."""

import re
from collections import Counter
from typing import get_args

import pytest

from conformance.random_cases import RANDOM_CASES, all_cases
from conformance.reference import expected
from conformance.rule_cases import RULE_CASES
from conformance.toolchains import HERE
from conformance.version_2_cases import SWAP_CASES, VERSION_2_CASES
from conformance.wire_cases import CLIENT_CASES
from retrylab.policy.breaker import BreakerState
from retrylab.policy.call import Reason
from support.error_kinds import ERROR_KINDS


def endings(case):
    return tuple(call["reason"] or call["outcome"] for call in expected(case)["calls"])


@pytest.mark.parametrize(
    "case", RULE_CASES + VERSION_2_CASES + SWAP_CASES, ids=lambda case: case.name
)
def test_rule_case_ends_as_the_contract_says(case):
    assert endings(case) == case.ends


def test_random_cases_often_reach_each_ending_error_and_breaker_state():
    seen = Counter()
    for case in all_cases()[-RANDOM_CASES:]:
        record = expected(case)
        seen.update(endings(case))
        seen.update(change["state"] for change in record["breaker"])
        seen.update(attempt["error"] for call in record["calls"] for attempt in call["attempts"])
    wanted = ("success", "rejected", "cancelled", *get_args(Reason), *get_args(BreakerState))
    assert [name for name in (*wanted, *ERROR_KINDS) if seen[name] < 20] == []


def test_the_docs_give_the_versions_and_counts_that_are_run():
    page = (HERE.parents[1] / "docs" / "export" / "conformance.md").read_text("utf-8")
    versions = re.findall(r"<\w+\.version>(.+?)<", (HERE / "kotlin" / "pom.xml").read_text())
    facts = (
        *versions,
        f"{len(RULE_CASES + VERSION_2_CASES + SWAP_CASES)} rule",
        f"{RANDOM_CASES} seeded",
        f"{len(CLIENT_CASES)} socket",
    )
    assert [fact for fact in facts if fact not in page] == []
