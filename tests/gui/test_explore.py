import json
import shlex
import subprocess
import sys
from contextlib import suppress
from itertools import count

import httpx
import psutil
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

from retrylab.network.scenario import Scenario
from support.live import trigger, until
from support.proxied import RETRYLAB
from support.server import answer
from support.window import open_dialog, pick_file, press, toast_text, type_into

RESENDS = """
import os, urllib.request
for _ in range(2):
    try:
        urllib.request.urlopen(os.environ["RETRYLAB_URL"] + "/orders", b"tea", 0.5).read()
        break
    except Exception:
        pass
"""


@pytest.fixture
def shop(serve):
    ids = count(100)
    return serve(lambda _, __: answer(201, json.dumps({"id": next(ids)}).encode()))


def page_of(window, shop):
    page = window.pages.open("Your app")
    type_into(page.connect_panel.form.port, "")
    type_into(page.connect_panel.form.upstream, shop.url)
    return page


def started(qtbot, window, shop):
    page = page_of(window, shop)
    press(page, "Start")
    until(qtbot, lambda: page.session.server)
    return page


def order(page, path="/orders"):
    """As an app that resends with no key."""
    with suppress(httpx.TransportError):
        return httpx.post(page.session.server.url + path, content="tea")
    return httpx.post(page.session.server.url + path, content="tea")


def found(page):
    return [(each.code, each.operation, each.accepted) for each in page.findings.findings]


def pick_from_row_menu(page, call, *titles):
    page.timeline.menu_wanted.emit(call, QPoint())
    menu = opened = QApplication.activePopupWidget()
    for title in titles:
        action = next(each for each in menu.actions() if each.text() == title)
        menu = action.menu()
    opened.close()
    action.trigger()


def duplicate_an_order(qtbot, page):
    order(page)
    until(qtbot, lambda: page.session.run.metrics.ended)
    pick_from_row_menu(page, 0, "Fail it next time", "Lose its answer")
    until(qtbot, lambda: page.session.conditions.lose_responses)
    httpx.post(f"{page.session.server.url}/track")
    order(page)
    until(qtbot, lambda: found(page) == [("duplicate-write", "POST /orders", False)])


def test_a_command_fills_the_grid_whose_cell_opens_the_run(qtbot, window, shop, tmp_path):
    page = page_of(window, shop)
    panel = page.panels.open("Explore")
    panel.command.setText(shlex.join([sys.executable, "-Sc", RESENDS]))
    press(panel, "Explore")
    qtbot.waitUntil(lambda: bool(panel.exploration and not panel.job), timeout=60_000)
    assert ("duplicate-write", "POST /orders", False) in found(page)
    cell = page.grid.cells.index(0, 1)
    assert (page.shows_grid, cell.data()) == (True, "Duplicate write")
    page.grid.table.activated.emit(cell)
    assert page.view.run.calls[page.timeline.selection].duplicate == "repeated"
    assert "Duplicate write" in page.view.banner.details.text()
    press(page, "Back to the grid")
    press(panel, "Save tickets…")
    pick_file(qtbot, tmp_path)
    until(qtbot, lambda: "Saved" in toast_text(window))
    assert shop.url in (tmp_path / "duplicate-write-post-orders.md").read_text("utf-8")
    window.present()
    texts = [each.text() for each in window.present_window.scene.findChildren(QLabel)]
    assert "Error: Duplicate write in POST /orders" in texts


def test_closing_the_window_ends_the_journey(qtbot, window, shop, tmp_path):
    panel, pid = page_of(window, shop).panels.open("Explore"), tmp_path / "pid"
    code = f"import os, time; open({str(pid)!r}, 'w').write(str(os.getpid())); time.sleep(60)"
    panel.command.setText(shlex.join([sys.executable, "-c", code]))
    press(panel, "Explore")
    until(qtbot, lambda: pid.exists() and pid.read_text())
    window.close()
    assert not psutil.pid_exists(int(pid.read_text()))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("no-such-program", "not found"),
        ("a 'b", "quote"),
        ("retrylab --version", "sent no request"),
    ],
)
def test_a_command_that_cannot_be_explored_is_named(qtbot, window, shop, command, words):
    panel = page_of(window, shop).panels.open("Explore")
    type_into(panel.command, command)
    press(panel, "Explore")
    until(qtbot, panel.problem.isVisible)
    assert words in panel.problem.text()


def test_by_hand_asks_after_each_fault_and_survives_a_restart(qtbot, open_window, shop):
    page = page_of(window := open_window(), shop)
    panel = page.panels.open("Explore")
    press(panel, "Explore by hand")
    until(qtbot, panel.steps.isVisible)
    order(page)
    press(panel, "Done")
    until(qtbot, lambda: "POST /orders" in panel.steps.text.text())
    order(page)
    until(qtbot, panel.steps.yes.isVisible)
    assert len(shop.seen) == 3
    type_into(panel.steps.note, "Two teas came.")
    picture = QImage(3200, 20, QImage.Format.Format_RGB32)
    picture.fill(0)
    QGuiApplication.clipboard().setImage(picture)
    press(panel, "Paste a screenshot")
    press(panel, "Yes")
    until(qtbot, lambda: found(page))
    qtbot.wait(300)
    window.close_now()

    page = open_window().pages.open("Your app")
    panel = page.panels.open("Explore")
    [finding] = panel.exploration.findings
    assert (finding.code, finding.note) == ("duplicate-write", "Two teas came.")
    assert finding.screenshot
    assert panel.exploration.results.count(None) == 5
    press(panel, "Go on by hand")
    until(qtbot, lambda: panel.steps.isVisible() and "POST /orders" in panel.steps.text.text())
    assert order(page).status_code == 504
    until(qtbot, panel.steps.no.isVisible)
    press(panel, "No")
    until(qtbot, lambda: ("no-recovery", "POST /orders", False) in found(page))


def test_a_finding_leads_to_its_call_and_rules_are_remembered(qtbot, open_window, shop):
    page = started(qtbot, window := open_window(), shop)
    duplicate_an_order(qtbot, page)
    assert [each.target for each in shop.seen] == ["/orders", "/track", "/orders", "/orders"]
    assert len(page.timeline.frame().shown) == 2
    qtbot.wait(50)
    press(page.findings, "Show")
    assert page.timeline.selection == 2
    press(page, "Stop")
    press(page.findings, "Accept…")
    type_into((dialog := open_dialog(qtbot)).findChild(QLineEdit), "The kitchen merges them.")
    press(dialog, "Accept")
    until(qtbot, lambda: found(page) == [("duplicate-write", "POST /orders", True)])
    pick_from_row_menu(page, 2, "Mark it as a read")
    until(qtbot, lambda: not found(page))
    window.close_now()

    page = started(qtbot, open_window(), shop)
    order(page)
    until(qtbot, lambda: page.session.run.metrics.ended)
    assert page.session.run.calls[0].writes is False
    page.findings.rules_menu.aboutToShow.emit()
    page.findings.rules_menu.actions()[0].trigger()
    until(qtbot, lambda: page.session.run.calls[0].writes)


def test_what_the_filter_hides_is_left_out_of_present_and_an_export(qtbot, window, shop, tmp_path):
    page = started(qtbot, window, shop)
    duplicate_an_order(qtbot, page)
    type_into(page.filter, "-track")
    trigger(window, "CSV…")
    press(open_dialog(qtbot), "Only those")
    qtbot.wait(50)
    pick_file(qtbot, tmp_path / "calls.csv")
    until(qtbot, lambda: "Saved" in toast_text(window))
    assert "/track" not in (tmp_path / "calls.csv").read_text("utf-8")
    window.present()
    window.present_window.go_live()
    assert {each.operation for each in window.present_window.run_scene.run.calls} == {
        "POST /orders"
    }


def test_save_test_holds_this_tabs_faults_and_expectations_and_opens_again(
    qtbot, open_window, shop, tmp_path
):
    page, path = started(qtbot, window := open_window(), shop), tmp_path / "app.test.json"
    duplicate_an_order(qtbot, page)
    expect = page.workbench.draft.expect.model_copy(update={"no_duplicates": True})
    page.workbench.edit(expect=expect)
    pick_from_row_menu(page, 1, "Ignore it")
    trigger(window, "Save test")
    field = (dialog := open_dialog(qtbot)).findChild(QLineEdit)
    type_into(field, "app --password hunter2-is-secret")
    press(dialog, "Save")
    assert "credential" in dialog.form.rows["command"].error.text()
    (tmp_path / "app.py").write_text(RESENDS * 2)
    type_into(field, shlex.join([sys.executable, "app.py"]))
    press(dialog, "Save")
    qtbot.wait(50)
    pick_file(qtbot, path)
    until(qtbot, path.exists)
    done = subprocess.run(
        [*RETRYLAB, "test", "--allow-commands", str(path)], capture_output=True, text=True
    )
    assert (done.returncode, "no duplicate writes" in done.stdout) == (1, True), done.stderr
    saved = json.loads(path.read_text())
    assert saved["rules"]["operations"] == [{"match": "POST /track", "ignore": True}]

    window = open_window(path)
    press(open_dialog(qtbot), "Cancel")
    assert window.your_app.workbench.draft.expect == expect
    qtbot.wait(50)
    path.unlink()
    trigger(window, "Save test")
    press(open_dialog(qtbot), "Save")
    until(qtbot, path.exists)
    assert json.loads(path.read_text()) == saved


def test_each_server_shows_its_own_exploration_by_hand(qtbot, window, shop, serve):
    page = page_of(window, shop)
    press(panel := page.panels.open("Explore"), "Explore by hand")
    until(qtbot, panel.steps.isVisible)
    order(page)
    press(panel, "Done")
    until(qtbot, lambda: panel.exploration)
    page.stop()
    page.panels.open("Connect")
    page_of(window, serve()).panels.open("Explore")
    assert panel.exploration is None


def test_save_test_leaves_out_another_servers_rules(qtbot, window, shop, serve, tmp_path):
    page, path = started(qtbot, window, shop), tmp_path / "app.test.json"
    page.session.rules.add("POST /orders", writes=False)
    page.stop()
    page_of(window, serve())
    trigger(window, "Save test")
    type_into((dialog := open_dialog(qtbot)).findChild(QLineEdit), "app")
    press(dialog, "Save")
    qtbot.wait(50)
    pick_file(qtbot, path)
    until(qtbot, path.exists)
    assert "rules" not in json.loads(path.read_text())


def test_an_opened_tests_rules_apply_to_its_server_alone(qtbot, open_window, shop, serve, tmp_path):
    rules = {"operations": [{"match": "POST /orders", "writes": False}]}
    test = {"command": [sys.executable], "proxy": {"upstream": shop.url}, "rules": rules}
    (path := tmp_path / "app.test.json").write_text(json.dumps(test))
    window, other = open_window(path), serve()
    press(open_dialog(qtbot), "Cancel")
    for server, writes in ((other, True), (shop, False)):
        order(page := started(qtbot, window, server))
        until(qtbot, lambda: window.your_app.session.run.metrics.ended)
        assert page.session.run.calls[0].writes is writes
        page.stop()

    page = started(qtbot, window, other)
    order(page)
    until(qtbot, lambda: page.session.run.metrics.ended)
    trigger(window, "Save test as…")
    press(open_dialog(qtbot), "Save")
    qtbot.wait(50)
    pick_file(qtbot, copy := tmp_path / "copy.test.json")
    until(qtbot, lambda: copy.exists() and not page.session.run.calls[0].writes)
    saved = json.loads(copy.read_text())
    assert (saved["proxy"]["upstream"], saved["rules"]["operations"]) == (
        other.url,
        rules["operations"],
    )


def test_the_demo_leaves_an_opened_test_alone(qtbot, open_window, shop, tmp_path):
    rules = {"operations": [{"match": "POST /orders", "writes": False}]}
    test = {"command": [sys.executable], "proxy": {"upstream": "{{base}}"}, "rules": rules}
    text = json.dumps(test | {"variables": {"base": shop.url}})
    (path := tmp_path / "app.test.json").write_text(text)
    page = (window := open_window(path)).pages.open("Your app")
    press(open_dialog(qtbot), "Cancel")
    press(page, "Try it with a demo app")
    until(qtbot, lambda: found(page))
    trigger(window, "Save test")
    press(open_dialog(qtbot), "Save")
    qtbot.wait(50)
    pick_file(qtbot, demo := tmp_path / "demo.test.json")
    until(qtbot, demo.exists)
    assert path.read_text() == text
    assert "rules" not in json.loads(demo.read_text())
    page.stop()
    page.clear()
    order(started(qtbot, window, shop))
    until(qtbot, lambda: page.session.run.metrics.ended)
    assert page.session.run.calls[0].writes is False


def test_exploring_by_hand_ends_every_other_fault(qtbot, window, shop):
    page = started(qtbot, window, shop)
    duplicate_an_order(qtbot, page)
    page.workbench.edit(scenario=Scenario(steps=[{"loseResponses": {"next": 1}}]))
    page.session.change(server={"next": 5})
    until(qtbot, lambda: page.session.conditions.server)
    press(panel := page.panels.open("Explore"), "Explore by hand")
    until(qtbot, lambda: panel.steps.isVisible() and not page.session.conditions.server)
    before = len(shop.seen)
    assert order(page).status_code == 201
    until(qtbot, lambda: page.session.run.metrics.ended)
    assert (len(shop.seen) - before, len(page.session.run.calls), found(page)) == (1, 1, [])
