"""Runs made of events, for views that need no network."""

from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Load
from retrylab.policy.model import PRESETS
from retrylab.record.model import events
from retrylab.record.model.entries import Attempt, BreakerChange, NetworkChange, Send
from retrylab.record.model.run import Run
from retrylab.request.model import Request


def steady_run(calls, attempts_each=4, every_ms=200):
    """Each call fails until its last attempt. Attempts take 100 ms, and waits 900 ms."""
    run = Run(policy=PRESETS.by_key["mobile-default"])
    run.apply(BreakerChange(0, "closed"))
    run.apply(Send(0, Request(url="http://localhost/"), Load(calls=calls, every_ms=every_ms)))
    for call in range(calls):
        at_ms = call * every_ms
        if call % 10 == 9:
            run.apply(NetworkChange(at_ms, Conditions(signal="lost" if call % 20 == 9 else "ok")))
        run.apply(events.CallStarted(at_ms))
        for number in range(attempts_each):
            last, start_ms = number == attempts_each - 1, at_ms + number * 1000
            wait = {} if last else {"wait_ms": 900, "delay_ms": 1000, "jittered_ms": 900}
            attempt = Attempt(start_ms, start_ms + 100, 200 if last else 503, sent=True, **wait)
            run.apply(events.AttemptStarted(start_ms, call))
            run.apply(events.AttemptFinished(attempt.end_ms, call, attempt))
        run.apply(events.CallFinished(attempt.end_ms, call, "success"))
    return run
