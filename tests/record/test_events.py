import json

from retrylab.policy.model import Policy
from retrylab.record.model import events
from retrylab.record.model.entries import Redirect
from retrylab.record.model.metrics import Metrics
from retrylab.record.model.run import Run
from support.observed import add_attempt, add_call, app_run, begun, ended, request


def test_a_proxy_run_has_no_policy_and_opens_as_it_was_saved():
    text = app_run().to_json()
    data = json.loads(text)
    assert (data["version"], data["source"], data["policy"]) == (3, "proxy", None)
    assert data["tunnels"] == [
        {"atMs": 3100, "host": "ads.test", "connections": 1, "bytesUp": 10, "bytesDown": 20}
    ]
    assert Run.from_json(text).to_json() == text


def test_a_later_attempt_reopens_a_call_and_gives_the_earlier_one_its_wait():
    run = begun()
    add_call(run, request("GET /a"), ended(0, 40, 503))
    before = run.snapshot()
    add_attempt(run, 0, ended(290, 330, 200))
    [call] = run.calls
    assert (call.outcome, call.reason, call.end_ms) == ("success", None, 330)
    assert [attempt.wait_ms for attempt in call.attempts] == [250, None]
    assert run.metrics == Metrics.of(run.calls) == Metrics(1, 1, 1, 0, 0, 0, 2, 1)
    assert (before.calls[0].reason, len(before.calls[0].attempts)) == ("gaveUp", 1)


def test_attempts_that_overlap_are_kept_in_order_of_start_with_their_own_headers():
    call = app_run().calls[3]
    assert [(each.start_ms, each.wait_ms) for each in call.attempts] == [(2000, None), (2100, None)]
    assert [len(call.request_of(each).headers) for each in call.attempts] == [1, 2]


def test_a_call_named_by_its_host_takes_the_request_that_continues_it():
    call = app_run().calls[2]
    assert call.request.url == "https://cdn.test/me"
    assert [call.request_of(each) for each in call.attempts] == [None, call.request]


def test_a_steps_own_policy_is_kept():
    run = Run(policy=Policy())
    run.apply(events.CallStarted(1, request("GET /a"), step="Log in", policy=Policy(name="Own")))
    opened = Run.from_json(run.to_json())
    assert opened.policy_of(opened.calls[0]).name == "Own"


def test_a_revised_call_takes_the_place_of_the_old_one_in_the_counts():
    run, other = begun(), begun()
    add_call(run, request("GET /a"), ended(0, 40, 503))
    add_call(other, request("GET /a"), ended(0, 40, 503), ended(50, 60, 200))
    run.apply(events.CallRevised(60, 0, other.calls[0]))
    assert (run.calls, run.metrics) == (other.calls, other.metrics)


def test_the_redirect_notes_of_an_older_run_become_redirects():
    data = json.loads(app_run().to_json()) | {"version": 2}
    data["calls"][0]["attempts"][0]["notes"] = ["It followed a 303 to http://a.test/b.", "Other."]
    attempt = Run.from_json(json.dumps(data)).calls[0].attempts[0]
    assert (attempt.redirects, attempt.notes) == ((Redirect(303, "http://a.test/b"),), ("Other.",))
