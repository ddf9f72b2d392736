"""Putting an answer of RetryLab's own on the wire, in a form that the app can read."""

from http import HTTPStatus

from retrylab.network.faults.action import GivenAnswer, TextHeaders
from retrylab.network.faults.aim import RequestTarget
from retrylab.protocols import injected_answer
from retrylab.protocols.messages import HttpAnswer, HttpRequest
from retrylab.wire.messages import HOP_BY_HOP, Header, RequestHead
from retrylab.wire.response_head import ResponseHead

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def readable_by_app(answer: GivenAnswer, request: RequestTarget) -> GivenAnswer:
    if answer.verbatim:
        return answer
    plain = HttpAnswer.of(answer.status, answer.headers, answer.body)
    read = HttpRequest.of(request.method, request.path, request.headers, request.body)
    if (worded := injected_answer(read, plain)) != plain:
        answer = GivenAnswer(worded.status, tuple(worded.headers.items()), worded.body)
    return answer._replace(headers=answer.headers + _cors_headers(answer, request))


def _cors_headers(answer: GivenAnswer, request: RequestTarget) -> TextHeaders:
    """Without these, a browser hides the answer from a page on another origin."""
    names = {name.lower(): name for name, _ in answer.headers}
    if not (origin := request.header("origin")) or "access-control-allow-origin" in names:
        return ()
    headers = {
        "Access-Control-Allow-Origin": origin,
        "Access-Control-Allow-Credentials": "true",
        "Access-Control-Expose-Headers": ", ".join(names.values()),
        "Vary": "Origin",
    }
    return tuple(each for each in headers.items() if each[1] and each[0].lower() not in names)


def head_of(answer: GivenAnswer, request: RequestHead) -> ResponseHead:
    """Sets the headers that frame the body."""
    headers = [each for each in as_bytes(answer.headers) if each[0].lower() not in HOP_BY_HOP]
    has_length = any(name.lower() == b"content-length" for name, _ in headers)
    if not request.has_bodiless_answer(answer.status):
        length = b"%d" % len(answer.body)
        headers = [(n, length if n.lower() == b"content-length" else v) for n, v in headers]
        if answer.trailers and not has_length and request.version != b"1.0":
            headers.append((b"Transfer-Encoding", b"chunked"))
        elif not has_length:
            headers.append((b"Content-Length", length))
    return ResponseHead(answer.status, _PHRASES.get(answer.status, "").encode(), headers)


def as_text(headers: list[Header]) -> TextHeaders:
    return tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in headers)


def as_bytes(headers: TextHeaders) -> list[Header]:
    """A line break would end the header early, so it becomes a space."""
    lines = ((name, " ".join(value.split("\n")).replace("\r", " ")) for name, value in headers)
    return [(name.encode("latin-1"), value.encode("latin-1", "replace")) for name, value in lines]
