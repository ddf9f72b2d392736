"""The top bar acts on the tab in view."""

import httpx
import pytest
from PySide6.QtGui import QGuiApplication

from retrylab.network.scenario import SCENARIOS
from retrylab.policy.model import PRESETS
from support.live import trigger, until
from support.window import pick_file, press, toast_text, type_into


@pytest.fixture
def page(window):
    QGuiApplication.clipboard().setText("as it was")
    return window.pages.open("Your app")


def test_copy_as_curl_takes_the_apps_request_without_its_token(qtbot, window, page, serve):
    server, form = serve(201), page.connect_panel.form
    type_into(form.port, "")
    type_into(form.upstream, server.url)
    press(page, "Start")
    until(qtbot, lambda: page.session.server)
    token = {"Authorization": "Bearer hunter2hunter2"}
    httpx.post(f"{page.session.server.url}/basket", content="tea", headers=token)
    until(qtbot, lambda: page.session.run.metrics.ended)
    page.timeline.select(0)
    trigger(window, "Copy request as curl (bash)")
    until(qtbot, lambda: QGuiApplication.clipboard().text() != "as it was")
    command = QGuiApplication.clipboard().text()
    assert f"{server.url}/basket" in command
    assert "tea" in command
    assert "hunter2" not in command


def test_export_policy_does_not_pass_lives_policy_off_as_the_apps(qtbot, window, page):
    trigger(window, "Copy as JSON")
    until(qtbot, lambda: "Audit one of its calls" in toast_text(window))
    assert QGuiApplication.clipboard().text() == "as it was"


def test_undo_and_an_opened_scenario_leave_live_alone(qtbot, window, tmp_path):
    window.workbench.edit(policy=PRESETS.by_key["naive"])
    in_live, page = window.workbench.draft, window.pages.open("Your app")
    assert not window.edits.undo.isEnabled()
    SCENARIOS.by_key["tunnel"].save(tmp_path / "tunnel.json")
    trigger(window, "Open…")
    pick_file(qtbot, tmp_path / "tunnel.json")
    until(qtbot, lambda: page.workbench.draft.scenario)
    trigger(window, "Undo")
    assert (page.workbench.draft.scenario, window.workbench.draft) == (None, in_live)


def test_a_new_test_is_shown(qtbot, window, page):
    trigger(window, "New test")
    until(qtbot, lambda: window.pages.currentWidget() is window.live)
