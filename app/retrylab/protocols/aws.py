"""AWS's JSON APIs, which name the operation in a header, and its older ones, which use a form."""

import re

from retrylab.protocols.http import HttpProtocol
from retrylab.protocols.messages import AnswerResult, HttpAnswer, HttpRequest, Operation, one_line
from retrylab.protocols.verbs import procedure_writes

_ACTION = re.compile(r"[A-Za-z]\w{0,99}")


class AwsProtocol(HttpProtocol):
    name = "aws"

    def operation(self, request: HttpRequest) -> Operation | None:
        if request.method != "POST":
            return None
        name = request.headers.get("x-amz-target", "").rpartition(".")[2]
        if not name and "x-amz-date" in request.headers:
            name = dict(request.form).get("Action", "")
        return (
            Operation(name, self.name, procedure_writes(name)) if _ACTION.fullmatch(name) else None
        )

    def result(self, answer: HttpAnswer) -> AnswerResult:
        data = answer.json if b'"__type"' in answer.body else None
        kind = str(data.get("__type")).rpartition("#")[2] if isinstance(data, dict) else ""
        if kind.endswith(("Exception", "Error", "Fault")):
            return AnswerResult(answer.status, True, False, one_line(kind))
        return super().result(answer)
