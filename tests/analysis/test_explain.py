import pytest

from retrylab.analysis.explain import caption, explain
from retrylab.analysis.lanes import breaker_spans, network_spans
from retrylab.record.model.metrics import Metrics
from support.bench import play_in_no_time, policy, scenario

URL = "http://127.0.0.1:1"
DOWN = {"server": {"status": 503}}
LOST = {"signal": "lost"}


def asks(seconds):
    return {"server": {"status": 503, "retryAfter": seconds}}


@pytest.mark.parametrize(
    ("rules", "step", "title", "words"),
    [
        (policy(1), {"server": {"status": 404}}, "404, not retried", "does not retry status 404"),
        (policy(1), DOWN, "Gave up", "Waiting 10 ms (fixed backoff, no jitter)"),
        (policy(1), asks("2"), "Gave up", "Waiting 2 s (as Retry-After asks"),
        (policy(1), asks("soon"), "Gave up", "'soon', is neither whole seconds"),
        (policy(1), asks("31"), "Retry-After too long", "waits 30 s at most"),
        (policy(1, budget={"maxTokens": 2}), DOWN, "Budget spent", "half of its tokens"),
        (policy(1, timeouts={"totalMs": 5}), DOWN, "Out of time", "would run past"),
        (policy(), {"signal": "dead"}, "Gave up", "in a dead zone, nothing was sent"),
        (policy(device={"whenOffline": "wait"}), LOST, "Out of time", "ran out while it waited"),
        (policy(), {"app": "background"}, "Cancelled", "the app was in the background"),
        (
            policy(breaker={"failureThreshold": 1}),
            LOST,
            "Gave up, breaker opened",
            "opens for 30 s",
        ),
    ],
)
def test_each_ending_is_explained(rules, step, title, words):
    run = play_in_no_time(URL, rules, scenario(step))
    assert caption(run.calls[0]) == title
    assert words in " ".join(line.text for line in explain(run.calls[0], rules))
    assert run.metrics == Metrics.of(run.calls)


def test_lanes_change_when_the_network_and_the_breaker_do():
    rules = policy(breaker={"failureThreshold": 1, "openMs": 700})
    script = scenario(
        LOST, {"atMs": 500, "signal": "ok", "server": {"status": 200}, "loseResponses": {"next": 0}}
    )
    run = play_in_no_time(URL, rules, script, 2, 1000)
    network, breaker = network_spans(run), breaker_spans(run)
    assert [(round(span.start_ms), span.text) for span in network] == [
        (0, "No signal"),
        (500, "Server 200 · Direct"),
    ]
    assert [(round(span.start_ms), span.tone) for span in breaker[-3:]] == [
        (0, "open"),
        (700, "halfOpen"),
        (1000, "closed"),
    ]


BUSY = {"server": {"status": 200, "body": "BUSY", "retryAfter": "70", "waitHeader": "wait-ms"}}
LISTED = {"backoff": "list", "delaysMs": [20, 99_000], "maxDelayMs": 50}
RATE = {"failurePercent": 100, "minResults": 1}


def reading_the_body(most_ms):
    retry_after = {"headers": ["wait-ms"], "maxMs": most_ms}
    return policy(1, retry={"onBody": ["BUSY"], "retryAfter": retry_after})


@pytest.mark.parametrize(
    ("rules", "step", "words"),
    [
        (reading_the_body(99), BUSY, "failed: 200 OK, with 'BUSY' in its body (injected)."),
        (reading_the_body(99), BUSY, "Waiting 70 ms (as wait-ms asks"),
        (reading_the_body(69), BUSY, "wait-ms asks for 70 ms"),
        (policy(2, retry=LISTED), DOWN, "Waiting 20 ms (from the list of delays, no jitter)"),
        (policy(2, retry=LISTED), DOWN, "Waiting 50 ms (the cap of 50 ms, no jitter)"),
        (
            policy(breaker={"failureThreshold": 1, "windowMs": 5000, "per": "host"}),
            DOWN,
            "That makes 1 failed call in the last 5 s, so this host's breaker opens for 30 s.",
        ),
        (
            policy(breaker=RATE | {"window": 4}),
            DOWN,
            "At least 100% of the calls in its window of 4 have failed, so the breaker opens",
        ),
    ],
)
def test_version_2_rules_are_explained_in_their_own_terms(rules, step, words):
    [call] = play_in_no_time(URL, rules, scenario({"atMs": 0, **step})).calls
    assert words in " ".join(line.text for line in explain(call, rules))
