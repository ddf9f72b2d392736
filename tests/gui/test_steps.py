import json

from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QPlainTextEdit

from retrylab.formats.home import home
from retrylab.network.scenario import Step
from retrylab.request.model import Auth, Pair, Request
from retrylab.suite.model import TestFile
from retrylab.suite.steps import FlowStep
from retrylab.suite.variables import secret_variable
from support.live import aim, quick_policy, send_and_wait, trigger, until
from support.server import answer
from support.window import choose, open_dialog, pick_file, press, toast_text, type_into

SECRET = "hunter2hunter2"


def json_answer(**fields):
    return answer(200, json.dumps(fields).encode(), {"Content-Type": "application/json"})


def verdicts(window):
    return [window.workbench.results.verdict_of(step) for step in window.workbench.draft.steps]


def names(window):
    return [step.name for step in window.workbench.draft.steps]


def click_in_response(qtbot, window, text):
    tab = window.live.inspector.pages.open("Response")
    window.live.timeline.select(len(window.session.run.calls) - 1)
    until(qtbot, lambda: text in tab.text.toPlainText())
    cursor = tab.text.textCursor()
    cursor.setPosition(tab.text.toPlainText().index(text) + 1)
    tab.text.setTextCursor(cursor)
    until(qtbot, window.live.picker.expect.isVisible)


def kept_files():
    return b"".join(path.read_bytes() for path in home().rglob("*") if path.is_file())


def test_a_flow_is_built_by_clicking_and_its_token_reaches_no_file(qtbot, window, serve, tmp_path):
    server = serve(*[json_answer(accessToken=SECRET), json_answer(count=1)] * 2)
    aim(window, server.url + "/login")
    send_and_wait(qtbot, window)
    click_in_response(qtbot, window, "masked")
    press(window, "Capture…")
    press(open_dialog(qtbot), "Capture")
    until(qtbot, lambda: "{{accessToken}}." in toast_text(window))
    assert window.live.steps is None
    press(window, "Add a step")
    auth = Auth(kind="bearer", token="{{accessToken}}")
    window.workbench.edit(request=Request(url=server.url + "/orders", auth=auth))
    send_and_wait(qtbot, window)
    assert server.seen[1].headers["Authorization"] == f"Bearer {SECRET}"
    click_in_response(qtbot, window, "count")
    press(window, "Expect")
    until(qtbot, lambda: window.workbench.draft.step.expect.json_values == {"$.count": 1})
    press(window, "Run all")
    until(qtbot, lambda: verdicts(window)[1] == "Passed")
    assert [seen.target for seen in server.seen] == ["/login", "/orders"] * 2
    trigger(window, "Save test as…")
    pick_file(qtbot, path := tmp_path / "flow.json")
    until(qtbot, lambda: window.workbench.path)
    window.close_now()
    assert TestFile.load(path).steps == window.workbench.draft.steps
    assert SECRET.encode() not in path.read_bytes() + kept_files()


def test_the_example_passes_and_fails_under_a_naive_policy(qtbot, window):
    [examples] = [each for each in window.findChildren(QMenu) if "example" in each.title()]
    examples.aboutToShow.emit()
    examples.actions()[0].trigger()
    until(qtbot, lambda: window.live.steps)
    verdict = window.live.inspector.pages.open("Expectations").verdict
    press(window, "Run all")
    until(qtbot, lambda: verdicts(window)[1:] == ["Passed"] * 2 and "Passed" in verdict.text())
    assert [call.step for call in window.session.run.calls] == names(window)
    choose(window.live.policy.presets, "Naive")
    press(window, "Clear")
    assert verdicts(window) == [""] * 3
    press(window, "Run all")
    until(qtbot, lambda: verdicts(window)[2] == "Failed" and "Failed" in verdict.text())
    until(qtbot, lambda: window.live.steps.summary.text() == "1 failed")


def test_the_list_is_edited_by_keyboard(qtbot, window):
    window.workbench.edit(steps=tuple(FlowStep(name=name) for name in ("a", "b", "c")))
    view = window.live.steps.list
    view.setFocus()
    for keys in ("Down", "Ctrl+D", "Alt+Down", "Space", "Up", "Backspace", "Home", "F2"):
        QTest.keySequence(view, QKeySequence(keys))
    QTest.keyClicks(QApplication.focusWidget(), "Log in")
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    until(qtbot, lambda: names(window) == ["Log in", "b", "b 2"])
    assert [step.enabled for step in window.workbench.draft.steps] == [True, True, False]
    type_into(window.live.steps.search, "B 2")
    assert window.live.steps.rows.indexes == [0, 2]
    view.dropped_before.emit(2)
    assert (names(window), window.size().toTuple()) == (["b", "b 2", "Log in"], (1280, 720))


def test_a_fault_in_a_later_step_opens_that_step_and_sends_nothing(qtbot, window, serve):
    server = serve()
    bad = Request(url=server.url, headers=(Pair("a b", "c"),))
    aim(window, server.url)
    window.workbench.edit(steps=(window.workbench.draft.step, FlowStep(request=bad)))
    press(window, "Run all")
    until(qtbot, lambda: window.live.request.details.error.text().startswith("Header 1: has"))
    assert (window.workbench.draft.selected, server.seen) == (1, [])


def test_conditions_that_a_step_left_on_are_neither_saved_nor_met_by_the_next_run(
    qtbot, window, serve
):
    aim(window, (server := serve(200)).url, quick_policy(0))
    first = window.workbench.draft.step
    last = first.model_copy(update={"conditions": Step(network="wifi", signal="lost")})
    window.workbench.edit(steps=(first, last))
    before = window.workbench.draft
    for runs in (1, 2):
        press(window, "Run all")
        until(qtbot, lambda runs=runs: window.session.run.metrics.ended == 2 * runs)
    window.workbench.keep_conditions_set_by_hand()
    assert (len(server.seen), window.workbench.draft) == (2, before)


def test_an_expectation_typed_in_the_form_is_judged(qtbot, window, serve):
    aim(window, serve(200).url)
    window.live.request.details.open("Expect")
    press(window, "Add an expectation")
    [line] = window.live.request.details.pages["Expect"].lines.lines
    type_into(line.expected, "2")
    press(window, "Send")
    assert "not a status" in window.live.request.details.error.text()
    type_into(line.expected, "201, 202")
    send_and_wait(qtbot, window)
    until(qtbot, lambda: verdicts(window) == ["Failed"])


def test_text_selected_in_a_header_becomes_a_secret(qtbot, window, serve):
    server = serve(200)
    aim(window, server.url, headers=(Pair("X-Thing", f"id {SECRET}"),))
    window.live.request.details.open("Headers")
    table = window.live.request.details.pages["Headers"].table
    table.clicked.emit(table.rows.index(0, 2))
    QApplication.focusWidget().setSelection(3, len(SECRET))
    QTest.keySequence(QApplication.focusWidget(), QKeySequence("Ctrl+M"))
    dialog = open_dialog(qtbot)
    type_into(dialog.form.rows["name"].widget, "thing")
    dialog.form.rows["secret"].widget.show_value(True)
    press(dialog, "Replace")
    assert window.workbench.draft.request.headers == (Pair("X-Thing", "id {{thing}}"),)
    send_and_wait(qtbot, window)
    window.close_now()
    assert server.seen[0].headers["X-Thing"] == f"id {SECRET}"
    assert SECRET.encode() not in kept_files()


def test_a_pasted_command_offers_to_make_its_credentials_secrets(qtbot, window, serve):
    server = serve(200)
    QApplication.clipboard().setText(f"curl {server.url} -d a -H 'Authorization: Bearer {SECRET}'")
    window.live.request.url.paste()
    until(qtbot, window.live.request.notes.text)
    press(window, "Make them secrets")
    assert window.workbench.draft.variables == (secret_variable("token"),)
    send_and_wait(qtbot, window)
    assert [seen.headers["Authorization"] for seen in server.seen] == [f"Bearer {SECRET}"]


def test_a_remembered_secret_is_asked_for_once(qtbot, window, serve):
    server = serve(200)
    aim(window, server.url, auth=Auth(kind="bearer", token="{{made_up}}"))
    window.workbench.edit(variables=(secret_variable("made_up"),))
    press(window, "Send")
    prompt = open_dialog(qtbot)
    type_into(prompt.form.rows["made_up"].widget, SECRET)
    prompt.form.rows[""].widget.click()
    press(prompt, "Send")
    until(qtbot, lambda: window.session.run.metrics.ended)
    send_and_wait(qtbot, window)
    assert [seen.headers["Authorization"] for seen in server.seen] == [f"Bearer {SECRET}"] * 2


def test_an_oauth_step_gets_the_token_and_renews_it_after_a_401(qtbot, window, serve):
    first, second = json_answer(access_token="first-token"), json_answer(access_token=SECRET)
    server = serve(first, 401, second, 200)
    aim(window, server.url + "/me")
    window.live.request.details.open("Auth")
    press(window, "OAuth 2 client credentials…")
    dialog = open_dialog(qtbot)
    typed = {"token_url": server.url + "/token", "client_id": "app", "client_secret": "s3cret-1"}
    dialog.form.show_values(typed)
    press(dialog, "Add the step")
    press(window, "Run all")
    until(qtbot, lambda: len(server.seen) == 4)
    assert server.seen[0].headers["Authorization"] == "Basic YXBwOnMzY3JldC0x"
    assert server.seen[3].headers["Authorization"] == f"Bearer {SECRET}"


def test_a_dropped_collection_is_shown_before_it_is_imported_and_run(
    qtbot, window, serve, tmp_path
):
    server, path = serve(200), tmp_path / "shop.json"
    script = {"listen": "prerequest", "script": {"exec": ["pm.sendRequest('x')"]}}
    header = [{"key": "Authorization", "value": f"Bearer {SECRET}"}]
    request = {"method": "GET", "url": server.url, "header": header}
    schema = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"
    items = [{"name": "One", "request": request, "event": [script]}, {"request": request}]
    path.write_text(json.dumps({"info": {"name": "Shop", "schema": schema}, "item": items}))
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(path))])
    no_keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    for kind in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(window, kind(QPoint(), Qt.DropAction.CopyAction, dropped, *no_keys))
    listed = (dialog := open_dialog(qtbot)).findChild(QPlainTextEdit).toPlainText()
    assert (f"127.0.0.1:{server.port}" in listed, "• One: " in listed) == (True, True)
    press(dialog, "Import")
    until(qtbot, lambda: window.live.steps)
    press(window, "Run all")
    dialog = open_dialog(qtbot)
    assert "127.0.0.1" in dialog.findChild(QPlainTextEdit).toPlainText()
    assert server.connections == 0
    press(dialog, "Send")
    until(qtbot, lambda: len(server.seen) == 2)
    window.close_now()
    assert server.seen[1].headers["Authorization"] == f"Bearer {SECRET}"
    assert SECRET.encode() not in kept_files()


def test_selecting_a_step_selects_the_call_of_its_latest_result(qtbot, window, serve):
    url = serve(200).url
    flow = tuple(FlowStep(name=name, request=Request(url=url)) for name in "ab")
    window.workbench.apply(window.workbench.draft.changed(steps=flow))
    for calls in (2, 4):
        window.live.request.run_all()
        until(qtbot, lambda calls=calls: window.session.run.metrics.ended == calls)
        until(qtbot, lambda: all(verdicts(window)))
    window.workbench.select_step(1)
    assert window.live.timeline.selection == 3
