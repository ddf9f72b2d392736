import json
import sys

import psutil
from PySide6.QtWidgets import QDialog, QPlainTextEdit

from support.live import until
from support.proxied import command_test
from support.window import open_dialog, press


def dialog_titled(qtbot, window, words):
    def found():
        dialogs = window.findChildren(QDialog)
        return [each for each in dialogs if each.isVisible() and words in each.windowTitle()]

    until(qtbot, found)
    return found()[0]


def listed_in(dialog):
    return dialog.findChild(QPlainTextEdit).toPlainText()


def test_the_command_is_shown_and_runs_only_after_a_yes(qtbot, open_window, tmp_path):
    (path := tmp_path / "app.json").write_text(json.dumps(command_test()))
    window = open_window(path)
    question = open_dialog(qtbot)
    assert sys.executable in listed_in(question)
    press(question, "Cancel")
    until(qtbot, lambda: window.workbench.recent)
    assert not (tmp_path / "ran").exists()
    window = open_window(path)
    press(dialog_titled(qtbot, window, "Run the command"), "Run the command")
    assert "Expected no duplicate writes" in listed_in(dialog_titled(qtbot, window, "Failed"))
    assert (tmp_path / "ran").exists()
    assert window.your_app.view.run.metrics.attempts == 2


def test_stop_ends_the_command_and_gives_no_verdict(qtbot, open_window, tmp_path):
    code = "import os, time\nprint(os.getpid(), file=open('pid', 'w'), flush=True); time.sleep(60)"
    test = {"format": "retrylab.test", "version": 2, "command": [sys.executable, "-c", code]}
    (path := tmp_path / "app.json").write_text(json.dumps(test))
    window, pid = open_window(path), tmp_path / "pid"
    question = open_dialog(qtbot)
    assert r"time\nprint" in listed_in(question)
    press(question, "Run the command")
    until(qtbot, lambda: pid.exists() and pid.read_text())
    press(dialog_titled(qtbot, window, "is running"), "Stop")
    dialog_titled(qtbot, window, "not judged")
    assert not psutil.pid_exists(int(pid.read_text()))


def test_closing_the_window_ends_a_command_and_its_children(qtbot, open_window, tmp_path):
    child = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(60)"
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    test = {"format": "retrylab.test", "command": [sys.executable, "-c", code]}
    (path := tmp_path / "app.json").write_text(json.dumps(test))
    window, pid = open_window(path), tmp_path / "pid"
    press(open_dialog(qtbot), "Run the command")
    until(qtbot, lambda: pid.exists() and pid.read_text())
    process = psutil.Process(int(pid.read_text()))
    assert window.close()
    until(qtbot, lambda: not process.is_running() or process.status() == "zombie")
