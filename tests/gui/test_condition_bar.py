import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from retrylab.gui.editors.conditions.bar import NUMBERED, TOGGLES
from retrylab.gui.pages.present.live_controls import LiveControls
from retrylab.network.conditions import InjectedAnswer
from support.live import until
from support.window import press, type_into


def set_option(window, key, **typed):
    press(window, "Options…")
    popup = QApplication.activePopupWidget()
    widget = popup.form.rows[key].widget
    for name, text in typed.items():
        type_into(widget.aim if name == "aim" else widget.fields[name], text)
    popup.close()
    return popup.form.rows[key]


def test_present_injects_the_answer_that_options_set(qtbot, window):
    controls = LiveControls(window.session, window.send)
    qtbot.addWidget(controls)
    set_option(window, "server", status="429", retry_after="7")
    assert controls.chips["Server error"].text() == "Server 429"
    controls.chips["Server error"].click()
    until(qtbot, lambda: window.session.conditions.server)
    assert window.session.conditions.server == InjectedAnswer(status=429, retry_after="7")


@pytest.mark.parametrize(
    ("key", "name"), [("lose_responses", "Lose response"), ("server_delay_ms", "Slow server")]
)
def test_options_aim_a_fault(qtbot, window, key, name):
    assert "must be a path" in set_option(window, key, aim="POST orders").error.text()
    set_option(window, key, aim="post /orders")
    chip = window.live.conditions.chips[name]
    assert chip.text().endswith("(some)")
    chip.click()
    until(qtbot, lambda: getattr(window.session.conditions, key))
    assert getattr(window.session.conditions, key).aim_text == "POST /orders"


def test_every_condition_has_a_shortcut(qtbot, window):
    with qtbot.waitActive(window):
        window.activateWindow()
    for digit, (condition, toggle) in enumerate(map(TOGGLES.get, NUMBERED), 1):
        QTest.keySequence(window, QKeySequence(f"Alt+{digit}"))
        key, value = condition.key, toggle.value
        until(qtbot, lambda key=key, value=value: getattr(window.session.conditions, key) == value)
    QTest.keySequence(window, QKeySequence("Alt+0"))
    QTest.keySequence(window, QKeySequence("Alt+N"))
    until(qtbot, lambda: window.session.conditions.profile.kind == "cellular")
    assert window.session.conditions.handover.silent
