import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrylab.analysis.expectations import Expectations, judge
from retrylab.analysis.statistics import MAX_BINS, Distribution, Statistics
from retrylab.record.model import events
from retrylab.record.model.entries import BreakerChange
from retrylab.record.model.run import Run
from support.runs import made_up


def with_a_rejection():
    run = made_up(3, attempts_per_call=3)
    run.apply(BreakerChange(2000, "open"))
    run.apply(events.CallStarted(2000))
    run.apply(events.CallFinished(2000, 3, "rejected"))
    return run


def test_percentiles_are_by_nearest_rank():
    spread = Distribution.of([float(value) for value in range(10_000, 0, -1)])
    assert (spread.p50_ms, spread.p95_ms, spread.p99_ms) == (5000, 9500, 9900)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(0, 1e12), min_size=1))
def test_every_value_falls_in_one_of_a_few_bins(values):
    bins = Distribution.of(values).bins
    assert sum(each.size for each in bins) == len(values)
    assert len(bins) <= MAX_BINS


def test_figures_add_up_and_an_instant_rejection_is_no_duration():
    figures = Statistics.of(with_a_rejection())
    assert (figures.retried_calls, figures.retries_per_call) == (3, 1.5)
    assert figures.success_after_retry == 1
    assert figures.failures == (("503 Service Unavailable", 6, 0),)
    assert (figures.waits.count, figures.waits.p50_ms) == (6, 501)
    assert (figures.durations.count, figures.durations.least_ms) == (3, 1120)


def test_an_empty_run_has_no_distributions():
    figures = Statistics.of(Run())
    assert (figures.waits, figures.durations, figures.success_after_retry) == (None, None, None)


@pytest.mark.parametrize(
    ("field", "met", "missed"),
    [
        ("minSuccessPercent", 75, 75.1),
        ("minAttempts", 9, 10),
        ("maxAttempts", 9, 8),
        ("maxAttemptsPerCall", 3, 2),
        ("maxP95Ms", 1124, 1123),
        ("breakerOpens", True, False),
    ],
)
def test_each_expectation_turns_at_its_edge(field, met, missed):
    for value, passed in ((met, True), (missed, False)):
        [judgement] = judge(with_a_rejection(), Expectations.model_validate({field: value}))
        assert (judgement.field, judgement.passed) == (field, passed)


def test_a_run_with_no_calls_meets_no_promise_of_success_or_speed():
    expect = Expectations(min_success_percent=1, max_p95_ms=1000)
    assert [judgement.passed for judgement in judge(Run(), expect)] == [False, False]
