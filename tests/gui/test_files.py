import csv
import errno
import json
import os

import pytest
from PySide6.QtGui import QGuiApplication, QImage

from retrylab.analysis.expectations import Expectations
from retrylab.formats.home import home
from retrylab.gui.widgets import theme
from retrylab.policy.model import PRESETS
from retrylab.record.model.run import Run
from retrylab.request.model import Auth
from retrylab.suite.model import TestFile
from support.live import aim, quick_policy, send_and_wait, trigger, until
from support.window import choose, open_dialog, pick_file, press, toast_text, type_into

SECRET = "hunter2hunter2"


def save_as(qtbot, window, path):
    trigger(window, "Save test as…")
    pick_file(qtbot, path)
    until(qtbot, lambda: window.workbench.path == path)


def opened(qtbot, open_window, path):
    window = open_window(path)
    until(qtbot, lambda: str(path) in window.workbench.recent or toast_text(window))
    return window


def test_a_saved_test_opens_whole(qtbot, open_window, tmp_path):
    window, path = open_window(), tmp_path / "a.test.json"
    window.workbench.edit(seed=7, expect=Expectations(no_duplicates=True))
    draft = window.workbench.draft
    save_as(qtbot, window, path)
    assert window.windowTitle() == "a.test.json – RetryLab"
    trigger(window, "New test")
    until(qtbot, lambda: window.live.request.url.text() == "")
    trigger(window, "Open…")
    pick_file(qtbot, path)
    until(qtbot, lambda: window.workbench.draft == draft)
    assert window.workbench.recent == (str(path),)


def test_a_hand_written_test_keeps_its_names_and_variables(qtbot, open_window, tmp_path, serve):
    server, path = serve(200), tmp_path / "b.json"
    written = {
        "name": "Mine",
        "request": {"url": "{{base}}/x"},
        "policy": "payments",
        "variables": {"base": server.url},
    }
    path.write_text(json.dumps(written), encoding="utf-8-sig")
    window = opened(qtbot, open_window, path)
    send_and_wait(qtbot, window)
    assert server.seen[0].target == "/x"
    window.workbench.edit(seed=3)
    trigger(window, "Save test")
    until(qtbot, lambda: not window.workbench.unsaved)
    saved = json.loads(path.read_text())
    assert [saved[key] for key in ("name", "policy", "variables", "seed")] == [
        "Mine",
        "payments",
        {"base": server.url},
        3,
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": "retrylab.test", "version": 9}', "version: 9 is newer"),
        ('{"format": "retrylab.run", "version": 1, "calls": [{', "cut short"),
        ('{"format": "postman"}', "must be that of a test, run, policy or scenario"),
        ('{"steps": [{"signal": "weak"}]}', "steps[0].signal"),
        ("", "is empty"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_and_left(qtbot, open_window, tmp_path, content, cause):
    path = tmp_path / "bad.json"
    path.write_text(content)
    window = opened(qtbot, open_window, path)
    assert cause in toast_text(window)
    assert (path.read_text(), window.workbench.path) == (content, None)


def test_a_failed_save_keeps_the_old_file_and_the_work(qtbot, window, tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "a.json"
    save_as(qtbot, window, path)
    before = path.read_bytes()
    window.workbench.edit(seed=5)
    monkeypatch.setattr(os, "fsync", full)
    trigger(window, "Save test")
    until(qtbot, lambda: "a.json was not saved: No space left" in toast_text(window))
    assert (path.read_bytes(), window.workbench.unsaved, window.workbench.draft.seed) == (
        before,
        True,
        5,
    )
    assert list(tmp_path.iterdir()) == [path]


def test_the_prompt_on_closing_keeps_no_retry_running(qtbot, window, serve, tmp_path):
    server, path = serve(503), tmp_path / "a.json"
    save_as(qtbot, window, path)
    aim(window, server.url, quick_policy(100, 30))
    press(window, "Send")
    until(qtbot, lambda: len(server.seen) > 1)
    window.close()
    prompt = open_dialog(qtbot)
    until(qtbot, lambda: window.session.run.metrics.cancelled and not server.open_sockets)
    seen = len(server.seen)
    qtbot.wait(200)
    assert (len(server.seen), window.isVisible()) == (seen, True)
    press(prompt, "Save")
    until(qtbot, lambda: not window.isVisible())
    assert TestFile.load(path).request.url == server.url


def test_cancelling_the_prompt_keeps_the_work(qtbot, window):
    type_into(window.live.request.url, "localhost/mine")
    trigger(window, "New test")
    press(open_dialog(qtbot), "Cancel")
    qtbot.wait(50)
    assert window.live.request.url.text() == "localhost/mine"


def test_work_comes_back_after_a_crash_without_its_credentials(qtbot, open_window):
    crashed = open_window()
    aim(crashed, "localhost/mine", auth=Auth(kind="bearer", token=SECRET))
    state = home() / "state.json"
    until(qtbot, lambda: state.exists() and "mine" in state.read_text(encoding="utf-8"))
    window = open_window()
    assert (window.live.request.url.text(), window.workbench.unsaved) == ("localhost/mine", True)
    assert window.live.policy.policy == quick_policy()
    assert SECRET not in state.read_text(encoding="utf-8")


def test_the_appearance_is_remembered(open_window):
    first = open_window()
    trigger(first, "Dark")
    first.close()
    theme.set_appearance("system")
    open_window()
    remembered = theme.colours()
    theme.set_appearance("system")
    assert remembered is theme.DARK


def test_a_state_that_cannot_be_read_is_kept_aside(open_window):
    (home() / "state.json").write_text('{"version": 9}')
    window = open_window()
    assert "9 is newer" in toast_text(window)
    window.close()
    [aside] = home().glob("state-unread-*")
    assert aside.read_text() == '{"version": 9}'


def test_arguments_choose_the_policy(qtbot, open_window):
    window = open_window(policy=PRESETS.by_key["payments"])
    until(qtbot, lambda: window.live.policy.presets.currentText() == "Payments")


def test_a_cleared_run_reopens_from_the_history_and_can_be_repeated(qtbot, window, serve):
    aim(window, serve(503, 200).url)
    send_and_wait(qtbot, window)
    seed = window.session.run.seed
    press(window, "Clear")
    choose(window.live.policy.presets, "No retry")
    trigger(window, "History of runs…")
    press(open_dialog(qtbot), "Open")
    until(qtbot, window.live.banner.isVisible)
    assert [each.status for each in window.live.timeline.run.calls[0].attempts] == [503, 200]
    assert window.live.figures.saved.value.text() == "1"
    press(window, "Load its set-up")
    assert (window.workbench.draft.seed, window.live.policy.policy) == (seed, quick_policy())
    assert window.live.timeline.run is window.session.run


@pytest.mark.parametrize(
    ("action", "name", "is_whole"),
    [
        ("Run file…", "a.json", lambda path: Run.load(path).metrics.attempts == 2),
        ("HAR…", "a.har", lambda path: len(json.loads(path.read_bytes())["log"]["entries"]) == 2),
        (
            "CSV…",
            "a.csv",
            lambda path: len(list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))) == 2,
        ),
        ("HTML report…", "a.html", lambda path: "200 on retry 1" in path.read_text("utf-8")),
        ("PNG…", "a.png", lambda path: QImage(str(path)).width() == 2560),
    ],
)
def test_a_run_exports_without_credentials(qtbot, window, serve, tmp_path, action, name, is_whole):
    aim(window, serve(503, 200).url, auth=Auth(kind="bearer", token=SECRET))
    send_and_wait(qtbot, window)
    trigger(window, action)
    pick_file(qtbot, path := tmp_path / name)
    until(qtbot, lambda: toast_text(window) == f"Saved {name}.")
    assert is_whole(path)
    assert SECRET.encode() not in path.read_bytes()


def test_exporting_before_any_run_says_what_to_do(qtbot, window):
    trigger(window, "CSV…")
    until(qtbot, lambda: "Make some calls first" in toast_text(window))


def test_code_is_previewed_with_its_limits_copied_and_saved(qtbot, window, tmp_path):
    choose(window.live.policy.presets, "Payments")
    trigger(window, "Code for an app or a load test…")
    preview = open_dialog(qtbot)
    choose(preview.target, "Swift (URLSession)")
    assert "device.whenOffline" in preview.limitations.text()
    assert "unverified" in preview.verification.text()
    press(preview, "Copy")
    press(preview, "Save…")
    pick_file(qtbot, path := tmp_path / "Retry.swift")
    until(qtbot, path.exists)
    assert (
        path.read_text("utf-8") == QGuiApplication.clipboard().text() == preview.code.toPlainText()
    )
    assert "import Foundation" in preview.code.toPlainText()


def test_a_network_chosen_by_hand_comes_back_with_its_file(qtbot, window, tmp_path):
    aim(window, "localhost/mine")
    press(window, "Cellular")
    until(qtbot, lambda: window.workbench.draft.link.network == "lte")
    save_as(qtbot, window, path := tmp_path / "a.json")
    assert TestFile.load(path).scenario.steps[0].network == "lte"
    trigger(window, "New test")
    until(qtbot, lambda: window.session.conditions.network == "direct")
    trigger(window, "Open…")
    pick_file(qtbot, path)
    until(qtbot, lambda: window.session.conditions.network == "lte")
    assert not window.workbench.unsaved


def test_an_opened_scenario_brings_its_load(qtbot, open_window, tmp_path):
    (path := tmp_path / "s.json").write_text('{"suggests": {"calls": 3}, "steps": []}')
    assert opened(qtbot, open_window, path).live.request.calls.text() == "3 calls"


def test_a_new_test_does_not_inherit_the_old_run(qtbot, window, serve):
    aim(window, serve(200).url)
    send_and_wait(qtbot, window)
    trigger(window, "New test")
    press(open_dialog(qtbot), "Don’t save")
    until(qtbot, lambda: not window.live.run.calls)
    window.workbench.edit(expect=Expectations(min_success_percent=100))
    assert "Passed" not in window.live.inspector.pages.open("Expectations").verdict.text()


def test_compare_exports_one_of_the_policies_being_compared(qtbot, window):
    window.pages.open("Compare").stop()
    trigger(window, "Copy as JSON")
    press(open_dialog(qtbot), "C: Naive")
    until(qtbot, lambda: "on the clipboard" in toast_text(window))
    assert QGuiApplication.clipboard().text() == PRESETS.by_key["naive"].to_json()


def test_a_run_that_the_history_cannot_take_is_offered_at_closing(qtbot, window, serve, tmp_path):
    (home() / "history").write_text("A file is in the folder's way.")
    aim(window, serve(200).url)
    send_and_wait(qtbot, window)
    window.close()
    press(open_dialog(qtbot), "Save elsewhere…")
    pick_file(qtbot, path := tmp_path / "kept.json")
    until(qtbot, lambda: not window.isVisible())
    assert Run.load(path).metrics.succeeded == 1
