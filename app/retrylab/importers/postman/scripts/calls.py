"""The functions and methods whose result can be told without running them."""

import re

from retrylab.importers.postman.scripts.effects import ScriptEffects
from retrylab.importers.postman.scripts.operators import NOW_MS
from retrylab.importers.postman.scripts.symbols import (
    BODY,
    STATUS,
    UNKNOWN,
    Assertion,
    BodyMatch,
    Builtin,
    Check,
    Constant,
    HeaderOf,
    JsonAt,
    Regex,
    Symbol,
    TemplateText,
    template_in,
)

_SCOPE = r"pm\.(?:environment|globals|collectionVariables|variables)\."
SETTER = re.compile(rf"{_SCOPE}set|postman\.set(?:Environment|Global)Variable")
_GETTER = re.compile(rf"{_SCOPE}get|postman\.get(?:Environment|Global)Variable")
_WITHOUT_ARGUMENTS = {
    "pm.response.json": JsonAt(),
    "pm.response.text": BODY,
    "Date.now": NOW_MS,
    "Math.random": Builtin("random"),
    "now.getTime": NOW_MS,
    "now.valueOf": NOW_MS,
    "now.toISOString": TemplateText("{{$isoTimestamp}}"),
    "now.toJSON": TemplateText("{{$isoTimestamp}}"),
    "uuid.v4": TemplateText("{{$newUuid}}"),
    "crypto.randomUUID": TemplateText("{{$newUuid}}"),
}
_ROUNDED = {
    "seconds": TemplateText("{{$timestamp}}"),
    "large random": TemplateText("{{$randomInt}}"),
}
_SAME_VALUE = ("String", "Number", "parseInt", "JSON.stringify")


def builtin_result(name: str, arguments: list[Symbol], effects: ScriptEffects) -> Symbol:
    match name, arguments:
        case "JSON.parse", [text] if text == BODY:
            return JsonAt()
        case "pm.expect" | "expect" | "chai.expect", [subject, *_]:
            return Assertion(subject)
        case "pm.response.headers.get" | "postman.getResponseHeader", [Constant(str(header))]:
            return HeaderOf(header)
        case "pm.response.headers.has", [Constant(str(header))]:
            return Check("header", header)
        case "require", [Constant("uuid" | "chai" as module)]:
            return Builtin(module)
        case "Math.floor" | "Math.round" | "Math.ceil" | "Math.trunc", [Builtin(number)]:
            return _ROUNDED.get(number, UNKNOWN)
        case _, [Constant(str(variable))] if _GETTER.fullmatch(name):
            return effects.variable(variable)
        case _, [Constant(str(text))] if re.fullmatch(f"{_SCOPE}replaceIn", name):
            return effects.template(text)
        case _, [JsonAt() | HeaderOf() | TemplateText() as value, *_] if name in _SAME_VALUE:
            return value
    return _WITHOUT_ARGUMENTS.get(name, UNKNOWN) if not arguments else UNKNOWN


def method_result(owner: Symbol, name: str, arguments: list[Symbol]) -> Symbol:
    match owner, name, arguments:
        case JsonAt() as json, "hasOwnProperty", [Constant(str(key))]:
            return Check("exists", json.child(key).path)
        case JsonAt() as json, "at", [Constant(int(index))]:
            return json.child(index)
        case JsonAt() | HeaderOf() | TemplateText(), "toString", []:
            return owner
        case Builtin(BODY.name), "has" | "includes", [part] if text := template_in(part):
            return Check("contains", text)
        case Builtin(BODY.name), "match", [Regex(pattern)]:
            return BodyMatch(pattern)
        case Regex(pattern), "exec", [Builtin(BODY.name)]:
            return BodyMatch(pattern)
        case Constant(list(statuses)), "includes", [Builtin(STATUS.name)]:
            if all(type(status) is int and 100 <= status <= 999 for status in statuses):
                return Check("status", value=tuple(statuses))
    return UNKNOWN
