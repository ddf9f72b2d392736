"""SOAP 1.1 and 1.2. No XML parser is used, so a document's entities are never expanded."""

import re

from retrylab.protocols.http import HttpProtocol
from retrylab.protocols.messages import (
    INJECTED_MESSAGE,
    AnswerResult,
    HttpAnswer,
    HttpMessage,
    HttpRequest,
    Operation,
    one_line,
)
from retrylab.protocols.verbs import procedure_writes

_PREFIX = rb"(?:[\w.-]{1,40}+:)?"
_ENVELOPE = re.compile(rb"<%sEnvelope\s" % _PREFIX)
_BODY = re.compile(rb"<%sBody\b[^<>]*+>\s*+(?=<%s([\w.-]{1,100}+))" % (_PREFIX, _PREFIX))
_REASON = re.compile(rb"<%s(?:faultstring|Text)\b[^<>]*+>([^<]*+)" % _PREFIX)
_LEAF = re.compile(rb"<%s([\w.-]{1,100}+)[^<>]*+>([^<]*+)</" % _PREFIX)
_ACTION_PARAMETER = re.compile(r'action="?([^";]*)', re.IGNORECASE)
_ACTION_NAME = re.compile(r"[A-Za-z_][\w.-]{0,99}")
_FAULT_1_1 = (
    '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><s:Fault>'
    "<faultcode>s:Server</faultcode><faultstring>{}</faultstring></s:Fault></s:Body></s:Envelope>"
)
_FAULT_1_2 = (
    '<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"><s:Body><s:Fault>'
    '<s:Code><s:Value>s:Receiver</s:Value></s:Code><s:Reason><s:Text xml:lang="en">{}</s:Text>'
    "</s:Reason></s:Fault></s:Body></s:Envelope>"
)


class SoapProtocol(HttpProtocol):
    name = "soap"

    def operation(self, request: HttpRequest) -> Operation | None:
        if request.method != "POST" or "xml" not in request.content_type:
            return None
        if not (_ENVELOPE.search(request.body, 0, 1000) and (body := _BODY.search(request.body))):
            return None
        parameter = _ACTION_PARAMETER.search(request.headers["content-type"])
        action = request.headers.get("soapaction") or (parameter[1] if parameter else "")
        name = re.split(r"[/#:]", action.strip('"'))[-1]
        name = name if _ACTION_NAME.fullmatch(name) else body[1].decode()
        return Operation(name, self.name, procedure_writes(name))

    def result(self, answer: HttpAnswer) -> AnswerResult:
        body = _BODY.search(answer.body)
        if not (body and body[1] == b"Fault"):
            return super().result(answer)
        reason = _REASON.search(answer.body, body.end())
        said = f": {one_line(reason[1].decode(errors='replace'))}" if reason else ""
        return AnswerResult(answer.status, True, False, f"SOAP fault{said}")

    def request_content(self, request: HttpRequest) -> object:
        return _without_header(request)

    def answer_content(self, answer: HttpAnswer) -> object:
        leaves = _LEAF.findall(content := _without_header(answer))
        return [{name.decode(): text.decode(errors="replace")} for name, text in leaves] or content

    def failure(self, request: HttpRequest, grpc_code: str) -> HttpAnswer:
        kind = request.content_type.partition(";")[0]
        fault = _FAULT_1_2 if "soap+xml" in kind else _FAULT_1_1
        return HttpAnswer({"content-type": kind}, fault.format(INJECTED_MESSAGE).encode(), 200)


def _without_header(message: HttpMessage) -> bytes:
    """The envelope's header holds message IDs, timestamps and signatures."""
    body = _BODY.search(message.body)
    return message.body[body.end() :] if body else message.body
