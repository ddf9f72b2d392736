import json
from uuid import UUID

import h11
import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrylab.formats.document import validate
from retrylab.formats.errors import InputError
from retrylab.masking import MASK
from retrylab.request.bodies import LARGEST_BODY
from retrylab.request.model import Auth, Body, Pair, Part, Proxy, Request, parse_header
from retrylab.request.prepare import prepare
from retrylab.request.urls import is_loopback, join_query, split_query


def call(url="localhost", key_header=None, **fields):
    return prepare(Request(url=url, **fields)).for_call(key_header)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" api.example.com/a b ", "https://api.example.com/a%20b"),
        ("localhost:8080/a", "http://localhost:8080/a"),
        (":3000/a", "http://localhost:3000/a"),
        ("192.168.1.5", "http://192.168.1.5"),
        ("[::1]:81", "http://[::1]:81"),
        ("printer.local", "http://printer.local"),
        ("backend:9000", "http://backend:9000"),
        ("localhost:8443", "https://localhost:8443"),
        ("example.com:80", "http://example.com"),
        ("HTTP://Example.com/A#top", "http://example.com/A"),
        ("example.com/?next=http://a", "https://example.com/?next=http://a"),
        ("bücher.example", "https://xn--bcher-kva.example"),
    ],
)
def test_a_url_is_read_as_people_mean_it(typed, url):
    assert call(typed).url == httpx.URL(url)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"url": " "}, "url: is empty"),
        ({"url": "ftp://a.test"}, "url: must start with http"),
        ({"url": "https:/a.test"}, "url: has a mistyped scheme"),
        ({"url": "/orders"}, "url: has no host"),
        ({"url": "a b.test"}, "url: 'a b.test' is not a valid host"),
        ({"url": "a..test"}, "not a valid host"),
        ({"url": "300.1.1.1"}, "not a valid host"),
        ({"url": "a.test:70000"}, "url: must have a port"),
        ({"url": "http://ann:hunter2/x@a.test"}, "url: must have a port"),
        ({"url": "::1"}, "square brackets"),
        ({"url": "a.test/\nb"}, "line break"),
        ({"url": "{{bse}}/a"}, "url: {{bse}} is not defined"),
        ({"method": "GET /"}, "method: must be one word"),
        ({"headers": (Pair(), Pair("A", "hunter2\r\nB: c"))}, "headers[1]: 'A' has a line break"),
        ({"headers": (Pair("Token hunter2"),)}, "headers[0]: has ' ' in its name"),
        ({"headers": (Pair("Host", "a"), Pair("host", "b"))}, "headers[1]: Host can be sent only"),
        ({"headers": (Pair("Cookie", MASK),)}, "headers[0]: holds a credential that was masked"),
        ({"body": Body(kind="json", text='{"a":\n}')}, "body: is not valid JSON at line 2"),
        ({"body": Body(kind="json", text="NaN")}, "body: is not valid JSON"),
        ({"body": Body(kind="file", file="missing.bin")}, "body.file: 'missing.bin' was not found"),
        ({"body": Body(kind="file", file=".")}, "not a regular file"),
        ({"body": Body(kind="form", parts=(Part("a", file="b"),))}, "body.parts[0]: is a file"),
        ({"auth": Auth(kind="bearer")}, "auth: needs a token"),
        ({"auth": Auth(kind="bearer", token="hunter2\nx")}, "auth: 'Authorization' has a line"),
        (
            {"auth": Auth(kind="bearer", token="a"), "headers": (Pair("authorization", "b"),)},
            "auth: sets Authorization, which is also among the headers",
        ),
        ({"proxy": Proxy(kind="named", url="socks5://a:hunter2@b")}, "proxy: must be an http://"),
    ],
)
def test_bad_input_names_the_field_and_cause_but_no_secret(fields, message):
    with pytest.raises(InputError) as refusal:
        call(**fields)
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_every_field_at_fault_is_named_at_once():
    with pytest.raises(InputError) as refusal:
        call("", method="", auth=Auth(kind="basic"))
    assert [problem.field for problem in refusal.value.problems] == ["method", "url", "auth"]


def test_a_body_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(LARGEST_BODY + 1)
    with pytest.raises(InputError, match="limit of 16 MiB"):
        call(body=Body(kind="file", file=str(tmp_path / "big")))


def test_the_header_list_is_complete_and_in_order():
    headers = (Pair("Content-Length", "9"), Pair(" A ", " 1 "), Pair("Off", "{{x}}", False))
    request = call("ann:p%40ss@localhost:81", method=" post", headers=headers, body=Body.raw("é"))
    assert (request.method, request.url) == ("POST", "http://localhost:81")
    assert request.headers.multi_items() == [
        ("host", "localhost:81"),
        ("user-agent", request.headers["user-agent"]),
        ("accept", "*/*"),
        ("a", "1"),
        ("authorization", "Basic YW5uOnBAc3M="),
        ("content-type", "text/plain; charset=utf-8"),
        ("content-length", "2"),
    ]


@pytest.mark.parametrize(
    ("text", "content_type"),
    [('{"a": 1}', "application/json"), ("a=1&b=2", "application/x-www-form-urlencoded")],
)
def test_a_text_body_is_labelled_by_its_shape(text, content_type):
    assert call(body=Body.raw(text)).headers["content-type"] == content_type


def test_each_call_has_one_uuid_of_its_own():
    body = Body(kind="json", text='{"id": "{{uuid}}"}')
    prepared = prepare(
        Request(url="localhost/{{uuid}}", headers=(Pair("A", "{{uuid}}"),), body=body)
    )
    first, second = prepared.for_call("Key"), prepared.for_call("Key")
    assert first.url.path[1:] == first.headers["a"] == json.loads(first.content)["id"]
    assert len({UUID(each.headers[name]) for each in (first, second) for name in ("a", "key")}) == 4


def test_a_typed_idempotency_key_is_kept():
    request = call(headers=(Pair("idempotency-key", "mine"),), key_header="Idempotency-Key")
    assert request.headers.get_list("idempotency-key") == ["mine"]


@pytest.mark.parametrize("host", ["localhost", "App.LOCALHOST.", "127.8.0.1", "::ffff:127.0.0.1"])
def test_loopback_is_known_without_dns(host):
    assert is_loopback(host)
    assert not is_loopback(f"{host}.example.com")


def test_the_system_proxy_skips_loopback_and_exempt_hosts(monkeypatch):
    monkeypatch.setenv("http_proxy", "ann:pw@proxy.test:3128")
    monkeypatch.setenv("no_proxy", ".corp.test, 10.0.0.0/8")
    proxy_for = prepare(Request(url="localhost")).proxy_for
    proxy = proxy_for(httpx.URL("http://api.test"))
    assert (proxy.url, proxy.auth) == ("http://proxy.test:3128", ("ann", "pw"))
    for url in ("http://localhost", "http://a.corp.test:81", "http://10.1.2.3", "https://api.test"):
        assert proxy_for(httpx.URL(url)) is None
    direct = prepare(Request(url="api.test", proxy=Proxy(kind="none")))
    assert direct.proxy_for(direct.url) is None


def test_a_system_proxy_of_another_kind_is_refused_only_where_it_applies(monkeypatch):
    monkeypatch.setenv("all_proxy", "socks5://proxy.test")
    assert call("localhost").url.host == "localhost"
    with pytest.raises(InputError, match="proxy: the system's proxy must be an http://"):
        call("api.test")


def test_the_query_table_leaves_untouched_rows_as_typed():
    url = "{{base}}/a?flag&x=%20+{{v}}&y=#top"
    rows = split_query(url)
    assert rows == (Pair("flag"), Pair("x", "%20+{{v}}"), Pair("y"))
    assert join_query(url, [*rows, Pair("z", "a&b"), Pair("off", "", False)]) == (
        "{{base}}/a?flag&x=%20+{{v}}&y=&z=a%26b#top"
    )
    assert join_query(url, []) == "{{base}}/a#top"


def test_a_header_line_is_split_at_its_first_colon():
    assert parse_header(" Referer : http://a ") == Pair("Referer", "http://a")
    with pytest.raises(InputError, match="a name, a colon and a value"):
        parse_header("Referer")


def test_a_request_comes_back_from_its_file_form():
    request = Request(headers=(Pair("A", "1"),), body=Body(parts=(Part("f", content_type="a/b"),)))
    assert validate(Request, request.model_dump(mode="json")) == request


texts = st.text("aA1:/@[]?#%. \t\r\n\0é\x85\u2028-", max_size=8)


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.just("localhost/") | texts, texts, st.sampled_from(["A", "Host", "Content-Type"]), texts)
def test_what_prepare_accepts_h11_accepts(host, path, name, value):
    try:
        request = call(host + path, headers=(Pair(name, value),))
    except InputError:
        return
    event = h11.Request(method="GET", target=request.url.raw_path, headers=request.headers.raw)
    assert h11.Connection(h11.CLIENT).send(event).startswith(b"GET /")
