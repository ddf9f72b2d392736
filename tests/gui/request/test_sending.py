import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from retrylab.formats.errors import InputError
from retrylab.masking import MASK
from retrylab.request.environments import Environments
from retrylab.request.model import Auth, Body, Pair, Request
from retrylab.suite.variables import environments_path
from retrylab.workbench.stored.environments import save_with_secrets
from support.window import PATIENCE_MS, choose, open_dialog, press, type_into


def test_send_reaches_the_server_with_any_method(qtbot, bar, server):
    type_into(bar.method.field, "purge")
    type_into(bar.url, f"127.0.0.1:{server.port}/cache")
    bar.send_button.click()
    qtbot.waitUntil(lambda: bool(server.seen), timeout=PATIENCE_MS)
    assert (server.seen[0].method, server.seen[0].target) == ("PURGE", "/cache")


def sent(qtbot, server, count=1):
    qtbot.waitUntil(lambda: len(server.seen) >= count, timeout=PATIENCE_MS)
    return server.seen[count - 1]


def paste(bar, text):
    QApplication.clipboard().setText(text)
    QTest.keySequence(bar.url, QKeySequence.StandardKey.Paste)


def test_quick_presses_all_count_in_order_but_not_one_before_stop(qtbot, bar, server, session):
    for path in ("/stopped", "/a", "/b", "/c"):
        type_into(bar.url, server.url + path)
        bar.send()
        if path == "/stopped":
            bar.stop()
    sent(qtbot, server, 3)
    qtbot.waitUntil(lambda: len(session.run.sends) == 3, timeout=PATIENCE_MS)
    assert [send.request.url[-2:] for send in session.run.sends] == ["/a", "/b", "/c"]


def test_send_just_after_a_paste_sends_the_pasted_request(qtbot, bar, server, workbench):
    before = workbench.draft
    paste(bar, f"curl {server.url} \\\n -H 'X-A: 1' --data-raw $'a\\r\\nb'")
    bar.send()
    seen = sent(qtbot, server)
    assert (seen.method, seen.headers["X-A"], seen.body) == ("POST", "1", b"a\r\nb")
    workbench.undo()
    assert workbench.draft == before


def test_a_powershell_command_gets_its_message_and_changes_nothing(qtbot, bar, workbench):
    paste(bar, "Invoke-WebRequest -Uri http://localhost")
    qtbot.waitUntil(lambda: "PowerShell" in bar.error.text(), timeout=PATIENCE_MS)
    assert (bar.url.text(), workbench.can_undo) == ("{{sandbox}}/catalog", False)


def test_a_header_typed_in_an_open_cell_is_sent_and_a_bad_one_opens_its_tab(qtbot, bar, server):
    type_into(bar.url, server.url)
    bar.details_button.click()
    for key in "X-A\t12":
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab if key == "\t" else key)
    bar.send()
    assert sent(qtbot, server).headers["X-A"] == "12"
    bar.details.pages["Headers"].table.rows.insert(1, (Pair("a b", "c"),))
    bar.send()
    qtbot.waitUntil(bar.details.isVisible, timeout=PATIENCE_MS)
    assert bar.details.error.text().startswith("Header 2: has ' '")


def test_editing_a_body_keeps_its_line_ends(bar, workbench):
    workbench.edit(request=Request(body=Body.raw("a\r\nb\xa0\nc")))
    bar.details.open("Body")
    QTest.keyClicks(bar.details.pages["Body"].text, "x")
    assert workbench.draft.request.body.text == "xa\r\nb\xa0\nc"


def test_a_masked_token_asks_to_be_typed_again(bar, workbench):
    workbench.edit(request=Request(auth=Auth(kind="bearer", token=MASK)))
    assert "type it again" in bar.notes.text()
    bar.details_button.click()
    type_into(bar.details.pages["Auth"].rows["auth.token"].widget.field, "new")
    assert (workbench.draft.request.auth.token, bar.notes.text()) == ("new", "")


def test_a_secret_is_refused_as_a_plain_value_and_asked_for_at_send(qtbot, bar, server, workbench):
    bar.environment.menu().aboutToShow.emit()
    bar.environment.menu().actions()[-1].trigger()
    editor = open_dialog(qtbot)
    row = editor.page.rows[0]
    type_into(row.name, "token")
    type_into(row.plain, "hunter2hunter2")
    press(editor, "Save and use")
    qtbot.waitUntil(row.error.isVisible)
    assert "hunter2" not in row.error.text()
    choose(row.source, "Typed each time")
    press(editor, "Save and use")
    qtbot.waitUntil(lambda: workbench.draft.environment == "Default", timeout=PATIENCE_MS)
    assert "hunter2" not in environments_path().read_text()
    workbench.edit(request=Request(url=server.url, auth=Auth(kind="bearer", token="{{token}}")))
    bar.copy_as_curl("bash")
    qtbot.waitUntil(lambda: MASK in QApplication.clipboard().text(), timeout=PATIENCE_MS)
    bar.send()
    prompt = open_dialog(qtbot)
    type_into(prompt.form.rows["token"].widget, "typed-now")
    press(prompt, "Send")
    assert sent(qtbot, server).headers["Authorization"] == "Bearer typed-now"


def test_a_damaged_environments_file_is_left_untouched():
    environments_path().write_text("{")
    with pytest.raises(InputError, match="not valid JSON"):
        save_with_secrets(Environments(), {})
    assert environments_path().read_text() == "{"
