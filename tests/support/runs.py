"""Runs for tests of what reads them: played on the sandbox, or made up at any size."""

from datetime import UTC, datetime

from retrylab.live.headless import run_headless
from retrylab.network.scenario import Load, Scenario
from retrylab.policy.model import Policy
from retrylab.record.model import events
from retrylab.record.model.entries import Attempt, RecordedBody, Response, Send, SentRequest, Timing
from retrylab.record.model.run import Run
from retrylab.request.model import Request
from retrylab.request.prepare import prepare

QUICK = {"baseDelayMs": 10, "maxRetries": 2}
LOSE_ONE = Scenario.model_validate({"steps": [{"loseResponses": {"next": 1}}]})


def quick_policy(**retry):
    return Policy.model_validate({"retry": QUICK | retry, "breaker": {}})


async def played(url, policy=None, scenario=None, calls=1, **request):
    prepared = prepare(Request(url=url, **request))
    load = Load(calls=calls)
    return await run_headless(Run(), prepared, policy or quick_policy(), scenario, load, seed=7)


def made_up(calls, attempts_per_call=2):
    """Each call gets 503s and then a 200, with an answer of its own each time."""
    run, url = Run(policy=Policy()), "https://api.example.test/catalog?page=2"
    run.apply(events.RunStarted(datetime(2026, 1, 2, tzinfo=UTC), 7))
    run.apply(Send(0, Request(url=url), Load(calls=calls, every_ms=100)))
    for index in range(calls):
        at_ms = index * 100.0
        run.apply(events.CallStarted(at_ms, SentRequest("GET", url, (("Accept", "*/*"),))))
        for number in range(1, attempts_per_call + 1):
            status, wait_ms = (
                (200, None) if number == attempts_per_call else (503, 500.0 + index % 97)
            )
            text = f'{{"call": {index}, "attempt": {number}}}'
            response = Response(
                status, "", (("Content-Type", "text/json"),), RecordedBody(text, len(text))
            )
            details = {"timing": Timing(send_ms=1, waiting_ms=39), "response": response}
            attempt = Attempt(at_ms, at_ms + 40, status, None, True, wait_ms, **details)
            run.apply(events.AttemptStarted(at_ms, index))
            run.apply(events.AttemptFinished(at_ms + 40, index, attempt))
            at_ms += 40 + (wait_ms or 0)
        run.apply(events.CallFinished(at_ms, index, "success"))
    return run
