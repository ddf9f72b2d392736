import pytest
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QApplication

from retrylab.formats.errors import InputError
from retrylab.network.conditions import Conditions, InjectedAnswer
from retrylab.network.scenario import Load, Scenario, Step
from retrylab.request.prepare import prepare
from support.live import aim, quick_policy, send_and_wait, until
from support.server import hang
from support.window import choose, open_dialog, press, type_into

CTRL = Qt.KeyboardModifier.ControlModifier


def test_send_alone_reaches_the_sandbox_and_starts_the_bundled_scenario(qtbot, window):
    press(window, "Send")
    until(qtbot, lambda: window.session.run.metrics.succeeded)
    assert window.session.run.scenario.name == "Commute"
    assert "products" in window.session.run.calls[0].attempts[-1].response.body.text
    assert window.windowTitle().endswith("RetryLab")


def test_a_retry_shows_in_the_figures(qtbot, window, serve):
    server = serve(503, 200)
    aim(window, server.url)
    send_and_wait(qtbot, window)
    figures = window.live.figures
    assert len(server.seen) == 2
    assert [each.value.text() for each in (figures.succeeded, figures.saved, figures.attempts)] == [
        "1 of 1",
        "1",
        "2",
    ]


def test_keys_go_to_the_url_send_and_stop(qtbot, window, serve):
    server = serve(hang)
    aim(window, "")
    window.live.timeline.setFocus()
    qtbot.keyClick(window.live.timeline, Qt.Key.Key_L, CTRL)
    qtbot.keyClicks(QApplication.focusWidget(), server.url.removeprefix("http://"))
    qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return, CTRL)
    until(qtbot, lambda: server.seen)
    qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Escape)
    until(qtbot, lambda: window.session.run.metrics.cancelled == 1 and not server.open_sockets)
    assert len(server.seen) == 1


def test_stop_ends_waits_and_calls_that_have_not_started(qtbot, window, serve):
    server = serve(503)
    aim(window, server.url, quick_policy(100, 30), calls=50, every_ms=100)
    press(window, "Send")
    until(qtbot, lambda: len(server.seen) >= 5)
    press(window, "Stop")
    until(qtbot, lambda: not window.session.calling and not server.open_sockets)
    seen = len(server.seen)
    qtbot.wait(300)
    assert len(server.seen) == seen
    assert {call.outcome for call in window.session.run.calls} == {"cancelled"}


def test_cutting_the_signal_by_hand_breaks_the_running_attempt(qtbot, window, serve):
    server = serve(hang, 200)
    aim(window, server.url, quick_policy(device={"whenOffline": "wait"}))
    press(window, "Send")
    until(qtbot, lambda: server.seen)
    press(window, "Signal lost")
    until(qtbot, lambda: window.session.run.calls and window.session.run.calls[0].holds)
    assert len(server.seen) == 1
    press(window, "Signal lost")
    until(qtbot, lambda: window.session.run.metrics.succeeded)
    attempts = window.session.run.calls[0].attempts
    assert [(each.error, each.status) for each in attempts] == [("offline", None), (None, 200)]


def test_switching_network_by_hand_kills_the_pooled_connection(qtbot, window, serve):
    server = serve(200)
    aim(window, server.url, quick_policy(100, 100))
    send_and_wait(qtbot, window)
    press(window, "Cellular")
    until(qtbot, lambda: window.session.conditions.network == "lte")
    call = send_and_wait(qtbot, window)
    assert call.outcome == "success"
    assert [each.connection for each in server.seen] == [1, 2]
    assert [each.switching for each in window.session.run.network] == [False, True, False]


def switch_on(window, toggle):
    if window.live.conditions.chips[toggle].isVisible():
        press(window, toggle)
    else:
        press(window, "Options…")
        press(popup := QApplication.activePopupWidget(), toggle)
        popup.close()


@pytest.mark.parametrize(
    ("toggle", "result", "reaches"),
    [
        ("Signal lost", "offline", False),
        ("Dead zone", "timeout", False),
        ("DNS fails", "dns", False),
        ("Carrier block", "connect", False),
        ("Lose response", "reset", True),
        ("Server error", 503, False),
        ("Slow server", "timeout", True),
        ("Background", None, False),
    ],
)
def test_each_toggle_acts_and_shows_that_it_is_on(qtbot, window, serve, toggle, result, reaches):
    server = serve(200)
    aim(window, server.url, quick_policy(0, timeouts={"attemptMs": 1200}))
    press(window, "Cellular")
    switch_on(window, toggle)
    call = send_and_wait(qtbot, window)
    assert [each.error or each.status for each in call.attempts] == ([result] if result else [])
    assert bool(server.seen) == reaches
    chips = window.live.conditions.chips
    assert [name for name, chip in chips.items() if chip.isChecked()] == [toggle]


def test_options_change_a_toggle_that_is_on_and_it_goes_off_when_used_up(qtbot, window, serve):
    server = serve(200)
    aim(window, server.url)
    press(window, "Server error")
    until(qtbot, lambda: window.session.conditions.server)
    press(window, "Options…")
    stand_in = QApplication.activePopupWidget().form.rows["server"].widget
    type_into(stand_in.fields["status"], "429")
    choose(stand_in.which, "The next")
    QApplication.activePopupWidget().close()
    until(qtbot, lambda: window.session.conditions.server == InjectedAnswer(status=429, next=1))
    assert window.live.conditions.chips["Server error"].text() == "Server 429 (next 1)"
    assert [each.status for each in send_and_wait(qtbot, window).attempts] == [429, 200]
    assert not window.live.conditions.chips["Server error"].isChecked()


def test_a_scenario_moves_the_controls(qtbot, window, serve):
    aim(window, serve(200).url)
    steps = (Step(at_ms=0, network="3g"), Step(at_ms=30, signal="lost"))
    window.workbench.edit(scenario=Scenario(steps=steps))
    press(window, "Send")
    until(qtbot, window.live.conditions.chips["Signal lost"].isChecked)
    assert window.live.conditions.kinds["cellular"].isChecked()
    assert window.live.conditions.profile.choice.currentText() == "3G"


def test_a_custom_profile_is_saved_and_offered_again(qtbot, open_window):
    window = open_window()
    choose(window.live.conditions.profile.choice, "Custom…")
    dialog = open_dialog(qtbot)
    type_into(dialog.form.rows["name"].widget, "Hotel")
    type_into(dialog.form.rows["lossPercent"].widget, "140")
    press(dialog, "Save and use")
    assert "at most 100" in dialog.form.rows["lossPercent"].error.text()
    type_into(dialog.form.rows["lossPercent"].widget, "4 %")
    press(dialog, "Save and use")
    until(qtbot, lambda: window.session.conditions.profile.loss_percent == 4)
    assert open_window().live.conditions.profile.choice.findText("Hotel") >= 0


def test_sending_by_hand_trips_the_breaker_and_clear_starts_afresh(qtbot, window, serve):
    server = serve(500)
    aim(window, server.url, quick_policy(breaker={"failureThreshold": 2}))
    assert [send_and_wait(qtbot, window).outcome for _ in range(3)] == [
        "failed",
        "failed",
        "rejected",
    ]
    assert len(server.seen) == 2
    switch_on(window, "DNS fails")
    press(window, "Clear")
    assert window.live.figures.succeeded.value.text() == "0 of 0"
    assert send_and_wait(qtbot, window).attempts[0].status == 500
    assert window.session.conditions.dns == Conditions().dns


def test_editing_the_policy_spares_running_calls_and_is_marked(qtbot, window, serve):
    server = serve(hang, 503)
    aim(window, server.url, quick_policy(2))
    press(window, "Send")
    until(qtbot, lambda: server.seen)
    type_into(window.live.policy.rows["retry.maxRetries"].widget, "0")
    until(qtbot, lambda: window.session.run.policy_changes)
    next(iter(server.open_sockets)).shutdown(2)
    until(qtbot, lambda: window.session.run.metrics.ended)
    send_and_wait(qtbot, window)
    assert [len(call.attempts) for call in window.session.run.calls] == [3, 1]
    assert len(window.session.run.policy_changes) == 1


def test_a_half_typed_policy_sends_nothing(qtbot, window, serve):
    server = serve(200)
    aim(window, server.url)
    type_into(window.live.policy.rows["timeouts.attemptMs"].widget, "soon")
    press(window, "Send")
    qtbot.wait(200)
    assert not server.seen
    assert window.live.policy.rows["timeouts.attemptMs"].widget.text() == "soon"


def test_calls_past_the_limit_of_a_run_are_refused(qtbot, window, serve):
    aim(window, serve(200).url)
    prepared, half = prepare(window.workbench.draft.request), Load(calls=6000, every_ms=60_000)
    window.session.send(prepared, half)
    with pytest.raises(InputError, match="at most 10,000 calls"):
        window.session.send(prepared, half)
    press(window, "Stop")
    until(qtbot, lambda: window.session.run.notes and not window.session.calling)
    window.session.send(prepared, half)
    until(qtbot, lambda: len(window.session.run.sends) == 2)


def test_an_idle_window_repaints_nothing(qtbot, window, serve, qapp):
    class Paints(QObject):
        count = 0

        def eventFilter(self, _watched, event):
            self.count += event.type() == QEvent.Type.Paint
            return False

    aim(window, serve(503, 200).url)
    send_and_wait(qtbot, window)
    window.live.timeline.setFocus()  # a text field's cursor blinks
    qtbot.wait(400)
    paints = Paints()
    qapp.installEventFilter(paints)
    qtbot.wait(600)
    qapp.removeEventFilter(paints)
    assert paints.count == 0
