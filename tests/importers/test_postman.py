import json

import pytest

from retrylab.suite.importing import import_environment, import_kind
from retrylab.suite.writing import without_defaults
from support.importing import auth, collection, events, imported, item, notes, rows, wire

JSON = "const json = pm.response.json();\n"


def step_of(tmp_path, script):
    result = imported(tmp_path, collection(item("A", test=script)))
    return result.test.steps[0], notes(result)


@pytest.mark.parametrize(
    ("script", "capture"),
    [
        ("pm.environment.set('v', pm.response.json().a.b)", {"json": "$.a.b"}),
        (
            "var j = JSON.parse(responseBody); var u = j.user || {};"
            "postman.setGlobalVariable('v', u['first-name'])",
            {"json": '$.user["first-name"]'},
        ),
        (
            JSON + "pm.test('t', () => { const {a: {b: [, c]}} = json; pm.globals.set('v', c) })",
            {"json": "$.a.b[1]"},
        ),
        (
            JSON + "if (pm.response.code === 200 && json?.a) pm.variables.set('v', json.a.id)",
            {"json": "$.a.id", "optional": True},
        ),
        (
            "if (pm.response.code != 201) return;\n" + JSON + "pm.variables.set('v', json.id)",
            {"json": "$.id", "optional": True},
        ),
        (
            "let b = {}; try { b = pm.response.json() } catch (e) {}\n"
            "pm.collectionVariables.set('v', String(b.token || b.access_token))",
            {"json": '$["token","access_token"]'},
        ),
        (JSON + "pm.environment.set('v', json[json.length - 1].id)", {"json": "$[-1].id"}),
        (
            JSON + "pm.environment.set('v', json.items.find(each => each.name === 'tea').id)",
            {"json": '$.items[?@.name == "tea"].id'},
        ),
        (
            "function keep(name, value) { pm.environment.set(name, value) }\n"
            "keep('v', pm.response.headers.get('Location'))",
            {"header": "Location"},
        ),
        (
            r"pm.environment.set('v', pm.response.text().match(/id=(\d+)/i)[1])",
            {"regex": r"(?i)id=(\d+)"},
        ),
    ],
)
def test_a_stored_value_becomes_a_capture_through_any_alias(tmp_path, script, capture):
    step, left_out = step_of(tmp_path, script)
    assert without_defaults(step.capture["v"]) == capture
    assert not left_out


@pytest.mark.parametrize(
    ("script", "expect"),
    [
        ("pm.test('t', () => pm.response.to.have.status(201))", {"status": [201]}),
        ("pm.test('t', () => pm.response.to.be.notFound)", {"status": [404]}),
        ("pm.response.to.have.status('Created')", {"status": [201]}),
        ("pm.expect(pm.response.code).to.be.oneOf([200, 204])", {"status": [200, 204]}),
        ("pm.expect([200, 204]).to.include(pm.response.code)", {"status": [200, 204]}),
        ("tests.a = responseCode.code === 200 || 201 == responseCode.code", {"status": [200, 201]}),
        (
            "var ok = responseCode.code === 200; tests['a'] = ok;"
            "if (ok) { tests['b'] = JSON.parse(responseBody).hasOwnProperty('id') }",
            {"status": [200], "exists": ["$.id"]},
        ),
        (JSON + "pm.expect(json.a).to.deep.equal({b: [-1]})", {"json": {"$.a": {"b": [-1]}}}),
        (JSON + "pm.expect(json).to.have.property('a').that.equals(2)", {"json": {"$.a": 2}}),
        (JSON + "pm.expect(json.ok).to.be.true", {"json": {"$.ok": True}}),
        (JSON + "pm.expect(json.a).to.not.be.undefined", {"exists": ["$.a"]}),
        (JSON + "pm.expect(json.a).eql(pm.globals.get('base'))", {"json": {"$.a": "{{base}}"}}),
        ("pm.response.to.have.header('ETag')", {"headers": {"ETag": None}}),
        ("pm.expect(pm.response.headers.get('A')).to.eql('b')", {"headers": {"A": "b"}}),
        ("pm.expect(pm.response.text()).to.include('tea')", {"bodyContains": ["tea"]}),
    ],
)
def test_a_usual_check_becomes_an_expectation(tmp_path, script, expect):
    step, left_out = step_of(tmp_path, script)
    assert without_defaults(step.expect) == expect
    assert not left_out


@pytest.mark.parametrize(
    ("script", "note"),
    [
        ("pm.test('Quick', () => pm.expect(pm.response.responseTime).to.be.below(9))", "'Quick'"),
        ("pm.response.to.not.have.status(500)", "line 1: a check"),
        (JSON + "if (json.items.length) pm.expect(json.items[0].a).to.eql(1)", "line 2: a check"),
        (JSON + "json.forEach(each => pm.expect(each.a).to.eql(1))", "json.forEach"),
        (JSON + "for (const a of json) pm.environment.set('v', a.id)", "a loop"),
        (JSON + "pm.expect(json.token).to.eql('hunter2')", "a check"),
        ("pm.sendRequest('http://a', (e, r) => pm.globals.set('v', r.json().a))", "pm.sendRequest"),
        ("postman.setNextRequest('B')", "postman.setNextRequest"),
        ("pm.environment.set('v', sign('hunter2'))", "setting the variable 'v'"),
        ("function f() { f(); f() } f()", "too long or too deeply nested"),
        ("x = " + "(" * 5000 + "1" + ")" * 5000, "too long or too deeply nested"),
        ("pm.test('a', () => {", "not valid JavaScript"),
    ],
    ids=lambda text: text[-30:],
)
def test_what_cannot_be_expressed_is_named_and_never_guessed(tmp_path, script, note):
    step, left_out = step_of(tmp_path, script)
    assert not step.capture
    assert not without_defaults(step.expect)
    assert left_out.startswith("A: In its test script")
    assert note in left_out
    assert "hunter2" not in left_out


def test_a_collections_script_applies_to_each_request_and_is_named_once(tmp_path):
    script = events("pm.response.to.have.status(200); other()")
    result = imported(tmp_path, collection(item("A"), item("B"), event=script))
    assert [step.expect.status for step in result.test.steps] == [(200,), (200,)]
    assert notes(result).count("other is left out") == 1


def test_every_literal_credential_becomes_a_secret_and_is_still_sent(tmp_path):
    body = {"mode": "raw", "raw": '{"password": "hunter-3", "again": "hunter-3", "pin": 7391}'}
    source = collection(
        item("A", "{{base}}/a?api_key=hunter%2B1", header=rows(Cookie="a=hunter2; b={{b}}")),
        item("B", method="POST", body=body, auth=auth("basic", username="ann", password="hunter4")),
        item("C", header=rows(Authorization="Token {{t}}", Other="hunter-3")),
        variables={"t": "hunter5", "client_secret": "hunter6", "b": "hunter7", "n": 5},
        auth=auth("bearer", token="hunter8"),
    )
    result = imported(tmp_path, source)
    assert "hunter" not in result.test.to_json() + notes(result)
    assert "7391" not in result.test.to_json()
    assert result.test.variables == {"base": "http://localhost", "n": "5"}
    assert set(result.test.secrets) == set(result.secret_values)
    first, second = wire(result), wire(result, 1)
    assert first.url.query == b"api_key=hunter%2B1"
    assert first.headers["cookie"] == "a=hunter2; b=hunter7"
    assert first.headers["authorization"] == "Bearer hunter8"
    assert second.content.decode() == body["raw"]


def test_an_old_token_is_no_secret_once_a_step_captures_it(tmp_path):
    login = item("Log in", test="pm.environment.set('token', pm.response.json().token)")
    source = collection(
        login, item("Me", auth=auth("bearer", token="{{token}}")), variables={"token": "old"}
    )
    test = imported(tmp_path, source).test
    assert (test.secrets, list(test.variables)) == ((), ["base"])


def test_files_hosts_and_missing_values_are_named(tmp_path):
    (tmp_path / "a.png").touch()
    upload = {"mode": "formdata", "formdata": [{"key": "f", "type": "file", "src": "a.png"}]}
    source = collection(
        item("A", "https://b.test:8443/{{id}}", "POST", body=upload, auth=auth("ntlm")),
        item("A", "{{base}}/{{order id}}"),
    )
    result = imported(tmp_path, source)
    assert (result.files, result.hosts) == (("a.png",), ("b.test:8443", "localhost"))
    assert [step.name for step in result.test.steps] == ["A", "A (2)"]
    assert "no value yet: {{id}}, {{order_id}}." in notes(result)
    assert "A: Its 'ntlm' auth is left out." in notes(result)


ENVIRONMENTS = {
    "staging.json": json.dumps(
        {
            "name": "staging",
            "values": [
                *rows(host="b.test", base="https://{{host}}", apiKey="hunter2"),
                {"key": "n", "value": "off", "enabled": False},
            ],
        }
    ),
    ".env.staging": '\ufeff# Staging\r\nexport host = b.test\r\nbase="https://${host}" # web\r\n'
    "apiKey='hunter2'\r\n",
}


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_an_environment_goes_before_the_collections_variables(tmp_path, name):
    (path := tmp_path / name).write_bytes(ENVIRONMENTS[name].encode())
    source = collection(item("A", "{{base}}/{{n}}?k={{apiKey}}"), variables={"n": "1"})
    result = imported(tmp_path, source, path)
    assert wire(result).url == "https://b.test/1?k=hunter2"
    assert result.test.secrets == ("apiKey",)
    alone = import_environment(path)
    assert (import_kind(path), alone.environment.name) == ("environment", "staging")
    assert [each.source for each in alone.environment.variables] == ["plain", "plain", "ask"]
    assert alone.secret_values == {"apiKey": "hunter2"}


def test_dynamic_variables_are_new_for_each_call(tmp_path):
    result = imported(tmp_path, collection(item("A", "{{base}}/{{$randomUserName}}")))
    assert wire(result).url != wire(result).url


def test_a_path_variable_with_no_value_is_asked_for(tmp_path):
    url = {"host": ["{{base}}"], "path": ["refs", ":ref"], "variable": rows(ref="")}
    result = imported(tmp_path, collection(item("A", url)))
    assert result.test.steps[0].request.url == "{{base}}/refs/{{ref}}"
    assert "no value yet: {{ref}}" in notes(result)
