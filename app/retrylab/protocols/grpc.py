"""gRPC and gRPC-Web."""

import base64
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import unquote

from retrylab.formats.content_coding import UndecodableError, decompress
from retrylab.protocols.http import HttpProtocol
from retrylab.protocols.messages import (
    INJECTED_MESSAGE,
    MAX_READ_BYTES,
    AnswerResult,
    HttpAnswer,
    HttpMessage,
    HttpRequest,
    Operation,
    one_line,
)
from retrylab.protocols.protobuf import decode_message
from retrylab.protocols.verbs import procedure_writes

# Each code with the HTTP status that means the same, in the order of the codes' numbers.
STATUS_OF_CODE = {
    "OK": 200,
    "CANCELLED": 499,
    "UNKNOWN": 500,
    "INVALID_ARGUMENT": 400,
    "DEADLINE_EXCEEDED": 504,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "PERMISSION_DENIED": 403,
    "RESOURCE_EXHAUSTED": 429,
    "FAILED_PRECONDITION": 400,
    "ABORTED": 409,
    "OUT_OF_RANGE": 400,
    "UNIMPLEMENTED": 501,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "DATA_LOSS": 500,
    "UNAUTHENTICATED": 401,
}
NUMBER_OF_CODE = {code: str(number) for number, code in enumerate(STATUS_OF_CODE)}
_CODE_OF_NUMBER = {number: code for code, number in NUMBER_OF_CODE.items()}
_CODE_OF_STATUS = {status: code for code, status in reversed(STATUS_OF_CODE.items())} | {
    408: "DEADLINE_EXCEEDED",
    409: "ABORTED",
    412: "FAILED_PRECONDITION",
    422: "INVALID_ARGUMENT",
    500: "INTERNAL",
    502: "UNAVAILABLE",
}
_MAY_FOLLOW_THE_WORK = {"CANCELLED", "UNKNOWN", "DEADLINE_EXCEEDED", "INTERNAL", "DATA_LOSS"}
_METHOD = re.compile(r"/([A-Za-z_][\w.]{0,200}+/[A-Za-z_]\w{0,100}+)$", re.ASCII)
_COMPRESSED, _END_OF_STREAM, _TRAILERS = 0x01, 0x02, 0x80
_MAX_MESSAGES = 20


class GrpcProtocol(HttpProtocol):
    name = "grpc"
    content_type = "application/grpc"

    def operation(self, request: HttpRequest) -> Operation | None:
        if request.method == "POST" and request.content_type.startswith(self.content_type):
            return rpc_operation(request.path, self.name)
        return None

    def result(self, answer: HttpAnswer) -> AnswerResult:
        told = {**answer.headers, **self.trailers(answer), **answer.trailers}
        code = _CODE_OF_NUMBER.get(told.get("grpc-status", "0"), "UNKNOWN")
        if code == "OK":
            return super().result(answer)
        message = one_line(unquote(told.get("grpc-message", "")))
        return code_result(code)._replace(failure=f"{code}: {message}" if message else code)

    def request_content(self, request: HttpRequest) -> object:
        return request.body

    def answer_content(self, answer: HttpAnswer) -> object:
        return messages_in(answer)

    def injected(self, request: HttpRequest, answer: HttpAnswer) -> HttpAnswer:
        failure = self.failure(request, code_of_status(answer.status))
        kept = {n: v for n, v in answer.headers.items() if not n.startswith("content-")}
        if re.fullmatch(r"[0-9]{1,6}", seconds := kept.get("retry-after", "")):
            kept["grpc-retry-pushback-ms"] = str(int(seconds) * 1000)
        return HttpAnswer({**kept, **failure.headers}, failure.body, failure.status)

    def failure(self, request: HttpRequest, grpc_code: str) -> HttpAnswer:
        """The status is in the head, because a client never retries once a message has come."""
        headers = {
            "content-type": request.content_type,
            "grpc-status": NUMBER_OF_CODE[grpc_code],
            "grpc-message": INJECTED_MESSAGE,
        }
        return HttpAnswer(headers, b"", 200)


class GrpcWebProtocol(GrpcProtocol):
    name = "grpcWeb"
    content_type = "application/grpc-web"

    def trailers(self, answer: HttpAnswer) -> dict[str, str]:
        blocks = (data for flags, data in frames_in(answer) if flags & _TRAILERS)
        lines = (line.partition(":") for line in next(blocks, b"").decode("latin-1").splitlines())
        return {name.strip().lower(): value.strip() for name, _, value in lines if value}


def rpc_operation(path: str, protocol: str) -> Operation | None:
    found = _METHOD.search(path[-400:])
    return Operation(found[1], protocol, procedure_writes(found[1])) if found else None


def code_result(code: str) -> AnswerResult:
    return AnswerResult(STATUS_OF_CODE[code], True, code not in _MAY_FOLLOW_THE_WORK)


def code_of_status(status: int) -> str:
    return _CODE_OF_STATUS.get(status, "UNKNOWN")


def messages_in(message: HttpMessage) -> object:
    """The first messages of a framed body, decoded. A single one is not put in a list."""
    frames = (
        data for flags, data in frames_in(message) if not flags & (_TRAILERS | _END_OF_STREAM)
    )
    decoded = [decode_message(data) for _, data in zip(range(_MAX_MESSAGES), frames, strict=False)]
    return decoded[0] if len(decoded) == 1 else decoded


def frames_in(message: HttpMessage) -> Iterator[tuple[int, bytes]]:
    """The flags and data of each whole frame."""
    body, at = message.body, 0
    if "grpc-web-text" in message.content_type:
        body = _from_base64(body)
    while (end := at + 5 + int.from_bytes(body[at + 1 : at + 5])) <= len(body):
        flags, data = body[at], body[at + 5 : end]
        is_last = end == len(body)
        # Only the ends are ever read, which bounds the work that small compressed frames can cause.
        unpacks = flags & _COMPRESSED and (at == 0 or is_last)
        yield flags, _unpacked(data, message.headers) if unpacks else data
        at = end


def _unpacked(data: bytes, headers: Mapping[str, str]) -> bytes:
    coding = headers.get("grpc-encoding") or headers.get("connect-content-encoding", "")
    with suppress(UndecodableError):
        return decompress(data, coding, MAX_READ_BYTES)
    return data


def _from_base64(text: bytes) -> bytes:
    """Each piece that the server flushed has its own padding."""
    try:
        return b"".join(map(base64.b64decode, re.findall(rb"[^=]+=*", text)))
    except ValueError:
        return b""
