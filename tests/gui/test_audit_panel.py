import json
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from PySide6.QtWidgets import QLabel, QPushButton

from support import audited_clients
from support.live import until
from support.window import choose, open_dialog, pick_file, press, type_into


@pytest.fixture
def server(serve):
    return serve(200)


@pytest.fixture
def page(qtbot, window, server):
    page = window.pages.open("Your app")
    type_into(page.connect_panel.form.port, "")
    type_into(page.connect_panel.form.upstream, f"{server.url}/api")
    press(page, "Start")
    until(qtbot, lambda: page.session.server)
    page.panels.open("Audit")
    return page


def act(qtbot, page, **options):
    """As a person does the action in an app, while the window goes on."""
    with ThreadPoolExecutor() as app:
        done = app.submit(audited_clients.loop, base=page.session.server.url, timeout=5, **options)
        until(qtbot, done.done)


def texts(widget):
    return [each.text() for each in widget.findChildren(QLabel) if each.isVisibleTo(widget)]


def test_it_guides_a_person_and_stopping_keeps_what_was_learned(
    qtbot, window, page, server, tmp_path
):
    panel, order = page.audit, {"method": "POST", "path": "/carts/ID/pay"}
    act(qtbot, page, **order)
    until(qtbot, lambda: page.session.run.metrics.succeeded)
    page.timeline.select(0)
    page.view.conditions.chips["Signal lost"].click()
    choose(panel.expected.choice, "Payments")
    press(panel, "Audit this call")
    for asked in ("Do the action in the app (1 of 9).", "Do that again in the app (2 of 9)."):
        until(qtbot, lambda asked=asked: panel.asked.text() == asked)
        act(qtbot, page, **order)
    until(qtbot, lambda: "(3 of 9)" in panel.asked.text())
    assert not page.view.conditions.isEnabled()
    act(qtbot, page, **order)
    until(qtbot, lambda: "(4 of 9)" in panel.asked.text())
    press(panel, "Skip")
    until(qtbot, lambda: "(5 of 9)" in panel.asked.text())
    press(panel, "Stop")
    until(qtbot, lambda: "Retries" in texts(panel))  # Qt shows new cards a moment later

    assert len(server.seen) == 2
    assert {
        "✗ The app does not follow Payments.",
        "Retries twice after 503.",
        "Sends POST again without a key, so a lost answer orders twice.",
        "✗ Expected: sent again with a key",
    } <= set(texts(panel))
    buttons = panel.results.findChildren(QPushButton)
    next(each for each in buttons if each.accessibleName() == "Show Retries").click()
    assert [each.status for each in page.timeline.run.calls[page.timeline.selection].attempts] == [
        503
    ] * 3
    press(panel, "Save report…")
    pick_file(qtbot, tmp_path / "audit.html")
    until(qtbot, (tmp_path / "audit.html").exists)
    assert "stopped early" in (tmp_path / "audit.html").read_text("utf-8")
    act(qtbot, page, **order)
    assert len(server.seen) == 3

    press(panel, "Use in Live")
    assert window.workbench.draft.policy.retry.max_retries == 2
    window.pages.open("Your app")
    press(panel, "Add to Compare")
    assert window.pages.currentWidget().policy_list.policies()[-1] == panel.result.policy


def test_a_command_runs_by_itself_on_the_request_that_the_user_picks(qtbot, page, server):
    panel, options = page.audit, {"method": "POST", "waits": [], "before": "/me"}
    command = [sys.executable, "-S", audited_clients.__file__, "loop", json.dumps(options)]
    type_into(panel.form.command, shlex.join(word.replace("\\", "/") for word in command))
    press(panel, "Audit the next call")
    press(open_dialog(qtbot), "POST /api/orders")
    qtbot.waitUntil(lambda: panel.result is not None, timeout=90_000)
    until(qtbot, lambda: "Never retries this call." in texts(panel))
    assert [seen.method for seen in server.seen].count("POST") == 1


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("'open", "quote that is not closed"), ("no-such-program", "was not found")],
)
def test_a_bad_command_is_named_and_nothing_starts(qtbot, page, typed, cause):
    type_into(page.audit.form.command, typed)
    press(page.audit, "Audit the next call")
    until(qtbot, lambda: cause in page.audit.form.problem.text())
    assert page.audit.job is None


@pytest.mark.parametrize("end", ["clear", "stop", "shut_down"])
def test_an_audit_ends_with_its_run(qtbot, page, end):
    press(page.audit, "Audit the next call")
    until(qtbot, lambda: "(1 of 9)" in page.audit.asked.text())
    getattr(page, end)()
    until(qtbot, lambda: page.audit.job is None)
    assert page.view.conditions.isEnabled()
