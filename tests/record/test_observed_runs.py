"""What the analyses say of a run with no policy, and of writes that were redirected."""

import pytest

from retrylab.analysis.calls.duplicates import duplicates_in
from retrylab.analysis.endings import ending_at
from retrylab.analysis.expectations import Expectations, judge
from retrylab.analysis.explain import explain
from retrylab.analysis.naming import call_name, run_title
from retrylab.analysis.replay import repeated_scenario
from retrylab.analysis.statistics import Statistics
from retrylab.analysis.tail import Tail
from retrylab.presentation.event_index import EventIndex
from retrylab.record.model import events
from retrylab.record.model.entries import StepCheck
from support.observed import KEY, add_attempt, add_call, app_run, begun, ended, request
from support.runs import played, quick_policy
from support.server import Server, answer

NO_DUPLICATES = Expectations(no_duplicates=True)


def test_each_call_is_named_and_its_ending_has_the_right_tone():
    run = app_run()
    assert [(call_name(call), *ending_at(run, n)[:2]) for n, call in enumerate(run.calls)] == [
        ("GET /catalog", "200 on retry 1", "good"),
        ("POST /orders", "201 on retry 1, duplicate write", "alarm"),
        ("GET /me", "200 on retry 1", "good"),
        ("POST /payments", "200 on retry 1, could not tell if duplicated", "doubt"),
        ("GET /slow", "abandoned, no retry seen", "plain"),
        ("GET /events", "Ending unknown", "plain"),
    ]
    assert run_title(run) == "Traffic to shop.test, cdn.test"


def test_why_tells_what_was_seen_and_gives_no_reasons_of_a_policy():
    told = [[(line.when, line.text) for line in explain(call, None)] for call in app_run().calls]
    assert told[0][0] == (
        "0.00–0.04 s",
        "Attempt 1 failed: 503 Service Unavailable. RetryLab passed the request on. "
        "The next attempt came 250 ms later.",
    )
    assert "RetryLab passed nothing on, and the request is unknown." in told[2][0][1]
    assert "It began while attempt 1 was still running." in told[3][1][1]
    assert told[4][0][1].endswith("did not pass it on in full. No further attempt was seen.")
    assert not any(word in str(told) for word in ("policy", "backoff", "jitter"))


def test_figures_need_no_policy():
    run = app_run()
    figures = Statistics.of(run)
    assert (figures.waits.count, figures.waits.least_ms) == (3, 250)
    assert "The app hung up" in [cause.title for cause in figures.failures]
    assert figures.energy_joules > 0
    assert repeated_scenario(run) is None


def test_could_not_tell_is_no_duplicate_but_still_fails_the_expectation():
    run = begun()
    add_call(run, request("POST /pay", KEY), ended(0, 1, "reset", reached=True), ended(2, 3, 200))
    [duplicate] = duplicates_in(run).values()
    assert (duplicate.undecided, duplicate.harmful) == (True, False)
    [judgement] = judge(run, NO_DUPLICATES)
    assert not judgement.passed
    assert "whether the server honoured it is unknown" in judgement.found


def test_a_new_key_on_each_attempt_is_a_duplicate_even_if_the_answers_match():
    run, again = begun(), request("POST /pay", (("Idempotency-Key", "k2"),))
    first = ended(0, 1, 500, '{"id": 1}')
    add_call(run, request("POST /pay", KEY), first, ended(2, 3, 200, '{"id": 1}', request=again))
    assert duplicates_in(run)[0].verdict == "repeated"
    assert "with a new key" in duplicates_in(run)[0].sentence


@pytest.mark.parametrize(
    ("redirect", "unsafe_methods", "verdict"),
    [
        (303, "always", "repeated"),
        (302, "always", "repeated"),
        (303, "keyed", "keyIgnored"),
        (303, "never", "unconfirmed"),
        (307, "always", "refused"),
    ],
)
async def test_a_write_that_was_redirected_counts_whatever_its_page_answers(
    redirect, unsafe_methods, verdict
):
    first, second = (answer(redirect, b"", {"Location": f"/orders/{n}"}) for n in (1, 2))
    policy = quick_policy(unsafeMethods=unsafe_methods, onStatus=[429])
    with Server(first, 429, second, 200) as server:
        run = await played(server.url, policy, method="POST", follow_redirects=True)
    assert duplicates_in(run)[0].verdict == verdict
    assert judge(run, NO_DUPLICATES)[0].passed == (verdict in ("refused", "unconfirmed"))


def test_readers_of_a_growing_run_follow_a_call_that_is_reopened():
    run = begun()
    add_call(run, request("GET /a"), ended(0, 10, 503))
    tail, index = Tail(run), EventIndex(run)
    assert list(tail.news()) == [(0, 0), (0, None)]
    add_attempt(run, 0, ended(50, 60, 200))
    assert list(tail.news()) == [(0, 1), (0, None)]
    index.catch_up(run)
    assert index.metrics(100) == run.metrics
    assert index.count("setback", 100) == 1


def test_a_step_that_misses_an_expectation_is_not_shown_as_good():
    run = begun()
    add_call(run, request("GET /a"), ended(0, 10, 200))
    run.apply(events.CallChecked(10, 0, (StepCheck(False, "Expected status 201; got 200."),)))
    assert ending_at(run, 0)[:2] == ("✗ Failed: 200", "alarm")
