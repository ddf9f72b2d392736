import json
import random
from dataclasses import replace

import pytest

from retrylab.formats.errors import InputError
from retrylab.record.journal import RECOVERED, Journal, abandoned_journals, load_run
from retrylab.record.model import events
from retrylab.record.model.entries import RunFinding
from retrylab.record.model.late_masking import masked_again
from support.observed import add_attempt, add_call, app_run, begun, ended, request
from support.runs import made_up


@pytest.fixture
def journal(tmp_path):
    journal = Journal(tmp_path / "run.json.partial")
    yield journal
    journal.close()


def assert_holds(journal, run):
    recovered = load_run(journal.path)
    assert recovered.notes.pop().text == RECOVERED
    assert json.loads(recovered.to_json()) | {"endMs": 0} == json.loads(run.to_json()) | {
        "endMs": 0
    }


@pytest.mark.parametrize("make", [app_run, lambda: made_up(3, 40)])
def test_a_journal_opens_as_its_run(journal, make):
    journal.update(run := make())
    assert_holds(journal, run)


def test_it_follows_calls_that_grow_shrink_and_go(journal):
    draw, run = random.Random(1), begun()
    for now in range(0, 6000, 100):
        if not run.calls or draw.random() < 0.2:
            add_call(run, request("GET /a"), ended(now, now + 1, 503))
        index = draw.randrange(len(run.calls))
        for later in range(now + 2, now + draw.choice((4, 90)), 2):
            add_attempt(run, index, ended(later, later + 1, 503))
        if draw.random() < 0.2:
            call = run.calls[index]
            run.apply(events.CallRevised(now, index, replace(call, attempts=call.attempts[:3])))
        if draw.random() < 0.1:
            last = run.calls.pop(index)
            run.metrics.count_call(last, -1)
        journal.update(run.snapshot())
        assert_holds(journal, run)


def test_a_storm_is_not_written_again_for_each_new_attempt(journal):
    run = begun()
    add_call(run, request("GET /a"), *(ended(ms, ms + 1, 503) for ms in range(0, 2000, 2)))
    journal.update(run.snapshot())
    size = journal.path.stat().st_size
    add_attempt(run, 0, ended(3000, 3001, 200))
    journal.update(run.snapshot())
    assert journal.path.stat().st_size < 1.1 * size


def test_a_torn_last_entry_costs_only_that_entry(journal):
    run = begun()
    for number in range(3):
        add_call(run, request(f"GET /{number}"), ended(number, number + 1, 503))
    run.findings = [RunFinding("retry-storm", "error", "GET /2", "It stormed.", calls=(0, 2))]
    journal.update(run.snapshot())
    add_attempt(run, 0, ended(10, 11, 200))
    journal.update(run.snapshot())
    journal.path.write_bytes(journal.path.read_bytes()[:-20])
    recovered = load_run(journal.path)
    assert recovered.calls == run.calls[1:]
    assert recovered.findings[0].calls == (1,)


def test_a_journal_that_is_cut_anywhere_after_its_first_line_opens(journal):
    journal.update(run := app_run())
    content = journal.path.read_bytes()
    for length in range(content.index(b"\n") + 1, len(content), 211):
        journal.path.write_bytes(content[:length])
        whole = content[: content.rfind(b"\n", 0, length)].count(b'\n["calls"')
        assert load_run(journal.path).calls == run.calls[:whole]


def test_damage_is_refused_by_name_and_never_crashes(journal):
    journal.update(made_up(2, 34))
    content, draw, refused = journal.path.read_bytes(), random.Random(2), 0
    starts = [0, *(index + 1 for index, byte in enumerate(content[:-1]) if byte == ord("\n"))]
    for _ in range(150):
        damaged = bytearray(content)
        damaged[draw.choice(starts) + draw.randrange(45)] = draw.choice(b'0"[{x\xff ')
        journal.path.write_bytes(damaged)
        try:
            load_run(journal.path)
        except InputError as error:
            refused += str(error).startswith(str(journal.path))
    assert refused > 50


def test_a_late_secret_leaves_the_file(journal):
    run = begun()
    add_call(run, request("POST /login"), *(ended(n, n + 1, 500, "hunter2") for n in range(40)))
    run.findings = [RunFinding("retry-storm", "error", "POST /login", "It said hunter2.")]
    journal.update(run.snapshot())
    for event in masked_again(run, lambda text: text.replace("hunter2", "***")):
        run.apply(event)
    journal.update(run.snapshot())
    assert b"hunter2" not in journal.path.read_bytes()
    assert_holds(journal, run)


def test_it_goes_once_the_run_is_saved_and_stays_if_the_save_fails(journal, tmp_path):
    with pytest.raises(InputError, match=r"was not saved.*kept in .*run\.json\.partial"):
        journal.finish(app_run(), tmp_path / "no folder" / "run.json")
    assert_holds(journal, app_run())
    Journal(tmp_path / "other.partial").finish(app_run(), tmp_path / "other.json")
    assert {path.name for path in tmp_path.iterdir()} == {"other.json", "run.json.partial"}


def test_an_earlier_crashs_journal_is_set_aside_and_a_live_one_is_left_alone(journal, tmp_path):
    journal.update(app_run())
    second = Journal(journal.path)
    second.update(begun())
    second.discard()
    assert second.problem
    assert abandoned_journals(tmp_path) == []
    journal.close()
    third = Journal(journal.path)
    third.finish(begun(), tmp_path / "run.json")
    assert abandoned_journals(tmp_path) == [third.set_aside]
    assert load_run(third.set_aside).calls == app_run().calls
