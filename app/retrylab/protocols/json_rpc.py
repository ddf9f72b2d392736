"""JSON-RPC 2.0 and 1.0, single or batched."""

import json
import re
from typing import Any

from retrylab.protocols.http import HttpProtocol
from retrylab.protocols.messages import (
    INJECTED_MESSAGE,
    AnswerResult,
    HttpAnswer,
    HttpRequest,
    Operation,
    batch_name,
    objects_in,
    one_line,
)
from retrylab.protocols.verbs import procedure_writes

_METHOD = re.compile(r"[\w$./:-]{1,100}")
# The errors that come before any work, each with the HTTP status that means the same.
_REFUSALS = {"-32700": 400, "-32600": 400, "-32601": 404, "-32602": 400, "-32005": 429}


class JsonRpcProtocol(HttpProtocol):
    name = "jsonRpc"

    def operation(self, request: HttpRequest) -> Operation | None:
        calls = objects_in(request.json) if request.method == "POST" else []
        if not (calls and all(map(_is_call, calls))):
            return None
        methods = {call["method"] for call in calls}
        return Operation(batch_name(methods), self.name, any(map(procedure_writes, methods)))

    def result(self, answer: HttpAnswer) -> AnswerResult:
        replies = objects_in(answer.json) if b'"error"' in answer.body else []
        errors = [reply["error"] for reply in replies if reply.get("error")]
        if not errors:
            return super().result(answer)
        errors = [each if isinstance(each, dict) else {"message": each} for each in errors]
        codes = [str(error.get("code", "")) for error in errors]
        told = one_line(f"JSON-RPC error {codes[0]}") + ": " * ("message" in errors[0])
        told += one_line(errors[0].get("message", ""))
        if len(errors) < len(replies):
            return AnswerResult(answer.status, note=f"Part of the batch failed with {told}")
        if all(code in _REFUSALS for code in codes):
            return AnswerResult(_REFUSALS[codes[0]], True, True, told)
        return AnswerResult(answer.status, True, False, told)

    def request_content(self, request: HttpRequest) -> object:
        calls = [[call.get("method"), call.get("params")] for call in objects_in(request.json)]
        return calls or request.body

    def answer_content(self, answer: HttpAnswer) -> object:
        results = [{"result": reply.get("result")} for reply in objects_in(answer.json)]
        return results[0] if len(results) == 1 else results or answer.body

    def replayed(self, request: HttpRequest, answer: HttpAnswer) -> bytes | None:
        pairs = zip(objects_in(answer.json), objects_in(request.json), strict=False)
        replies = [{**reply, "id": call.get("id")} for reply, call in pairs]
        if not replies:
            return None
        return json.dumps(replies if isinstance(answer.json, list) else replies[0]).encode()

    def failure(self, request: HttpRequest, grpc_code: str) -> HttpAnswer:
        error = {"code": -32603, "message": INJECTED_MESSAGE}
        calls = objects_in(request.json)
        replies = [{"jsonrpc": "2.0", "id": call.get("id"), "error": error} for call in calls]
        return HttpAnswer.with_json(200, replies if isinstance(request.json, list) else replies[0])


def _is_call(call: dict[str, Any]) -> bool:
    method = call.get("method")
    is_version_1 = call.keys() == {"method", "params", "id"} and isinstance(call["params"], list)
    marked = is_version_1 or call.get("jsonrpc") in ("2.0", "1.0")
    return marked and isinstance(method, str) and bool(_METHOD.fullmatch(method))
