import json

import pytest

from retrylab.masking import MASK, Masker, marks_credential
from retrylab.masking.learning import secrets_in_message
from retrylab.request.environments import Variable
from retrylab.request.masking import without_secrets
from retrylab.request.model import Auth, Body, Pair, Part, Proxy, Request, Tls
from retrylab.request.prepare import prepare
from retrylab.request.secret_use import secret_names_among

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl-_x"
RANDOM = "Zk4q9XbT27mWp0Lc8RvA"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ('{"anything": "§", "b": 1}', JWT),
        ("https://a.test/verify/§/done", JWT),
        ("It was §.", JWT),
        ("next=Bearer%20§&a=1", JWT),
        ('{"cut": "§', JWT[:30]),
        ('{"a": "§"}', "eyJhbGciOiJkaXIifQ..aXY.Y2lwaGVy.dGFn"),
        ('{"echo": "Bearer §"}', "abc123def456"),
        ('{"a": "§"}', "sk_test_" + RANDOM),
        ("-----BEGIN RSA PRIVATE KEY-----§-----END RSA PRIVATE KEY-----", "\nMIIB+/\nab=\n"),
        ('{"tokens": ["§", "§"], "n": "a"}', "hunter2"),
        ('{"refresh_tokens": [{"v": "§", "uses": 3}]}', "hunter2"),
        ('{"recoveryCodes": ["§"]}', "hunter2"),
        ('{"access": "§", "refresh": "§"}', RANDOM),
        ('{"a": "{\\"tokens\\": [\\"§\\"], \\"b\\": \\"c\\"}"}', "hunter2"),
        ("https://a.test/cb?code=§&state=1", "abcd"),
        ("https://a.test/x?code=§", RANDOM),
        ("myapp://done#code=§", "hunter22"),
        ('<a href="/x?a=1&amp;code=§">', RANDOM),
        ('{"to": "/x?a=1\\u0026code=§\\u0026b=2"}', RANDOM),
        ("/login?next=%2Fx%3Fcode%3D§%26b%3D2", RANDOM),
        ("grant_type=authorization_code&code=§", "abcd"),
        ('{"grant_type": "authorization_code", "code": "§"}', "abcd"),
        ("/x?ticket=§", "ST-1-abcdefgh"),
        ("SAMLResponse=§&RelayState=a", "PHNhbWw%2B"),
        ('<input name="SAMLResponse" type="hidden" value="§"/>', "PHNhbWw+"),
        ('<input value="§" name="SAMLResponse"/>', "PHNhbWw+"),
        ('mutation { login(user: "a", password : "§") { token } }', "hunter2"),
        ('mutation { login(password: """§""") }', 'a"b'),
        ('{"query": "mutation { login(user: \\"a\\", password: \\"§\\") }"}', "hunter2"),
        ('{"query": "{ a(\\notp:\\"§\\", pin: §) }"}', "123456"),
        ("/q?query=%7Blogin(password%3A%20%22§%22)%7D", "hunter2"),
        ('{"query": "{ a(credentials: {user: \\"§\\", id: \\"§\\"}, b: \\"c\\") }"}', "hunter2"),
        ('{"a": "{\\"auth\\": {\\"v\\": \\"§\\"}}"}', "hunter2"),
        ('mutation L($password: String = "§") { a }', "hunter2"),
        ('{"code": "§", "state": "xyz"}', "hunter22"),
        ('{"refresh": "§"}', "hunter2hunter2"),
        ("a=1&tokens%5B0%5D=§&passwords[]=§", "hunter2"),
        ("{&quot;password&quot;:&quot;§&quot;}", "hunter2"),
        ('{"headers": [["Authorization", "§"], ["Accept", "a"]]}', "hunter2"),
        ('{"Name": "password", "type": "text", "Value": "§"}', "hunter2"),
        ('{"value": "§", "name": "password"}', "hunter2"),
        ('{"query": "{ a(password: $p) }", "variables": {"u": "a", "p": "§"}}', "hunter2"),
        ("<input type=hidden name=SAMLResponse value=§>", "PHNhbWw+"),
        ("[db]\npassword = §\nuser = a", "hunter2"),
        ('{"userPw": "§", "oobCode": "§", "authTicket": "§", "hmac": "§"}', "hunter2"),
        ('<textarea name="SAMLResponse" hidden>§</textarea>', "PHNhbWw+"),
        ('{"key": "§"}', RANDOM),
        ('{"echo": "Basic §"}', "YW5uOmh1bnRlcjI="),
        ('{"token": "§", "link": "/confirm/§"}', "hunter2hunter2"),
    ],
)
def test_a_credential_is_masked_by_its_place_or_shape(template, secret):
    masked = template.replace("§", MASK)
    assert Masker().text(template.replace("§", secret)) == masked
    assert Masker().text(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        '{"error": {"code": "E42"}}',
        '{"code": "INSUFFICIENT_FUNDS_2", "state": "failed"}',
        '{"code": "ERR_HTTP2_STREAM_ERROR", "access": "read-only"}',
        '{"code": 40401, "postcode": "SW1A 1AA", "refresh": true}',
        "/countries?code=US&b=1",
        "/products?code=4006381333931",
        "/cb?error=denied&error_code=E42&state=1",
        '{"tokens": 42, "usage": {"total_tokens": 7}, "b": {"tokens": {"input": 5}}}',
        '{"required": ["password", "email"], "upward": "a", "ticket": "T-1"}',
        '{"cursor": "eyJpZCI6MTAwfQ"}',
        "Bearer authentication is required",
        "Basic Authentication failed",
        "mutation L($password: String!) {\n  login(\n    password: $password\n  ) { token } }",
        '{"task_test_identifier": "risk-assessment-for-the-second-quarter"}',
    ],
)
def test_what_only_resembles_a_credential_stays_readable(text):
    assert Masker().text(text) == Masker().url(text) == text


@pytest.mark.parametrize(
    "piece", ["eyJ", "eyJa.", "code=", 'token" a="b"', "Bearer ", "pin: [", "pin: {"]
)
def test_a_text_of_near_misses_is_masked_without_stalling(piece):
    assert Masker().text(piece * (200_000 // len(piece)))


def test_every_cookie_is_masked_when_the_server_echoes_it():
    cookie = Pair("Cookie", 'theme=dark; second=hunter2; third="a%20b%20cdef"')
    masker = prepare(Request(url="localhost", headers=(cookie,))).masker
    assert masker.text("dark hunter2 a b cdef") == f"dark {MASK} {MASK}"


def test_a_token_is_known_apart_from_a_scheme_of_the_servers_own():
    request = Request(url="localhost", headers=(Pair("Authorization", f"SSWS {RANDOM}"),))
    assert prepare(request).masker.text(f"saw {RANDOM}") == f"saw {MASK}"


def test_a_masker_learns_the_secrets_of_an_answer():
    masker = Masker()
    assert masker.including(secrets_in_message("", [("Server", "x")])) is masker
    wider = masker.including(secrets_in_message("", [("Set-Cookie", "a=hunter22; Path=/orders")]))
    assert wider.text("hunter22 /orders") == f"{MASK} /orders"


@pytest.mark.parametrize(
    "command",
    [
        "curl -u ann:§ -H 'Authorization: Bearer §' https://a.test/x",
        "curl https://a.test/x?token=§ -sSuann:§ --user=ann:§ --oauth2-bearer § -b a=§",
        'curl.exe "https://a.test/x" -H "X-Api-Key: §" -d "{\\"password\\":\\"§\\"}"',
        "$ curl https://a.test/x -H Authorization: Bearer § -F 'password=a §' --pass -§",
        "curl https://a.test/x -d 'a=1&password=§' -E c.pem:§ -x bob:§@p -H 'Cookie: a=§",
        "curl https://a.test/x -d '{\"password\": \"a'\\''§\"}'",
        "wget --password § https://a.test/x",
        "https://a.test/x -u ann:§",
    ],
)
def test_a_command_typed_as_the_url_is_saved_without_its_credentials(command):
    saved = without_secrets(Request(url=command.replace("§", "hunter2"))).url
    assert "hunter2" not in saved
    assert "https://a.test/x" in saved


@pytest.mark.parametrize(
    "fields",
    [
        {"headers": (Pair("Authorization", "Bearer {{t}}"),)},
        {"headers": (Pair("Cookie", "a={{ t }}", False),)},
        {"headers": (Pair("{{header}}", "{{t}}"),)},
        {"headers": (Pair("Authorization", "{{outer}}"),)},
        {"url": "{{base}}/?api_key={{t}}&page={{n}}"},
        {"url": "http://ann:{{t}}@localhost/{{n}}"},
        {"url": "{{base}}/?grant_type=a&code={{t}}"},
        {"body": Body(kind="json", text='{"pin": {{t}}, "n": {{n}}}')},
        {"body": Body.raw(json.dumps({"query": '{ login(password: "{{t}}") }'}))},
        {"body": Body(kind="form", parts=(Part("client_secret", "{{t}}"), Part("a", "{{n}}")))},
        {"auth": Auth(kind="basic", username="{{n}}", password="{{t}}")},
        {"tls": Tls(key_password="{{t}}")},
        {"proxy": Proxy(kind="named", url="http://bob:{{t}}@localhost")},
    ],
)
def test_a_variable_is_a_secret_by_where_it_is_used(fields):
    values = {"t": "12", "n": "12", "base": "http://a", "header": "X-Token", "outer": "Token {{t}}"}
    request = Request(**{"url": "{{base}}/?code={{n}}"} | fields)
    assert secret_names_among(values, [Request(), request]) == {"t"}


def test_a_variable_that_only_may_be_a_credential_is_accepted_but_never_saved():
    assert Variable(name="t", value=JWT).value == JWT
    assert secret_names_among({"t": JWT, "n": "1"}, []) == {"t"}


@pytest.mark.parametrize(
    ("name", "source", "value", "expected"),
    [
        ("token", "$.a", "x", True),
        ("t", "$.data['access_token']", "x", True),
        ("t", "$.tokens[0]", "x", True),
        ("t", "Set-Cookie", "x", True),
        ("t", "X-Acme-Key", "x", True),
        ("t", 'name="csrf" value="(.*?)"', "x", True),
        ("t", "code=([^&]+)", RANDOM, True),
        ("t", "$.a", JWT, True),
        ("t", "$.error.code", "E42", False),
        ("id", "$.order.id", RANDOM, False),
        ("next", "$.nextPageToken", "x", False),
    ],
)
def test_a_captured_value_is_judged_by_name_source_and_shape(name, source, value, expected):
    assert marks_credential(name, source, value) is expected


@pytest.mark.parametrize(
    ("start", "rest"),
    [
        ("ABIA", "M18HILZZ82XUO6N5"),
        ("xoxo-", "madeup12"),
        ("sk_prod_", "madeup12"),
        ("SG.", "made=up." * 5),
    ],
)
def test_a_key_that_scanners_know_by_its_start_is_masked_however_it_looks(start, rest):
    assert rest not in Masker().text(f'{{"data": "{start}{rest}"}}')
