import ipaddress
import itertools
import json
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import trustme
from PySide6.QtCore import QProcess
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel, QPushButton

from retrylab.formats.home import home
from retrylab.gui.pages.your_app import connect_form
from retrylab.gui.pages.your_app.device_dialog import DeviceDialog, PhoneSteps
from retrylab.gui.shell.files.history import HistoryDialog
from retrylab.network.scenario import Scenario
from retrylab.proxy import server as proxy_server
from retrylab.record.model.run import Run
from support.live import trigger, until
from support.server import hang
from support.window import open_dialog, pick_file, press, toast_text, type_into


@pytest.fixture
def page(window):
    page = window.pages.open("Your app")
    type_into(page.connect_panel.form.port, "")
    return page


def start(qtbot, page, upstream=None):
    if upstream:
        type_into(page.connect_panel.form.upstream, upstream)
    else:
        press(page, "HTTP proxy")
    press(page, "Start")
    until(qtbot, lambda: page.session.server)
    return page.connect_panel.address.line.text()


def titles(page):
    return [message.title for message in page.connect_panel.messages]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_an_apps_retry_under_a_toggle_is_one_call_that_is_kept_and_reported(
    qtbot, window, page, serve, tmp_path
):
    server = serve(201)
    url = start(qtbot, page, server.url)
    assert titles(page) == ["Nothing has connected yet"]
    press(page.connect_panel, "Copy")
    assert QGuiApplication.clipboard().text() == url
    chip = page.view.conditions.chips["Lose response"]
    chip.click()
    until(qtbot, lambda: page.session.conditions.lose_responses)
    with pytest.raises(httpx.TransportError):
        httpx.post(f"{url}/orders", content="one")
    chip.click()
    until(qtbot, lambda: not page.session.conditions.lose_responses)
    httpx.post(f"{url}/orders", content="one")
    until(qtbot, lambda: page.session.run.metrics.succeeded)
    assert (len(server.seen), page.view.figures.duplicate_writes) == (2, 1)
    assert titles(page) == ["Recording"]
    assert "passed on twice" in page.view.inspector.pages.open("Why").toPlainText()

    press(page, "Stop")
    trigger(window, "HTML report…")
    pick_file(qtbot, tmp_path / "app.html")
    until(qtbot, lambda: "Saved" in toast_text(window))
    assert "POST /orders" in (tmp_path / "app.html").read_text("utf-8")
    window.pages.open("Live")
    trigger(window, "History of runs…")
    press(open_dialog(qtbot, HistoryDialog), "Open")
    until(qtbot, page.view.banner.isVisible)
    assert page.view.run.metrics == page.session.run.metrics


def test_clear_begins_another_run_and_both_can_be_opened(qtbot, page, serve):
    url = start(qtbot, page, serve().url)
    page.session.change(network="lte")
    runs = []
    for path in ("/a", "/b"):
        httpx.get(url + path)
        until(qtbot, lambda: page.session.run.metrics.ended)
        runs.append(page.session.run)
        press(page, "Clear")
    opened = [Run.from_json(run.to_json()) for run in runs]
    assert [[call.request.url[-2:] for call in run.calls] for run in opened] == [["/a"], ["/b"]]
    assert opened[1].network[0].conditions.network == "lte"


def test_what_was_chosen_before_start_applies_to_the_first_request(qtbot, page, serve):
    server = serve()
    steps = [{"server": {"status": 429}}]
    page.workbench.use_scenario(Scenario.model_validate({"name": "Busy", "steps": steps}))
    page.view.conditions.kinds["cellular"].click()
    assert httpx.get(start(qtbot, page, server.url)).status_code == 429
    until(qtbot, lambda: page.session.run.metrics.ended)
    run = page.session.run
    assert (run.scenario.name, run.network[0].conditions.network) == ("Busy", "lte")
    assert not server.seen


def test_closing_the_window_ends_connections_frees_the_port_and_keeps_the_run(
    qtbot, window, page, serve
):
    server = serve(hang)
    start(qtbot, page, server.url)
    port = page.session.server.port
    with socket.create_connection(("127.0.0.1", port), timeout=10) as app:
        app.sendall(b"GET /slow HTTP/1.1\r\nHost: x\r\n\r\n")
        until(qtbot, lambda: server.seen)
        window.close()
        assert not is_listening(port)
        with pytest.raises(ConnectionResetError):
            app.recv(1)
    [kept] = (home() / "history").glob("*.run.json")
    assert Run.load(kept).calls[0].outcome == "cancelled"


@pytest.mark.parametrize(
    ("field", "text", "words"),
    [
        ("upstream", "", "Your server is needed"),
        ("upstream", "ftp://x", "Your server"),
        ("upstream", "http://me:hunter2@127.0.0.1:1", "user name or password"),
        ("port", "70000", "The port must be a number"),
        ("port", "busy", "in use"),
    ],
)
def test_bad_input_is_named_and_nothing_starts_or_is_remembered(
    qtbot, page, serve, field, text, words
):
    form, server = page.connect_panel.form, serve()
    type_into(form.upstream, server.url)
    type_into(getattr(form, field), str(server.port) if text == "busy" else text)
    press(page, "Start")
    until(qtbot, form.problem.isVisible)
    assert words in form.problem.text()
    assert (page.session.server, list(home().glob("proxy-choices*"))) == (None, [])


def test_an_unread_host_is_watched_with_one_click_and_a_refusal_is_explained(
    qtbot, page, serve, tmp_path
):
    authority, serving = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(serving)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    type_into(page.connect_panel.form.ca_file, str(tmp_path / "ca.pem"))
    server, url = serve(tls=serving), start(qtbot, page)

    def get(ca_file):
        return httpx.get(server.url, proxy=url, verify=ssl.create_default_context(cafile=ca_file))

    get(tmp_path / "ca.pem")
    until(qtbot, lambda: titles(page) == ["127.0.0.1"] and page.connect_panel.isVisible())
    qtbot.wait(20)
    press(page, "Watch")
    until(qtbot, lambda: not page.session.state.unread_hosts)
    with pytest.raises(httpx.ConnectError):
        get(tmp_path / "ca.pem")
    until(qtbot, lambda: "The app refused our certificate" in titles(page))
    qtbot.wait(20)
    press(page, "Fix…")
    dialog = open_dialog(qtbot, DeviceDialog)
    lines = [each.text() for each in dialog.pages.open("Android").findChildren(QLabel)]
    assert "adb was not found" in lines[0]
    assert all(
        each in "".join(lines) for each in ("<domain>localhost<", '<certificates src="user"')
    )
    dialog.reject()
    assert get(page.session.server.ca_path).status_code == 200
    until(qtbot, lambda: page.session.run.metrics.succeeded)
    assert json.loads((home() / "proxy-choices.json").read_text())["hosts"] == "127.0.0.1"


@pytest.mark.parametrize(("answer", "requests"), [("Allow", 1), ("Deny", 0)])
def test_another_device_waits_for_allow_or_deny(qtbot, page, serve, monkeypatch, answer, requests):
    # The proxy stays on loopback, and is told that its peer is on another machine.
    ends = itertools.cycle(map(ipaddress.ip_address, ("192.0.2.7", "127.0.0.1")))
    monkeypatch.setattr(proxy_server, "address_of", lambda _: next(ends))
    monkeypatch.setattr(connect_form, "EVERY_ADDRESS", "127.0.0.1")
    page.connect_panel.form.others.click()
    server = serve()
    with ThreadPoolExecutor() as phone:
        call = phone.submit(httpx.get, start(qtbot, page, server.url), timeout=20)
        question = open_dialog(qtbot)
        assert (question.windowTitle(), server.seen) == ("Let 192.0.2.7 in?", [])
        press(question, answer)
        until(qtbot, call.done)
    assert (len(server.seen), call.exception() is None) == (requests, bool(requests))


def test_the_phones_code_follows_the_chosen_address(qtbot):
    steps = PhoneSteps(["http://192.0.2.1:8877", "http://192.0.2.2:8877"], is_base_url=False)
    qtbot.addWidget(steps)
    first = steps.code.grab().toImage()
    steps.networks.setCurrentIndex(1)
    steps.networks.activated.emit(1)
    assert steps.address.line.text() == "http://192.0.2.2:8877"
    assert steps.code.grab().toImage() != first


def test_open_in_live_takes_the_request_without_its_credentials(qtbot, window, page, serve):
    server = serve()
    url = start(qtbot, page, server.url)
    headers = {"Authorization": "Bearer hunter2hunter2", "Idempotency-Key": "k"}
    httpx.post(f"{url}/orders?page=2", content="{{name}}", headers=headers)
    until(qtbot, lambda: page.session.run.metrics.ended)
    press(page, "Open in Live")
    until(qtbot, window.live.isVisible)
    draft = window.workbench.draft
    sent = {header.name: header.value for header in draft.request.headers if header.enabled}
    assert (draft.request.url, draft.load.calls) == (f"{server.url}/orders?page=2", 1)
    assert draft.request.body.text == "\\{{name}}"
    assert sent["Authorization"].endswith("{{token}}")
    assert not sent.keys() & {"Host", "Content-Length", "Idempotency-Key"}


def test_the_demo_app_duplicates_an_order_and_can_be_presented(qtbot, window, page):
    press(page, "Try it with a demo app")
    until(qtbot, lambda: "It placed an order twice" in titles(page))
    process = page.connect_panel.demo.process
    orders = httpx.get(f"{window.session.start_sandbox().result()}/orders").json()
    assert orders["ordersThatExist"] >= 2
    window.present()
    assert window.present_window.subject.text() == "Your app"
    shown = [
        each.text() for each in window.present_window.findChildren(QPushButton) if each.isVisible()
    ]
    assert ("Signal lost" in shown, "Background" in shown) == (True, False)
    window.present_window.close()
    assert process.state() == QProcess.ProcessState.Running
    press(page, "Stop")
    assert process.state() == QProcess.ProcessState.NotRunning


def test_the_filtered_calls_become_steps_that_send_the_same_requests(qtbot, window, page, serve):
    server = serve(201)
    url = start(qtbot, page, server.url)
    for path in ("orders", "telemetry", "payments"):
        httpx.post(f"{url}/{path}", content=path)
    until(qtbot, lambda: page.session.run.metrics.ended == 3)
    type_into(page.filter, "-telemetry")
    press(page, "Save as steps")
    until(qtbot, lambda: window.live.steps and window.live.steps.isVisible())
    press(window, "Run all")
    until(qtbot, lambda: window.live.steps.summary.text() == "2 passed")
    sent = [(seen.target, seen.body) for seen in server.seen[3:]]
    assert sent == [("/orders", b"orders"), ("/payments", b"payments")]
