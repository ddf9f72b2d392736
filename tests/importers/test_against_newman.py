"""Runs one collection with newman and, imported, with RetryLab. One server compares the two."""

import json
import os
import re
import shutil
import subprocess
import sys

from conformance.toolchains import needs_toolchain, require
from support.importing import auth, collection, events, imported, item, rows
from support.newman import NEWMAN, newman_command
from support.server import Server, answer

pytestmark = needs_toolchain
# Each runner sends its own.
OWN_HEADERS = {"postman-token", "cache-control", "accept-encoding", "connection", "referer"}
OFF = {"key": "off", "value": "1", "disabled": True}


def post(name, mode, content, method="POST", options=None, **fields):
    body = {
        "mode": mode,
        mode: content,
        "options": {"raw": {"language": options}} if options else {},
    }
    return item(name, "{{base}}/" + name, method, body=body, **fields)


def url(*path, **fields):
    return {"raw": "ignored", "host": ["{{base}}"], "path": list(path), **fields}


LOG_IN = """
var j = pm.response.json(), user = j.user || {};
if (pm.response.code === 200) { pm.collectionVariables.set("token", user.token) }
pm.test("ok", () => { pm.environment.set("id", j.items.find(i => i.name == "tea").id) });
pm.environment.set("whole", "Token " + (user.jwt || user.token));
pm.environment.set("after", "set by a test");
pm.expect(user.name).to.eql("Ann");
"""
REGISTER = """
const suffix = pm.variables.replaceIn("{{$guid}}");
pm.environment.set("mail", `u${Date.now()}@${suffix}`);
pm.environment.set("twin", suffix);
pm.variables.set("n", "one " + pm.variables.get("number"));
pm.request.headers.add({key: "X-Added", value: "{{n}}"});
"""
ITEMS = [
    item("before the token", "{{base}}/health"),
    item("log in", "{{base}}/login", "POST", test=LOG_IN),
    item("captured", "{{base}}/{{id}}?a={{after}}", header=rows(A="{{whole}}")),
    {
        "name": "folder",
        "auth": auth("basic", username="ann", password="p:{{odd}}é"),
        "item": [
            {"name": "inner", "item": [item("inherited", header=rows(Authorization="replaced"))]},
            item("no auth", auth={"type": "noauth"}),
            item("version 2.0", auth={"type": "bearer", "bearer": {"token": "literal-1"}}),
        ],
    },
    item("key", auth=auth("apikey", key="X-Key", value="literal-2")),
    item(
        "query key", "{{base}}/?k=0&a=1", auth=auth("apikey", key="k", value="3", **{"in": "query"})
    ),
    item("oauth", auth=auth("oauth2", accessToken="literal-4", headerPrefix="JWT")),
    item("oauth query", auth=auth("oauth2", accessToken="literal-5", addTokenTo="queryParams")),
    {"name": "only a URL", "request": "{{base}}/plain?a=1"},
    item("path", url("a", ":id", ":file.json", "", variable=rows(id="{{id}}", file="f g"))),
    item("query", url(query=[*rows(a="x y+é'&", b=None, c="", d="{{odd}}", e="{{pair}}"), OFF])),
    item("nested", "{{deep}}/{{url_{{stage}}}}/{{my name}}/{{uuid}}/{{number}}/{{flag}}"),
    item("no scheme", "{{host}}/a[1]|b"),
    item("headers", header=[*rows(A="1", B="", Accept="a/b", C="x\\{{stage}}"), OFF]),
    item("header text", header="A: 1\n// B: 2"),
    item("no accept", settings={"disabledSystemHeaders": {"accept": True}}),
    post("raw", "raw", '{"a": 1}'),
    post(
        "json",
        "raw",
        '{"u": "a://b", // c\n /* d */ "e": {{object}}, "f": "{{quote}}"}',
        options="json",
    ),
    post("xml", "raw", "<a>{{odd}}</a>", options="xml"),
    post(
        "typed", "raw", '{"password": "x y"}', "DELETE", header=rows(**{"content-type": "a/json"})
    ),
    post("pruned", "raw", "a", "GET"),
    post("kept", "raw", "a", "GET", settings={"disableBodyPruning": True}),
    post("empty", "raw", "", options="json"),
    post("form", "urlencoded", [*rows(a="x y*~é", b="{{odd}}"), OFF, *rows(a="2", secret="s 1")]),
    post("retyped", "urlencoded", rows(a="1"), header=rows(**{"Content-Type": "application/json"})),
    post("all off", "urlencoded", [OFF]),
    post(
        "multipart",
        "formdata",
        [
            *rows(a="{{odd}}"),
            OFF,
            {"key": "j", "value": "{}", "contentType": "application/json"},
            {"key": "f", "type": "file", "src": ["note.txt", "raw.bin"]},
        ],
        header=rows(**{"Content-Type": "multipart/form-data"}),
    ),
    post("file", "file", {"src": "note.txt"}, "PUT"),
    post(
        "graphql", "graphql", {"query": '{\n a(b: "{{quote}}") }', "variables": '{"n": {{number}}}'}
    ),
    post("register", "raw", "{{mail}} {{n}} {{twin}}", before=REGISTER),
    post("again", "raw", "{{mail}} {{$timestamp}} {{$isoTimestamp}} {{$guid}} {{$guid}} {{$guid}}"),
    item("skipped", before="pm.execution.skipRequest()"),
    post("302", "raw", "a", "PUT"),
    post("307", "raw", "a"),
    post("301", "raw", "a", settings={"followRedirects": False}),
]
VARIABLES = {
    "base": "overridden",
    "token": "",
    "odd": "a b+c%20/d@e",
    "pair": "1&f=2",
    "deep": "{{deeper}}/x",
    "deeper": "{{base}}",
    "stage": "test",
    "url_test": "t",
    "my name": "m",
    "uuid": "own",
    "number": 1.0,
    "flag": True,
    "object": '{"a": [1]}',
    "quote": 'say \\"hi\\"',
}


def reply(sock, seen):
    """It closes each connection, because newman may leave one open and then never exit."""
    sock.sendall(answer_to(seen).replace(b"\r\n", b"\r\nConnection: close\r\n", 1))


def answer_to(seen):
    if seen.target[1:].isdigit() and len(seen.target) == 4:
        return answer(int(seen.target[1:]), b"", {"Location": "/end"})
    body = {"user": {"token": "from-login", "name": "Ann"}, "items": [{"name": "tea", "id": 7}]}
    cookie = {"Set-Cookie": "s=1"} if seen.target == "/login" else {}
    return answer(200, json.dumps(body).encode(), cookie)


def comparable(requests):
    """Each random value is numbered by when it was first seen, so repeats must match too."""
    numbers = {}
    random = r"[0-9a-f-]{36}|\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z|\d{13}|\d{10}"
    for seen in requests:
        body = seen.body.decode("latin-1")
        headers = {name.lower(): value for name, value in seen.headers.items()}
        if boundary := re.search("boundary=(.+)", headers.get("content-type", "")):
            body = body.replace(boundary[1], "B")
            headers["content-type"] = headers["content-type"].replace(boundary[1], "B")
        body = re.sub(random, lambda found: numbers.setdefault(found[0], f"#{len(numbers)}"), body)
        for name in (*OWN_HEADERS, "user-agent", "content-length"):
            headers.pop(name, None)
        yield seen.method, seen.target, headers, body


def test_an_imported_collection_sends_what_newman_sends(tmp_path):
    require(shutil.which("node") and NEWMAN.exists(), "newman")
    (tmp_path / "note.txt").write_text("a\nb")
    (tmp_path / "raw.bin").write_bytes(bytes(range(256)))
    source = collection(
        *ITEMS,
        variables=VARIABLES,
        auth=auth("bearer", token="{{token}}"),
        event=events(before="pm.request.headers.upsert({key: 'X-All', value: 'yes'})"),
    )
    with Server(reply) as server:
        values = rows(base=server.url, host=f"127.0.0.1:{server.port}")
        (environment := tmp_path / "environment.json").write_text(json.dumps({"values": values}))
        result = imported(tmp_path, source, environment)
        result.test.save(tmp_path / "test.json")
        variables = {"PATH": os.environ["PATH"], "RETRYLAB_HOME": str(tmp_path)}

        def sent_by(command):
            server.seen.clear()
            done = subprocess.run(
                command,
                cwd=tmp_path,
                env=variables | result.secret_values,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=45,
            )
            assert done.returncode == 0, (done.stdout + done.stderr).decode()[-3000:]
            return list(comparable(server.seen))

        expected = sent_by(newman_command("source", "-e", environment, "--silent"))
        ours = sent_by([sys.executable, "-m", "retrylab", "test", "test.json"])
    assert len(expected) > len(ITEMS)
    assert [pair for pair in zip(ours, expected, strict=True) if pair[0] != pair[1]] == []
