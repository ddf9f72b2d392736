import pytest

from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.simulation import simulate
from retrylab.network.scenario import SCENARIOS
from retrylab.policy.model import PRESETS
from retrylab.presentation.caption_pacer import CaptionPacer
from retrylab.presentation.event_index import EventIndex
from retrylab.presentation.headlines import headline_at
from retrylab.presentation.playhead import Playhead
from retrylab.record.model import events
from retrylab.record.model.entries import Attempt
from retrylab.record.model.run import Run
from support.runs import made_up


def simulated(scenario, preset="quick-to-give-up", **load):
    fleet = Fleet(SCENARIOS.by_key[scenario], devices=1, **load)
    [result] = simulate([PRESETS.by_key[preset]], fleet if load else fleet.with_suggested_calls())
    return result.sample


@pytest.mark.parametrize("preset", ["quick-to-give-up", "payments", "naive"])
@pytest.mark.parametrize("scenario", SCENARIOS.by_key)
def test_every_moment_has_short_words_and_the_end_has_the_runs_own_figures(scenario, preset):
    run = simulated(scenario, preset)
    event_index = EventIndex(run)
    pacer = CaptionPacer(event_index)
    for ms in range(0, int(run.end_ms), 250):
        assert len(pacer.caption(ms, 1300)) <= 130
        assert 0 < len(headline_at(run, ms)) <= 60
    assert "None" not in pacer.caption(run.end_ms) != ""
    assert event_index.metrics(run.end_ms) == run.metrics


def test_a_replayed_moment_has_the_figures_that_the_live_run_had_then():
    run, seen = Run(), []
    live = EventIndex(run)
    for event in (
        events.CallStarted(1),
        events.AttemptStarted(2, 0),
        events.AttemptFinished(3, 0, Attempt(2, 3, 503, wait_ms=2)),
        events.CallStarted(4),
        events.AttemptStarted(5, 0),
        events.CallFinished(6, 1, "rejected"),
        events.AttemptFinished(7, 0, Attempt(5, 7, 200)),
        events.CallFinished(8, 0, "success"),
    ):
        run.apply(event)
        live.catch_up(run)
        seen.append((event.at_ms, run.snapshot().metrics))
    for at_ms, metrics in seen:
        assert live.metrics(at_ms) == EventIndex(run).metrics(at_ms) == metrics


def test_a_caption_stays_for_its_reading_time_and_the_next_sums_up():
    pacer = CaptionPacer(EventIndex(made_up(50)))
    assert pacer.caption(50, 1000) == "Call 1 gets a 503, and waits 500 ms."
    assert pacer.caption(1000, 1000) == "Call 1 gets a 503, and waits 500 ms."
    assert pacer.caption(1050, 1000) == "5 calls succeed and 10 attempts fail."


def test_a_burst_is_counted():
    run = simulated("maintenance", "no-retry", calls=500, every_ms=0)
    assert CaptionPacer(EventIndex(run)).caption(run.end_ms) == "500 calls succeed."


def test_a_hanging_attempt_is_news():
    run = Run()
    run.apply(events.CallStarted(0))
    run.apply(events.AttemptStarted(0, 0))
    assert CaptionPacer(EventIndex(run)).caption(3000) == "1 attempt has had no answer yet."


def test_headlines_follow_the_network():
    run = simulated("tunnel")
    assert [headline_at(run, ms) for ms in (0, 2000, 9000)] == [
        "The phone is on LTE.",
        "The signal is lost.",
        "The signal is back, on 3G.",
    ]


def test_a_playhead_keeps_its_speed_and_stops_at_the_end():
    head = Playhead(end_ms=10_000, playing=True)
    head.change_speed(-9)
    head.advance(1000)
    assert head.now_ms == 250
    head.change_speed(9)
    head.advance(100)
    assert head.now_ms == 1850
    head.advance(1000)
    assert (head.now_ms, head.playing, head.following) == (10_000, False, False)


def test_a_replay_that_catches_up_with_a_live_run_turns_live():
    head = Playhead(end_ms=1000, playing=True, growing=True)
    head.advance(2000)
    head.grow(3000, True)
    assert (head.now_ms, head.following) == (3000, True)
