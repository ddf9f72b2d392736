from datetime import timedelta

import pytest

from retrylab.formats.errors import InputError
from retrylab.record.model.run import Run
from retrylab.workbench.stored.history import History
from support.runs import made_up


def run_on_day(day, calls=1):
    run = made_up(calls)
    run.started_at += timedelta(days=day)
    return run


def calls_listed(history):
    return [entry.summary.calls for entry in history.entries()]


def test_the_newest_come_first_and_reopen(tmp_path):
    history = History(tmp_path / "new folder", most_runs=2)
    assert history.entries() == []
    for day in (1, 2, 3):
        history.add(run_on_day(day, calls=day))
    assert calls_listed(history) == [3, 2]
    assert len(Run.load(history.entries()[0].path).calls) == 3
    assert len(list((tmp_path / "new folder").iterdir())) == 4


def test_a_run_that_grew_takes_its_own_place(tmp_path):
    history = History(tmp_path)
    history.add(run_on_day(0, calls=1))
    history.add(run_on_day(0, calls=5))
    assert calls_listed(history) == [5]


def test_size_is_bounded_but_the_latest_run_is_always_kept(tmp_path):
    history = History(tmp_path, most_bytes=100)
    history.add(run_on_day(0, calls=1))
    history.add(run_on_day(1, calls=2))
    assert calls_listed(history) == [2]


def test_listing_reads_no_run_and_skips_a_damaged_summary(tmp_path):
    history = History(tmp_path)
    history.add(run_on_day(0, calls=1))
    next(tmp_path.glob("*.summary.json")).write_text("{")
    history.add(run_on_day(1, calls=2)).path.write_text("not read")
    assert calls_listed(history) == [2]


def test_deleting_a_run_leaves_other_files(tmp_path):
    (tmp_path / "mine.run.json").write_text("")
    history = History(tmp_path)
    history.remove(history.add(run_on_day(0)))
    assert [path.name for path in tmp_path.iterdir()] == ["mine.run.json"]


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(InputError, match="could not be made"):
        History(tmp_path / "file").add(run_on_day(0))
