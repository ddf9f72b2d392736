import base64
import hashlib
import json
import re

import pytest

from retrylab.fleet.comparison.compare import compare
from retrylab.presentation.decision import Decision
from retrylab.presentation.replay_page import replay_page
from support.fleets import fleet, policy, server_down

OUTAGE = fleet(*server_down(1000, 4000), devices=60, calls=6, every_ms=1000, spread_ms=1000)
HOSTILE = '</script><img src="x">'


@pytest.fixture(scope="module")
def decision():
    policies = [policy("Ours", maxRetries=0), policy("Once", maxRetries=1), policy(HOSTILE)]
    return Decision(compare(policies, OUTAGE))


def test_the_first_policy_is_shown_against_the_best_of_the_others(decision):
    assert [side.title for side in decision.sides] == ["Today: Ours", f"Proposed: {HOSTILE}"]
    assert decision.conclusion == f"Switch to {HOSTILE}."
    assert decision.cost.startswith("The cost: Ours has a quicker answer at p95")
    assert "Once" not in decision.comparison.verdict.text


def test_a_proposal_that_does_worse_is_not_recommended():
    worse = Decision(compare([policy("Ours"), policy("New", maxRetries=0)], OUTAGE))
    assert worse.conclusion == "Keep Ours."
    assert (
        Decision(compare([policy(), policy()], OUTAGE)).conclusion == "Neither is clearly better."
    )


def test_the_page_replays_to_the_simulations_own_counts(decision):
    found = re.findall(r'<script type="application/json">(.*?)</script>', replay_page(decision))
    phone, crowd = (json.loads(each)["frames"] for each in found)
    assert [side[0][0][0] for side in phone[-1]["sides"]] == ["3 of 6", "6 of 6"]
    served = [[int(side[0][0][0]) for side in frame["sides"]] for frame in crowd]
    assert served[0] == [0, 0]
    assert served[-1] == [result.metrics.succeeded for result in decision.comparison.results]
    assert "The server answers 503 to every request." in {frame["headline"] for frame in crowd}


def test_the_page_fetches_nothing_and_runs_only_its_own_script(decision):
    page = replay_page(decision)
    [script] = re.findall(r"<script>(.*?)</script>", page, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'" in page
    assert "<img" not in page
    assert re.findall(r'(?:src|href)="([^"]*)"', page) == ["#verdict"]
