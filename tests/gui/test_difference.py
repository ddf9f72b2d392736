from PySide6.QtWidgets import QLabel

from retrylab.gui.shell.files.history import HistoryDialog
from retrylab.gui.timeline.difference import DifferenceDialog
from support.live import aim, quick_policy, send_and_wait, trigger
from support.window import open_dialog


def test_two_runs_of_the_history_are_shown_on_one_axis_with_what_changed(qtbot, window, serve):
    for retries in (0, 2):
        aim(window, serve(503, 200).url, quick_policy(retries, 200))
        send_and_wait(qtbot, window)
        window.live.clear()
    trigger(window, "History of runs…")
    history = open_dialog(qtbot, HistoryDialog)
    history.others.aboutToShow.emit()
    history.others.actions()[-1].trigger()
    dialog = open_dialog(qtbot, DifferenceDialog)
    texts = [each.text() for each in dialog.changes.findChildren(QLabel)]
    assert texts[texts.index("Success rate") :][:4] == ["Success rate", "0%", "100%", "✓ better"]
    before, after = dialog.timelines
    assert before.frame().x(100) == after.frame().x(100)
    after.zoom(2, 0.3)
    assert before.frame().x(100) == after.frame().x(100)
    dialog.reject()
