"""What a request asks for and whether its answer failed, in whichever protocol the app speaks.

Everything here is pure. A body that is malformed, too large or only looks like a protocol is
treated as plain HTTP.
"""

from retrylab.formats.http import is_error_status
from retrylab.protocols.aws import AwsProtocol
from retrylab.protocols.connect import ConnectProtocol
from retrylab.protocols.graphql import GraphQlProtocol
from retrylab.protocols.grpc import GrpcProtocol, GrpcWebProtocol
from retrylab.protocols.http import HttpProtocol, http_operation
from retrylab.protocols.json_rpc import JsonRpcProtocol
from retrylab.protocols.messages import AnswerResult, HttpAnswer, HttpRequest, Operation
from retrylab.protocols.soap import SoapProtocol
from retrylab.protocols.streams import EventsProtocol, WebSocketProtocol

# The first one that recognises a request names it.
_KNOWN = (
    WebSocketProtocol(),
    GrpcWebProtocol(),
    GrpcProtocol(),
    ConnectProtocol(),
    AwsProtocol(),
    SoapProtocol(),
    GraphQlProtocol(),
    JsonRpcProtocol(),
    EventsProtocol(),
)
_PLAIN = HttpProtocol()
_BY_NAME = {protocol.name: protocol for protocol in _KNOWN}


def protocol_named(name: str) -> HttpProtocol:
    return _BY_NAME.get(name, _PLAIN)


def operation_of(request: HttpRequest) -> Operation:
    for protocol in _KNOWN:
        if operation := protocol.operation(request):
            return operation
    return http_operation(request.method, request.path)


def needs_body(request: HttpRequest) -> bool:
    """Whether the operation can depend on the body, so that the body is worth waiting for."""
    return request.method == "POST" and operation_of(request).protocol == _PLAIN.name


def result_of(protocol: str, answer: HttpAnswer) -> AnswerResult:
    if is_error_status(answer.status):
        return protocol_named(protocol).error_result(answer)
    return protocol_named(protocol).result(answer)


def injected_answer(request: HttpRequest, answer: HttpAnswer) -> HttpAnswer:
    """Words an injected error status so that the app's library can read it."""
    if not is_error_status(answer.status):
        return answer
    return protocol_named(operation_of(request).protocol).injected(request, answer)


def failure_inside(request: HttpRequest, grpc_code: str = "UNAVAILABLE") -> HttpAnswer | None:
    """An answer that fails in the request's own protocol, or None if that is plain HTTP."""
    return protocol_named(operation_of(request).protocol).failure(request, grpc_code)
