import base64
import email
import gzip
import subprocess

import pytest

from support.importing import imported, notes, wire
from support.proxied import RETRYLAB
from support.server import Server, answer


def entry(url, method="GET", headers=(), gives="application/json", sets="", **request):
    rows = [{"name": name, "value": value} for name, value in headers]
    cookie = [{"name": "set-cookie", "value": sets}] if sets else []
    return {
        "request": {"method": method, "url": url, "headers": rows, **request},
        "response": {"content": {"mimeType": gives}, "headers": cookie},
    }


def har(*entries):
    return {"log": {"version": "1.2", "entries": entries}}


def test_api_calls_are_kept_and_assets_are_counted(tmp_path):
    result = imported(
        tmp_path,
        har(
            entry("https://a.test/", gives="text/html"),
            entry("https://a.test/app.js?v=1", gives=""),
            entry("https://a.test/avatar", gives="image/png"),
            entry("https://a.test/font", gives="") | {"_resourceType": "font"},
            entry("data:image/png;base64,AA"),
            entry("https://a.test/orders", "OPTIONS", [("Access-Control-Request-Method", "PUT")]),
            entry("https://a.test/orders?a=1"),
            entry("https://a.test/part", gives="text/html") | {"_resourceType": "xhr"},
            entry("https://a.test/login", "POST", gives="text/html"),
        ),
    )
    assert [step.name for step in result.test.steps] == ["GET /orders", "GET /part", "POST /login"]
    assert "4 requests for pages" in notes(result)


def test_a_call_is_sent_as_it_was_recorded_without_its_connections_headers(tmp_path):
    headers = [(":path", "/b"), ("content-length", "99"), ("authorization", "Bearer hunter2")]
    headers += [("cookie", "set=1"), ("cookie", "own=hunter3"), ("x-a", "{{b}}")]
    posted = {"mimeType": "application/json", "text": '{"password":"hunter\\"4"}'}
    source = har(
        entry("https://a.test/a", sets="set=1; Path=/"),
        entry("https://a.test/b?sig=hunter5", "POST", headers, postData=posted),
    )
    result = imported(tmp_path, source)
    assert "hunter" not in result.test.to_json()
    assert result.secret_values["password"] == 'hunter"4'
    request = wire(result, 1)
    assert (request.url, request.content.decode()) == (
        "https://a.test/b?sig=hunter5",
        posted["text"],
    )
    assert dict(list(request.headers.items())[3:]) == {
        "authorization": "Bearer hunter2",
        "x-a": "{{b}}",
        "cookie": "own=hunter3",
        "content-type": "application/json",
        "content-length": "24",
    }


def test_a_credential_that_was_already_masked_is_asked_for(tmp_path):
    source = har(entry("https://a.test/***masked***", headers=[("X-Token", "***masked***")]))
    result = imported(tmp_path, source)
    assert (len(result.test.secrets), result.secret_values) == (2, {})


@pytest.mark.parametrize(
    ("headers", "text"),
    [
        ({}, '{"data": [{"the key": "%s"}]}'),
        ({}, "scope=all&access_token=%s&expires=1"),
        ({}, '<input name="csrf" value="%s">'),
        ({}, "%s"),
        ({"Authorization": "Bearer %s"}, ""),
    ],
)
def test_a_token_that_an_answer_gave_is_captured_anew_in_each_run(tmp_path, headers, text):
    def giving(token):
        return text.replace("%s", token), {name: value % token for name, value in headers.items()}

    old_text, old_headers = giving("hunter2-old")
    new_text, new_headers = giving("hunter2-new")
    with Server(answer(200, new_text.encode(), new_headers)) as server:
        log_in = entry(f"{server.url}/login", "POST")
        log_in["response"]["content"]["text"] = old_text
        log_in["response"]["headers"] = [{"name": n, "value": v} for n, v in old_headers.items()]
        use = entry(f"{server.url}/me", headers=[("Authorization", "Bearer hunter2-old")])
        test = imported(tmp_path, har(log_in, use)).test
        assert "hunter" not in test.to_json() and not test.secrets
        test.save(tmp_path / "a.json")
        subprocess.run([*RETRYLAB, "test", tmp_path / "a.json"], check=True, capture_output=True)
    assert server.seen[1].headers["Authorization"] == "Bearer hunter2-new"


def test_a_token_in_a_path_or_from_a_cookie_becomes_a_secret(tmp_path):
    log_in = entry("https://a.test/login", "POST", sets="sid=hunter2-cookie; Path=/")
    url = "https://a.test/hooks/q7Xk2Vb9ZrT4mWc8Lp1Ns6Yd?a=hunter2-cookie"
    result = imported(tmp_path, har(log_in, entry(url)))
    assert result.test.steps[1].request.url == "https://a.test/hooks/{{hooks}}?a={{a}}"
    assert "q7Xk" not in result.test.to_json() and wire(result, 1).url == url


PICTURE, TEXT = bytes(range(256)), '{"name": "Zoë"}'.encode()
PACKED = gzip.compress(TEXT)


def posted(tmp_path, length, headers=(), tool="", **post_data):
    headers = [("Content-Length", str(length)), *headers]
    source = har(entry("https://a.test/a", "POST", headers, postData=post_data, bodySize=0))
    source["log"]["creator"] = {"name": tool}
    return imported(tmp_path, source)


@pytest.mark.parametrize(
    ("text", "length", "coding", "sent"),
    [
        (PICTURE.decode("latin-1"), 256, "", PICTURE),
        (base64.b64encode(PICTURE).decode(), 256, "", PICTURE),
        (TEXT.decode(), len(TEXT), "", TEXT),
        (TEXT.decode("latin-1"), len(TEXT), "", TEXT),
        ("abcd", 4, "", b"abcd"),
        (TEXT.decode(), len(PACKED), "gzip", TEXT),
        (PACKED.decode("latin-1"), len(PACKED), "gzip", TEXT),
        (base64.b64encode(PACKED).decode(), len(PACKED), "gzip", TEXT),
    ],
    ids=range(8),
)
def test_the_length_tells_how_a_body_was_written(tmp_path, text, length, coding, sent):
    request = wire(
        posted(tmp_path, length, [("Content-Encoding", coding)][: len(coding)], text=text)
    )
    assert request.content == sent and "content-encoding" not in request.headers


@pytest.mark.parametrize("tool", ["Charles Proxy", "Another"])
def test_a_file_part_in_base64_is_sent_as_its_bytes(tmp_path, tool):
    file = {"name": "f", "fileName": "a.png", "value": base64.b64encode(PICTURE * 9).decode()}
    params = [{"name": "title", "value": "abcd"}, file]
    kind = "multipart/form-data; boundary=b"
    request = wire(posted(tmp_path, 2500, [("Content-Type", kind)], tool, params=params))
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(head + request.content).get_payload()
    assert [part.get_payload(decode=True) for part in parts] == [b"abcd", PICTURE * 9]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("", "body of 500 bytes is left out"),
        ("a\ufffdb", "body of 500 bytes is left out"),
        ("abc", "had 500 bytes. The HAR file holds 3"),
    ],
)
def test_what_the_file_lacks_of_a_body_is_named(tmp_path, text, note):
    assert note in notes(posted(tmp_path, 500, text=text))
