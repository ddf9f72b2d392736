"""Connect, which carries gRPC's methods and codes over plain HTTP."""

import json

from retrylab.protocols import grpc
from retrylab.protocols.http import HttpProtocol
from retrylab.protocols.messages import (
    INJECTED_MESSAGE,
    AnswerResult,
    HttpAnswer,
    HttpRequest,
    Operation,
    parse_json,
)
from retrylab.protocols.protobuf import decode_message

_STREAMING = "application/connect+"
_END_OF_STREAM = 0x02


class ConnectProtocol(grpc.GrpcProtocol):
    name = "connect"

    def operation(self, request: HttpRequest) -> Operation | None:
        if request.method == "GET" and "connect=v1" in request.query:
            operation = grpc.rpc_operation(request.path, self.name)
            return operation and operation._replace(writes=False)
        marked = "connect-protocol-version" in request.headers
        if request.method == "POST" and (marked or request.content_type.startswith(_STREAMING)):
            return grpc.rpc_operation(request.path, self.name)
        return None

    def error_result(self, answer: HttpAnswer) -> AnswerResult:
        code = _code_in(answer.json)
        return grpc.code_result(code) if code else super().error_result(answer)

    def request_content(self, request: HttpRequest) -> object:
        return HttpProtocol.request_content(self, request)

    def answer_content(self, answer: HttpAnswer) -> object:
        if answer.content_type.startswith(_STREAMING):
            return grpc.messages_in(answer)
        return decode_message(answer.body)

    def trailers(self, answer: HttpAnswer) -> dict[str, str]:
        """A stream's last message holds its error, which is given as gRPC's trailers."""
        if not answer.content_type.startswith(_STREAMING):
            return {}
        ends = (data for flags, data in grpc.frames_in(answer) if flags & _END_OF_STREAM)
        end = parse_json(next(ends, b""))
        if not (isinstance(end, dict) and isinstance(error := end.get("error"), dict)):
            return {}
        number = grpc.NUMBER_OF_CODE[_code_in(error) or "UNKNOWN"]
        return {"grpc-status": number, "grpc-message": str(error.get("message", ""))}

    def injected(self, request: HttpRequest, answer: HttpAnswer) -> HttpAnswer:
        worded = super().injected(request, answer)
        if not request.content_type.startswith(_STREAMING):
            worded.status = answer.status
        return worded

    def failure(self, request: HttpRequest, grpc_code: str) -> HttpAnswer:
        code = grpc_code.lower().replace("cancelled", "canceled")
        error = {"code": code, "message": INJECTED_MESSAGE}
        if not request.content_type.startswith(_STREAMING):
            return HttpAnswer.with_json(grpc.STATUS_OF_CODE[grpc_code], error)
        end = json.dumps({"error": error}).encode()
        frame = bytes([_END_OF_STREAM]) + len(end).to_bytes(4) + end
        return HttpAnswer({"content-type": request.content_type}, frame, 200)


def _code_in(error: object) -> str:
    code = str(error.get("code")) if isinstance(error, dict) else ""
    code = code.upper().replace("CANCELED", "CANCELLED")
    return code if code in grpc.STATUS_OF_CODE and code != "OK" else ""
