import json
from dataclasses import replace

import pytest

from retrylab.fleet.comparison.compare import compare
from retrylab.fleet.comparison.preview import compare_in_stages
from retrylab.fleet.comparison.simulation_file import sweep_json
from retrylab.fleet.comparison.sweep import sweep_policies
from retrylab.fleet.comparison.sweep_fields import Sweep
from retrylab.fleet.runner import SimulationRunner
from retrylab.formats.errors import InputError
from support.fleets import fleet, policy, result_of, server_down

FLAKY = fleet({"server": {"percent": 50}}, devices=300)


def test_results_go_by_policy_and_then_by_value():
    policies = [policy("Slow"), policy("Quick", baseDelayMs=100)]
    swept = sweep_policies(policies, FLAKY, Sweep.parse(" Retry.MaxRetries = 3, 0"))
    document = json.loads(sweep_json(swept))
    assert [
        (each["policy"]["name"], each["policy"]["retry"]["maxRetries"], each["sweep"])
        for each in document["results"]
    ] == [
        (name, value, {"field": "retry.maxRetries", "value": value})
        for name in ("Slow", "Quick")
        for value in (3, 0)
    ]
    assert swept.results[0][1].metrics == result_of(policy(maxRetries=0), FLAKY).metrics


def test_the_winner_of_a_sweep_is_an_index_into_its_results():
    verdict = sweep_policies([policy()], FLAKY, Sweep.parse("retry.maxRetries=0,4,1")).verdict
    assert verdict.winner == 1
    assert verdict.headline.startswith("Example with retry.maxRetries=4 does best")


def test_a_sweep_of_the_fleet_names_no_winner_and_says_where_it_breaks():
    burst = fleet(devices=100, capacity_rps=1000)
    swept = sweep_policies([policy(maxRetries=0)], burst, Sweep.parse("clients=50,100,400"))
    assert [result.metrics.calls for result in swept.results[0]] == [50, 100, 400]
    assert swept.verdict.winner is None
    assert "falls most between 100 and 400, from 100% of calls served to 25%" in swept.verdict.text


def test_a_sweep_of_the_outage_moves_its_end():
    polling = fleet(*server_down(1000, 3000), devices=1, calls=10, every_ms=1000)
    swept = sweep_policies([policy(maxRetries=0)], polling, Sweep("outage", (1000, 5000)))
    assert [result.metrics.failed for result in swept.results[0]] == [1, 5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("retry.maxRetries", "must be FIELD=A,B,C"),
        ("retry.backoff=1", "is not a number that can be swept.*retry.jitter.min"),
        ("retry.maxRetries=1,,2", "has a value that must be a number"),
        ("clients=1,000", "no commas in them"),
        ("retry.maxRetries=1.5", "cannot use retry.maxRetries=1.5"),
        ("retry.maxRetries=101", "cannot use retry.maxRetries=101"),
        ("breaker.openMs=1", "has no breaker"),
        ("clients=2.5", "whole number"),
        ("capacity=0", "must be above 0"),
        ("outage=5", "no outage that ends"),
        ("clients=" + "1," * 50 + "1", "limit of 50"),
    ],
)
def test_a_bad_sweep_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        sweep_policies([policy()], FLAKY, Sweep.parse(text))


def test_a_large_fleet_is_estimated_first_and_then_run_in_full():
    large, previews, progress = replace(FLAKY, devices=30_000), [], []
    policies = [policy(maxRetries=0)]
    final = compare_in_stages(policies, large, previews.append, SimulationRunner(progress.append))
    [preview] = previews
    estimate, full = preview.comparison.results[0], final.results[0]
    assert preview.notice == "Estimate from 5,000 of the 30,000 devices."
    assert estimate.metrics.calls == sum(estimate.requests) == 30_000
    assert estimate.figures.success_rate.value == pytest.approx(0.5, abs=0.02)
    assert full == compare(policies, large).results[0]
    assert progress == pytest.approx(sorted(progress))
