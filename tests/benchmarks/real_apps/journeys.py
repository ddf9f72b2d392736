"""A user's journey through each real app, in Chromium. Usage: journeys.py APP SERVER_URL"""

import json
import os
import shutil
import sys
import urllib.request
from uuid import uuid4

from playwright.sync_api import expect, sync_playwright

PASSWORD = "only-for-this-benchmark"
OFFLINE = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE_MS = 15_000
app, server = sys.argv[1:]
url = os.environ.get("RETRYLAB_URL", server)


def ask_server(path, method="GET", body=None, **headers):
    """Straight to the server, to reset it."""
    data = body and json.dumps(body).encode()
    headers |= {"Content-Type": "application/json"}
    with urllib.request.urlopen(
        urllib.request.Request(server + path, data, headers, method=method)
    ) as answer:
        return json.loads(answer.read() or "null")


def jupyterlab(page):
    token = {"Authorization": f"token {PASSWORD}"}
    for each in ask_server("/api/sessions", **token):
        ask_server(f"/api/sessions/{each['id']}", "DELETE", **token)
    for each in ask_server("/api/contents", **token)["content"]:
        ask_server(f"/api/contents/{each['path']}", "DELETE", **token)
    ask_server(
        "/lab/api/workspaces/default", "PUT", {"data": {}, "metadata": {"id": "default"}}, **token
    )
    page.goto(f"{url}/login")
    page.fill("#password_input", PASSWORD)
    page.click("#login_submit")
    page.click(".jp-LauncherCard[data-category=Notebook]")
    page.wait_for_selector("text=/ipykernel.*Idle/")
    page.click(".jp-Notebook .cm-content")
    page.keyboard.type("6*7")
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".jp-OutputArea-output")).to_have_text("42")
    page.keyboard.press("Control+s")
    page.fill(".jp-Dialog input[type=text], .jp-Dialog input:not([type])", "report.ipynb")
    page.click(".jp-Dialog .jp-mod-accept")
    expect(page.locator("#jp-main-dock-panel .lm-TabBar-tab.jp-mod-current")).to_contain_text(
        "report.ipynb"
    )
    page.wait_for_timeout(500)


def node_red(page):
    login = {
        "client_id": "node-red-admin",
        "grant_type": "password",
        "scope": "*",
        "username": "admin",
    }
    token = ask_server("/auth/token", "POST", login | {"password": PASSWORD})["access_token"]
    ping = {"props": [{"p": "payload"}], "payload": "ping", "payloadType": "str"}
    ping |= {"repeat": "", "crontab": "", "once": False, "onceDelay": 0.1, "topic": ""}
    log = {"filename": "pings.txt", "filenameType": "str", "overwriteFile": "false"}
    nodes = [
        {"id": "n1", "type": "inject", "x": 120, "y": 80, "wires": [["n2", "n3"]], **ping},
        {"id": "n2", "type": "debug", "x": 320, "y": 80, "active": True, "tosidebar": True},
        {"id": "n3", "type": "file", "x": 320, "y": 160, "appendNewline": True, **log},
    ]
    flow = [
        {"id": "f1", "type": "tab", "label": "Flow"},
        *({"z": "f1", "wires": [], **each} for each in nodes),
    ]
    ask_server("/flows", "POST", flow, Authorization=f"Bearer {token}")
    page.goto(url)
    page.fill("#node-dialog-login-username", "admin")
    page.fill("#node-dialog-login-password", PASSWORD)
    page.click("#node-dialog-login-submit")
    page.wait_for_selector("#n1")
    page.wait_for_selector("#red-ui-loading-progress", state="hidden")
    page.click("#n3")
    page.keyboard.press("Shift+ArrowDown")
    page.wait_for_selector("#red-ui-header-button-deploy:not(.disabled)")
    page.click("#red-ui-header-button-deploy")
    page.wait_for_selector("text=Successfully deployed")
    page.click("#n1 .red-ui-flow-node-button-button", position={"x": 3, "y": 8})
    page.wait_for_selector(".red-ui-debug-msg-payload:has-text('ping')", state="attached")


def django_admin(page):
    page.goto(f"{url}/admin/auth/group/add/")
    page.fill("#id_username", "admin")
    page.fill("#id_password", PASSWORD)
    page.click("[type=submit]")
    page.fill("#id_name", f"Testers {uuid4()}")
    page.click("[name=_save]")
    page.wait_for_selector("text=was added successfully")


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
    page = browser.new_page()
    page.set_default_timeout(PATIENCE_MS)
    expect.set_options(PATIENCE_MS)
    globals()[app](page)
