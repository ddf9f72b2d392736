"""Plants a marked secret in every position, then searches every output and the data folder."""

import base64
import gzip
import json
import os
import re
import subprocess
import sys
from urllib.parse import quote

import pytest

from retrylab.request.model import Pair, Request
from retrylab.suite.variables import plain_variable
from retrylab.workbench.drafts.draft import first_draft
from retrylab.workbench.editing.files import file_of
from retrylab.workbench.editing.state import State, state_path
from support.importing import auth, collection, item, rows
from support.server import Server, answer

MARK = "Zq7planted"
RUN_FILES = ("--save", "run.json", "--html", "run.html", "--har", "run.har", "--csv", "run.csv")


def secret(position):
    return f"{MARK}{position}9x"


def jwt(position):
    return f"eyJhbGciOiJIUzI1NiJ9.{secret(position)}.c2lnbmF0dXJl"


TARGET = f"/verify/{jwt('Path')}?api_key={secret('Query')}&code={secret('Code')}&state=1"
HEADERS = {
    "X-Api-Key": secret("Header"),
    "Cookie": f"first={secret('FirstCookie')}; second={MARK}",
    "Referer": f"http://localhost/?access_token={secret('Referer')}",
}
BODY = json.dumps(
    {
        "user": {"password": secret("Json")},
        "tokens": [secret("Listed")],
        "query": f'mutation {{ login(password: "{secret("GraphQl")}") {{ id }} }}',
    }
)
FORM = f"SAMLResponse={secret('Saml')}&client_secret={secret('Form')}"


def reply(_sock, seen):
    """Echoes each secret that it got under an ordinary name, and hands out new ones."""
    got = f"{seen.target} {seen.headers} {seen.body.decode()}"
    if login := re.search(r"Basic (\S+)", got):
        got += " " + base64.b64decode(login[1]).decode()
    issued = {
        "access": jwt("Access"),
        "tokens": [secret("Issued")],
        "handle": secret("Captured") if seen.target == "/login" else "",
        "form": f'<input type="hidden" name="SAMLResponse" value="{secret("Input")}">',
        "mentioned": secret("SetCookie"),
        "error": {"code": "E42"},
    }
    body = json.dumps({"heard": re.findall(rf"(?:eyJ\w+\.)?{MARK}[\w.]*", got), **issued})
    headers = {
        "Content-Encoding": "gzip",
        "Set-Cookie": f"visit={secret('SetCookie')}; Path=/",
        "Location": f"/done?code={secret('Location')}",
        "X-Next": f"/next/{jwt('AnswerHeader')}",
    }
    return answer(201, gzip.compress(body.encode()), headers)


@pytest.fixture
def server():
    with Server(reply) as server:
        yield server


class Outputs:
    """Everything that RetryLab prints or writes lands in one folder."""

    def __init__(self, folder):
        self.folder = folder
        self.printed = ""
        folder.mkdir()

    def retrylab(self, *arguments, exit_code=0, **secrets):
        variables = os.environ | {"RETRYLAB_HOME": str(self.folder / "data")} | secrets
        command = [sys.executable, "-m", "retrylab", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True)
        self.printed += (done.stdout + done.stderr).decode()
        assert done.returncode == exit_code, self.printed

    def check(self, *readable):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        texts = {path.name: path.read_text("utf-8", "replace") for path in files}
        for name, text in (texts | {"the terminal": self.printed}).items():
            # A report offers its test file as a base64 link, and Basic auth is base64 too.
            for encoded in re.findall(r"(?:base64,|Basic )([\w+/]+)", text):
                text += base64.b64decode(encoded[: len(encoded) // 4 * 4]).decode(errors="replace")
            assert re.findall(rf".{{0,40}}{MARK}\w*", text) == [], name
        assert [each for each in readable if each not in "".join(texts.values())] == []


@pytest.fixture
def outputs(tmp_path):
    return Outputs(tmp_path / "outputs")


@pytest.mark.parametrize("body", [BODY, FORM], ids=["json", "form"])
def test_no_secret_leaves_a_live_run(body, server, outputs):
    headers = HEADERS | {"Authorization": "Bearer {{t}}", "X-A": "{{given}}", "X-B": "{{shaped}}"}
    outputs.retrylab(
        *("run", server.url + TARGET, "-d", body, "--secret", "given", *RUN_FILES),
        *(f"--header={name}: {value}" for name, value in headers.items()),
        *("--var", f"t={secret('ByUse')}", "--var", f"shaped={jwt('Variable')}"),
        given=secret("Process"),
    )
    assert server.seen[0].headers["Authorization"] == f"Bearer {secret('ByUse')}"
    outputs.check("E42", "heard")


def test_no_secret_leaves_a_test_or_a_flow(server, outputs, tmp_path):
    headers = [{"name": name, "value": value} for name, value in HEADERS.items()]
    typed = {"url": server.url + TARGET, "headers": headers, "body": {"kind": "json", "text": BODY}}
    login = {"kind": "basic", "username": "ann", "password": "{{t}}"}
    steps = [
        {"request": {"url": server.url + "/login"}, "capture": {"h": {"json": "$.handle"}}},
        {"request": typed | {"auth": login}, "expect": {"json": {"$.heard": 0, "$.tokens[0]": 0}}},
        {
            "request": {"url": server.url + "/{{h}}", "auth": {"kind": "bearer", "token": "{{h}}"}},
            "expect": {"bodyContains": "absent", "headers": {"Location": "a", "Set-Cookie": "b"}},
        },
    ]
    (tests := tmp_path / "tests").mkdir()
    for name, part in {"flow": {"steps": steps}, "one": {"request": steps[1]["request"]}}.items():
        test = {"format": "retrylab.test", "variables": {"t": secret("ByUse")}, **part}
        (tests / f"{name}.json").write_text(json.dumps(test))
    outputs.retrylab("test", tests, "--junit", "junit.xml", "--reports", "reports", exit_code=1)
    assert len(server.seen) == 4
    outputs.check("absent", "Repeat this run")


APP = """
import json, os, urllib.request
for target, headers, body in json.loads(os.environ["CALLS"]):
    request = urllib.request.Request(os.environ["RETRYLAB_URL"] + target, body.encode(), headers)
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read()
"""


def test_no_secret_leaves_the_proxy(server, outputs):
    login = base64.b64encode(f"ann:{secret('Basic')}".encode()).decode()
    calls = [
        (TARGET, HEADERS | {"Authorization": f"Basic {login}"}, BODY),
        ("/form", {"Authorization": f"Bearer {secret('Bearer')}"}, FORM),
        (f"/later/{secret('Bearer')}/{secret('SetCookie')}/{secret('Issued')}", {}, ""),
    ]
    app = ("--", sys.executable, "-c", APP)
    outputs.retrylab("proxy", "--upstream", server.url, *RUN_FILES, *app, CALLS=json.dumps(calls))
    assert len(server.seen) == len(calls)
    outputs.check("E42", "/later/")


def test_no_secret_leaves_an_import(outputs, tmp_path):
    script = f"pm.environment.set('p', '{secret('Script')}'); sign('{secret('Unread')}')"
    source = collection(
        item(f"Get {TARGET}", "{{base}}" + TARGET, header=rows(**HEADERS, Authorization="{{t}}")),
        item("B", method="PUT", body={"mode": "raw", "raw": BODY}),
        item("C", before=script, auth=auth("basic", username="ann", password="{{p}}")),
        item("D", f"http://ann:{quote(secret('Login'))}@localhost/{{{{e}}}}"),
        variables={"t": secret("ByUse"), "shaped": jwt("Variable")},
    )
    (tmp_path / "source.json").write_text(json.dumps(source))
    values = [{"key": "e", "value": secret("Marked"), "type": "secret"}]
    (environment := tmp_path / "environment.json").write_text(json.dumps({"values": values}))
    arguments = (tmp_path / "source.json", "--environment", environment, "--output", "test.json")
    outputs.retrylab("import", *arguments)
    outputs.check("/verify/")


def test_no_secret_reaches_the_windows_state(outputs, monkeypatch):
    monkeypatch.setenv("RETRYLAB_HOME", str(outputs.folder))
    command = f"curl -u ann:{secret('Typed')} 'http://localhost{TARGET}' -d '{BODY}'"
    headers = (Pair("Authorization", "Bearer {{t}}"), *(Pair(*row) for row in HEADERS.items()))
    variables = (plain_variable("t", secret("ByUse")),)
    draft = first_draft().changed(
        request=Request(url=command, headers=headers), variables=variables
    )
    State(test=file_of(draft)).save(state_path())
    outputs.check("curl -u")
