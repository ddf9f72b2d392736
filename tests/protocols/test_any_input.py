"""Whatever an app or a server sends, the protocols read it without raising."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrylab.protocols import (
    failure_inside,
    injected_answer,
    operation_of,
    protocol_named,
    result_of,
)
from retrylab.protocols.keys import call_mark_of, key_of
from retrylab.protocols.messages import HttpAnswer, HttpRequest
from retrylab.protocols.protobuf import decode_message

PROTOCOLS = ("http", "graphql", "grpc", "grpcWeb", "connect", "jsonRpc", "soap", "aws")
NAMES = (
    "query operationName variables extensions persistedQuery sha256Hash jsonrpc method id params "
    "data errors error code result __type message idempotency_key"
)
WORDS = ("2.0", "{ a }", "mutation M { a }", "query {", "query A { a } query B { ...F }", "\ud800")
documents = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(NAMES.split()), inner, max_size=5)
    ),
    max_leaves=10,
).map(lambda data: json.dumps(data).encode())
markup = st.lists(
    st.sampled_from(
        [b"<s:Envelope>", b"<s:Body>", b"<s:Fault>", b"<Get", b">", b"</", b"<!--", b"\xff"]
    ),
    max_size=6,
).map(b"".join)
plain = documents | markup | st.binary(max_size=30)
frames = st.builds(
    lambda flag, data: bytes([flag]) + len(data).to_bytes(4) + data,
    st.sampled_from([0, 1, 2, 128]),
    plain,
)
bodies = plain | frames | plain.map(gzip.compress)
TYPES = (
    "json graphql grpc grpc-web grpc-web-text connect+json soap+xml x-amz-json-1.0 "
    "x-www-form-urlencoded"
)
headers = st.fixed_dictionaries(
    {
        "Content-Type": st.sampled_from(
            [
                *(f"application/{e}" for e in TYPES.split()),
                "text/xml",
                "multipart/form-data; boundary=a",
            ]
        )
    },
    optional={
        name: st.sampled_from(["", "gzip", "1", "14", "-1", "²", "A.Get", "attempt=x"])
        for name in (
            "Content-Encoding",
            "grpc-encoding",
            "grpc-status",
            "SOAPAction",
            "X-Amz-Target",
            "Connect-Protocol-Version",
            "amz-sdk-request",
            "grpc-previous-rpc-attempts",
        )
    },
).map(lambda named: list(named.items()))
paths = st.sampled_from(
    ["/", "/graphql", "/a.B/Get", "//", "/g?query={a}&variables=[", "/%ff?extensions=1"]
)


@settings(max_examples=600)
@given(st.sampled_from(["GET", "POST"]), paths, headers, bodies)
def test_any_request_has_an_operation(method, path, named, body):
    request = HttpRequest.of(method, path, named, body)
    operation = operation_of(request)
    assert operation.name.strip() and operation.name.isprintable()
    protocol_named(operation.protocol).request_content(request)
    key_of(request)
    call_mark_of(request)
    for answer in (injected_answer(request, HttpAnswer.of(503)), failure_inside(request)):
        assert not answer or answer.status >= 400 or result_of(operation.protocol, answer).failure


@settings(max_examples=600)
@given(st.sampled_from(PROTOCOLS), st.sampled_from([200, 400, 500]), headers, bodies)
def test_any_answer_has_a_result(protocol, status, named, body):
    answer = HttpAnswer.of(status, named, body)
    assert protocol_named(protocol).name == protocol
    assert len(result_of(protocol, answer).failure or "") < 500
    protocol_named(protocol).answer_content(answer)


@given(st.binary(max_size=200))
def test_any_bytes_decode_the_same_way_each_time(data):
    assert decode_message(data) == decode_message(data)


@pytest.mark.parametrize(
    "body",
    [
        b"[" * 500_000,
        b'{"query": "%b"}' % (b"{a" * 100_000),
        b'{"query": "red shoes"}',
        b'{"jsonrpc": 2}',
    ],
    ids=["deep JSON", "deep query", "a search", "no method"],
)
def test_a_body_that_only_looks_like_a_protocol_is_plain_http(body):
    request = HttpRequest.of("POST", "/api", [("Content-Type", "application/json")], body)
    assert operation_of(request).name == "POST /api"
