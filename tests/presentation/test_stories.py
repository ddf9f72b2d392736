import asyncio
import math
import re
import socket
from urllib.parse import urlsplit

import pytest

from retrylab.analysis.energy import energy_joules
from retrylab.presentation.big_numbers import crowd_figures, joules_at, locked_at, orders_at
from retrylab.presentation.crowd import CrowdView
from retrylab.presentation.story import STORIES
from retrylab.presentation.story_run import story_run_of
from retrylab.presentation.verdict import NO_LESSON, verdict_on


async def performed(key, **changes):
    story_run = story_run_of(STORIES.by_key[key].model_copy(update=changes))
    await story_run.run()
    return story_run


def statuses(run):
    return [[attempt.status or attempt.error for attempt in call.attempts] for call in run.calls]


@pytest.mark.parametrize("story", STORIES.by_key.values(), ids=STORIES.by_key)
def test_no_figure_is_written_into_a_story(story):
    prose = [story.question, story.introduction, story.lesson, *(act.cue for act in story.acts)]
    assert not re.search(r"\d", " ".join([*prose, *(side.description for side in story.sides)]))
    assert not re.search("[{}]|None", " ".join([story.told, *(side.told for side in story.sides)]))


async def test_the_tunnel_fails_hurried_retries_and_spares_those_that_wait():
    story_run = await performed("tunnel")
    poor, good = story_run.runs
    assert poor.seed == good.seed
    assert (poor.metrics.failed, good.metrics.failed, good.metrics.retries) == (4, 0, 0)
    verdict = verdict_on(story_run)
    assert (verdict.poor.figure.value, verdict.good.figure.value) == ("4 of 8", "8 of 8")
    assert verdict.lesson == story_run.story.lesson


async def test_a_lesson_that_the_runs_do_not_bear_out_is_withheld():
    verdict = verdict_on(await performed("tunnel", good=STORIES.by_key["tunnel"].poor))
    assert (verdict.lesson, verdict.good.figure.value) == (NO_LESSON, "4 of 8")


async def test_the_server_charges_twice_without_a_key_and_once_with_one():
    story_run = await performed("double-charge")
    poor, good = story_run.runs
    assert statuses(poor) == statuses(good) == [[201], ["reset", 201], [201]]
    assert (orders_at(poor, math.inf), orders_at(good, math.inf)) == (4, 3)
    lost = poor.calls[1].attempts[0]
    assert (orders_at(poor, lost.start_ms), orders_at(poor, lost.end_ms)) == (1, 2)
    verdict = verdict_on(story_run)
    assert (verdict.poor.figure.value, verdict.good.figure.value) == ("4 charges", "3 charges")


async def test_retrying_a_typo_locks_out_the_right_password():
    story_run = await performed("locked-account")
    poor, good = story_run.runs
    assert statuses(poor) == [[401, 401, 401, 423], [423]]
    assert statuses(good) == [[401], [200]]
    assert [locked_at(poor, each.end_ms) for each in poor.calls[0].attempts[1:3]] == [False, True]
    verdict = verdict_on(story_run)
    assert (verdict.poor.figure.value, verdict.good.figure.value) == ("Locked out", "Logged in")


async def test_the_herd_overloads_the_server_unless_it_has_jitter():
    story_run = await performed("thundering-herd")
    poor, good = (CrowdView(story_run.comparison, side) for side in (0, 1))
    end_ms = story_run.end_ms
    assert poor.peak_since_outage_rps(end_ms) > 3 * poor.capacity_rps
    assert good.peak_since_outage_rps(end_ms) < good.capacity_rps
    assert poor.served(end_ms) == poor.result.metrics.succeeded < 0.6 * poor.users
    assert good.served(end_ms) == good.users
    assert [figure.value for figure in crowd_figures(poor, 3000)[:2]] == ["0", "0/s"]
    assert poor.caption(7000).startswith("A wave hits")
    assert not any("wave" in good.caption(ms) for ms in range(0, int(end_ms), 100))
    assert verdict_on(story_run).holds
    assert not story_run.workers.process_ids


async def test_the_breaker_saves_energy_and_owns_up_to_its_cost():
    story_run = await performed("maintenance")
    poor, good = story_run.runs
    assert energy_joules(good) < energy_joules(poor) / 2
    assert joules_at(poor, 10_000) == joules_at(good, 10_000) < joules_at(good, math.inf)
    verdict = verdict_on(story_run)
    assert "estimate" in verdict.good.figure.label
    assert "stopped 1 call that would have succeeded" in verdict.footnote


async def test_closing_a_real_run_ends_its_calls_and_its_sandboxes():
    story_run = story_run_of(STORIES.by_key["double-charge"])
    work = asyncio.create_task(story_run.run())
    while not all(run.calls for run in story_run.runs):
        await asyncio.sleep(0.01)
        story_run.catch_up()
    work.cancel()
    story_run.close()
    await asyncio.wait([work])
    assert len(set(story_run.sandbox_urls)) == 2
    for url in story_run.sandbox_urls:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", urlsplit(url).port), 5)
