import json

import pytest

from retrylab.formats.errors import InputError
from retrylab.policy.model import Policy
from retrylab.record.model import events
from retrylab.record.model.metrics import Metrics
from retrylab.record.model.run import Run
from support.observed import add_attempt, add_call, app_run, begun, ended, request


def test_a_proxy_run_is_version_2_with_no_policy_and_opens_as_it_was_saved():
    text = app_run().to_json()
    data = json.loads(text)
    assert (data["version"], data["source"], data["policy"]) == (2, "proxy", None)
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


def test_a_run_is_version_2_only_once_it_needs_to_be():
    run = Run(policy=Policy())
    run.apply(events.CallStarted(0, request("GET /a")))
    assert json.loads(run.to_json())["version"] == 1
    run.apply(events.CallStarted(1, request("GET /a"), step="Log in", policy=Policy(name="Own")))
    opened = Run.from_json(run.to_json())
    assert (opened.version, opened.policy_of(opened.calls[1]).name) == (2, "Own")


@pytest.mark.parametrize(
    ("change", "field"),
    [
        (lambda data: data.update(source="proxy"), "source"),
        (lambda data: data.update(policy=None), "policy"),
        (lambda data: data["calls"][0].update(step="Log in"), r"calls\[0\].step"),
    ],
)
def test_a_version_1_file_with_a_newer_field_is_told_to_raise_its_version(change, field):
    run = Run(policy=Policy())
    run.apply(events.CallStarted(0, request("GET /a")))
    data = json.loads(run.to_json())
    change(data)
    with pytest.raises(InputError, match=f'{field}.*raise "version" to 2'):
        Run.from_json(json.dumps(data))
