"""What users stored with the release opens whole."""

import json
import shutil

import pytest

from released.internals import DOCUMENTS, History
from released.observe import SAMPLES, read_json, retrylab, values_lost

FILES = SAMPLES / "files"
PATHS = sorted(FILES.rglob("*.json"))


def test_each_format_has_a_sample():
    assert {read_json(path)["format"] for path in PATHS} == DOCUMENTS.keys()


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.name)
def test_a_file_is_written_back_with_every_value_that_it_held(path, tmp_path):
    released = read_json(path)
    DOCUMENTS[released["format"]].load(path).save(tmp_path / "saved.json")
    saved = json.loads((tmp_path / "saved.json").read_text("utf-8"))
    assert values_lost(released, saved) == {}


def test_the_history_lists_its_run(tmp_path):
    folder = shutil.copytree(FILES / "home" / "history", tmp_path / "history")
    [entry] = History(folder).entries()
    assert read_json(entry.path) == read_json("files/run.json")
    assert entry.summary.calls == len(read_json("files/run.json")["calls"])


def test_a_test_file_passes_with_its_policy_file_environment_and_secret(monkeypatch, tmp_path):
    monkeypatch.setenv("RETRYLAB_HOME", str(shutil.copytree(FILES / "home", tmp_path / "home")))
    monkeypatch.setenv("shopKey", "made-up-key")
    done = retrylab("test", "test-runnable.json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 passed" in done.stdout
