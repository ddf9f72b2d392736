import base64
import json
from urllib.parse import quote, quote_plus

import pytest

from retrylab.formats.errors import InputError
from retrylab.masking import MASK, Masker, is_credential
from retrylab.request.masking import without_secrets
from retrylab.request.model import Auth, Body, Pair, Part, Proxy, Request, Tls
from retrylab.request.prepare import prepare
from retrylab.request.variables import Variables

CREDENTIALS = """Authorization Set-Cookie X-API-Key apikey access_token refreshToken client_secret
    user[password] passwd PASSWORD2 JSESSIONID X-Amz-Signature X-CSRF pin cvv otp sig sid auth jwt
    pwd privateKey code_verifier client_assertion credentials bearer"""
HARMLESS = """Idempotency-Key idempotencyToken author token_type max_tokens nextPageToken shipping
    WWW-Authenticate Access-Control-Allow-Credentials passenger keyword sortKey design"""


@pytest.mark.parametrize("name", CREDENTIALS.split())
def test_a_credential_is_known_by_its_name(name):
    assert is_credential(name)
    assert Masker().text(f'{{"{name}": "x"}}') == f'{{"{name}": "{MASK}"}}'


@pytest.mark.parametrize("name", HARMLESS.split())
def test_other_names_are_left_alone(name):
    assert Masker().headers([(name, "x")]) == ((name, "x"),)
    assert Masker().text(f'{{"{name}": "x"}}') == f'{{"{name}": "x"}}'


@pytest.mark.parametrize(
    "template",
    [
        '{"a": 1, "password" : "§", "key": "colour", "token": null}',
        '{"a": [{"token":"§',
        '{"credentials": {"id": "§", "more": ["§"]}, "b": "c"}',
        '{"data": "{\\"password\\": \\"§\\"}"}',
        '[{"name": "password", "value": "§"}]',
        "{'secret': '§'}",
        "a=1&user%5Bpassword%5D=§&b=2",
        "see https://ann:§@a.test/?key=§&b=2",
        '<a><ns:Password type="x">§</ns:Password><b token="§">c</b></a>',
        "<secret><![CDATA[§]]></secret>",
        '<input name="csrf_token" value="§">',
        '--b\r\nContent-Disposition: form-data; name="password"\r\n\r\n§\r\n--b--',
        "GET / HTTP/1.1\r\nAuthorization: §\r\nAccept: a\r\n",
        "İ password=§",
    ],
)
def test_values_under_a_credential_name_are_masked_and_nothing_else(template):
    masked = template.replace("§", MASK)
    assert Masker().text(template.replace("§", "hunter2")) == masked
    assert Masker().text(masked) == masked


@pytest.mark.parametrize(
    "text", ['{"error": "Invalid token: expired"}', "<p>Your password</p>", "token>5", "pin="]
)
def test_prose_about_credentials_stays_readable(text):
    assert Masker().text(text) == text


def test_masked_json_is_still_json():
    text = json.dumps({"pin": 1234, "password": 'a"b\\' * 900, "n": 1})
    assert json.loads(Masker().text(text)) == {"pin": MASK, "password": MASK, "n": 1}


def test_headers_keep_their_scheme_and_the_rest_of_a_url():
    headers = [
        ("authorization", "Bearer a"),
        ("X-Acme-Key", "b"),
        ("Location", "/a#id_token=c&d=1"),
    ]
    assert [value for _, value in Masker().headers(headers)] == [
        f"Bearer {MASK}",
        MASK,
        f"/a#id_token={MASK}&d=1",
    ]


SECRET = 'p@ss w/"é&rd+1'


@pytest.mark.parametrize(
    "fields",
    [
        {"auth": Auth(kind="basic", username="ann", password=SECRET)},
        {"headers": (Pair("X-Api-Key", SECRET),)},
        {"body": Body.raw(json.dumps({"password": SECRET}))},
        {"body": Body(kind="form", parts=(Part("password", SECRET),))},
        {"url": f"localhost?token={quote_plus(SECRET)}"},
    ],
)
def test_a_secret_is_masked_however_a_server_echoes_it(fields):
    masker = prepare(Request(**{"url": "localhost"} | fields)).masker
    for echo in (SECRET, quote(SECRET), quote_plus(SECRET), json.dumps(SECRET)[1:-1]):
        assert masker.text(f"got {echo}!") == f"got {MASK}!"
    assert masker.text(f"cut at {SECRET[:10]}") == f"cut at {MASK}"


def test_a_basic_login_is_masked_in_base64():
    masker = prepare(Request(url="ann:pw@localhost")).masker
    assert masker.text(f"got {base64.b64encode(b'ann:pw').decode()}") == f"got {MASK}"


def test_a_common_word_as_password_does_not_garble_the_text():
    masker = Masker(["password", "cat"])
    assert masker.text('{"password": "password"}') == f'{{"password": "{MASK}"}}'
    assert masker.text("catalog cat") == f"catalog {MASK}"


def test_a_half_typed_request_loses_every_literal_credential():
    request = Request(
        url="https://ann:hunter1/x@a.test?api_key=hunter2",
        headers=(Pair("Cookie", "a=hunter3", False), Pair("Authorization: hunter4")),
        body=Body(text='{"password": "hunter5', parts=(Part("token", "hunter6{{x}}"),)),
        auth=Auth(token="hunter7", username="hunter8", key_value="hunter9"),
        tls=Tls(key_password="hunter10"),
        proxy=Proxy(url="bob:hunter11@proxy.test"),
    )
    assert "hunter" not in without_secrets(request).model_dump_json()


def test_references_are_stored_as_typed():
    request = Request(
        url="ann:{{token}}@localhost?key={{token}}",
        headers=(Pair("Authorization", "Bearer {{token}}"), Pair("Cookie", "sid={{token}}")),
        body=Body(kind="json", text='{"pin": {{pin}}, "password": "{{ token }}"}'),
    )
    variables = Variables().with_value("token", "abcdefghi", secret=True).with_value("pin", "1")
    assert prepare(request, variables).stored == request


def test_a_stored_request_says_what_to_type_again():
    stored = prepare(Request(url="localhost", auth=Auth(kind="bearer", token="abc"))).stored
    with pytest.raises(InputError, match=r"auth: .* type it again"):
        prepare(stored)


def test_a_scheme_word_counts_only_at_the_start_of_a_value():
    masker = prepare(Request(url="localhost", headers=(Pair("X-Token", "my token 1"),))).masker
    assert masker.text("got my token 1") == f"got {MASK}"


def test_a_long_run_of_spaces_does_not_stall_saving():
    request = Request(headers=(Pair("Cookie", " " * 200_000 + "{{a}}"),))
    assert without_secrets(request) == request
