"""Runs as the proxy records them, made from events alone."""

from dataclasses import replace
from datetime import UTC, datetime

from retrylab.analysis.calls.saved_runs import calls_by_rules
from retrylab.protocols.rules import NO_RULES
from retrylab.record.model import events
from retrylab.record.model.entries import Attempt, RecordedBody, Response, SentRequest
from retrylab.record.model.run import Run

KEY = (("Idempotency-Key", "k1"),)


def request(line, headers=(), body=""):
    method, path = line.split()
    url = path if "://" in path else f"https://shop.test{path}"
    return SentRequest(method, url, headers, RecordedBody(body, len(body)))


def begun():
    run = Run.through_proxy()
    run.apply(events.RunStarted(datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC), 7))
    return run


def ended(start_ms, end_ms, result, body="", headers=(), **fields):
    """`result` is a status or an error."""
    if isinstance(result, int):
        response = Response(result, "", headers, RecordedBody(body, len(body)))
        fields = {"status": result, "response": response, "reached": True, **fields}
    else:
        fields = {"error": result, **fields}
    return Attempt(start_ms, end_ms, sent=not fields.get("before_request"), **fields)


def add_call(run, sent, *attempts, host=""):
    """Each attempt ends the call, and the next one reopens it."""
    run.apply(events.CallStarted(attempts[0].start_ms, sent, host=host, client="127.0.0.1"))
    for attempt in attempts:
        add_attempt(run, len(run.calls) - 1, attempt)


def add_attempt(run, call, attempt):
    run.apply(events.AttemptStarted(attempt.start_ms, call, attempt.request))
    run.apply(events.AttemptFinished(attempt.end_ms, call, attempt))
    run.apply(events.CallFinished.as_observed(attempt.end_ms, call, attempt))
    judge_calls(run)


def judge_calls(run):
    unnamed = run.model_copy(update={"calls": [replace(each, operation="") for each in run.calls]})
    for index, call in enumerate(calls_by_rules(unnamed, NO_RULES)):
        if call != run.calls[index]:
            run.apply(events.CallRevised(run.end_ms, index, call))


def app_run():
    """Six calls: saved, duplicated, continued after an outage, overlapping, failed, unended."""
    run = begun()
    add_call(run, request("GET /catalog?page=2"), ended(0, 40, 503), ended(290, 330, 200))
    lost = ended(400, 450, "reset", reached=True, injected=True, cause="the answer was lost")
    add_call(run, request("POST /orders", body="{}"), lost, ended(950, 990, 201, '{"id": 2}'))
    cut = ended(1000, 1001, "offline", before_request=True, injected=True, cause="no signal")
    continued = ended(1500, 1550, 200, request=request("GET https://cdn.test/me"))
    add_call(run, None, cut, continued, host="cdn.test")
    keyed = request("POST /payments", KEY)
    second = ended(2100, 2200, 200, "ok", request=request("POST /payments", (*KEY, ("X-Try", "2"))))
    for event in (
        events.CallStarted(2000, keyed),
        events.AttemptStarted(2000, 3),
        events.AttemptStarted(2100, 3),
        events.AttemptFinished(2200, 3, second),
        events.AttemptFinished(2500, 3, ended(2000, 2500, 200, "ok", http_version="HTTP/2")),
        events.CallFinished.as_observed(2500, 3, second),
    ):
        run.apply(event)
    add_call(run, request("GET /slow"), ended(2600, 2900, "abandoned", cause="the app hung up"))
    for event in (
        events.CallStarted(3000, request("GET /events")),
        events.AttemptStarted(3000, 5),
        events.TunnelOpened(3100, "ads.test"),
        events.TunnelClosed(3200, "ads.test", 10, 20),
    ):
        run.apply(event)
    judge_calls(run)
    return run
