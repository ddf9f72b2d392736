"""What a chain of Chai's words, such as `to.have.property("id")`, checks."""

import re
from http import HTTPStatus

from retrylab.importers.postman.scripts.symbols import (
    BODY,
    STATUS,
    TRUE,
    UNDEFINED,
    UNKNOWN,
    AllOf,
    Assertion,
    Builtin,
    Check,
    Constant,
    HeaderOf,
    JsonAt,
    Symbol,
    equality,
    negated,
    status_between,
    template_in,
)

RESPONSE = Builtin("pm.response")
_EQUALS = ("eql", "eqls", "equal", "equals", "eq")
_INCLUDES = ("include", "includes", "contain", "contains", "string")
_CONSTANTS = {"true": TRUE, "false": Constant(False), "null": Constant(None)}
_STATUS_WORDS = {
    "ok": (200, 200),
    "accepted": (202, 202),
    "withoutContent": (204, 204),
    "badRequest": (400, 400),
    "unauthorized": (401, 401),
    "unauthorised": (401, 401),
    "forbidden": (403, 403),
    "notFound": (404, 404),
    "notAcceptable": (406, 406),
    "rateLimited": (429, 429),
    "success": (200, 299),
    "redirection": (300, 399),
    "clientError": (400, 499),
    "serverError": (500, 599),
    "error": (400, 599),
}


def check_of(assertion: Assertion, arguments: list[Symbol] | None) -> Symbol:
    """`arguments` is None for a chain that ends in a property, such as `to.be.true`."""
    subject, word = assertion.subject, assertion.words[-1] if assertion.words else ""
    if subject == RESPONSE:
        check = _of_response(word, arguments or [])
    elif arguments is None:
        check = _of_property(subject, word)
    else:
        check = _of_call(assertion, arguments) if arguments else UNKNOWN
    return negated(check) if "not" in assertion.words else check


def at_path(root: JsonAt, path: str) -> JsonAt:
    """For a path such as `items[0].id`."""
    for key in re.findall(r"[^.\[\]]+", path):
        root = root.child(int(key) if re.fullmatch(r"[0-9]{1,9}", key) else key)
    return root


def _of_response(word: str, arguments: list[Symbol]) -> Symbol:
    match word, arguments:
        case "status", [Constant(str(phrase))]:
            statuses = tuple(int(each) for each in HTTPStatus if each.phrase == phrase)
            return Check("status", value=statuses) if statuses else UNKNOWN
        case "status" | "statusCode", [status]:
            return equality(STATUS, status)
        case "header", [Constant(str(name)), *value]:
            return equality(HeaderOf(name), value[0]) if value else Check("header", name)
        case "jsonBody", [Constant(str(path)), *value]:
            return _has(at_path(JsonAt(), path), value)
        case "jsonBody", [whole]:
            return equality(JsonAt(), whole)
        case "json" | "jsonBody", []:
            return Check("exists", "$")
        case "body", [expected] if text := template_in(expected):
            return Check("contains", text)
    return status_between(*_STATUS_WORDS[word]) if word in _STATUS_WORDS else UNKNOWN


def _of_property(subject: Symbol, word: str) -> Symbol:
    match subject, word:
        case JsonAt(), "undefined":
            return equality(subject, UNDEFINED)
        case JsonAt(), _ if word in _CONSTANTS:
            return equality(subject, _CONSTANTS[word])
        case JsonAt(path), "exist":
            return Check("exists", path)
        case HeaderOf(name), "exist" | "ok":
            return Check("header", name)
        case Check() | AllOf() | Constant(True), "true" | "ok":
            return subject
    return UNKNOWN


def _of_call(assertion: Assertion, arguments: list[Symbol]) -> Symbol:
    subject, word, first = assertion.subject, assertion.words[-1], arguments[0]
    if word in _EQUALS:
        is_check = isinstance(subject, Check | AllOf) and first == TRUE
        return subject if is_check else equality(subject, first)
    if subject == STATUS:
        return _of_status(word, arguments)
    if subject == BODY and word in _INCLUDES and (text := template_in(first)):
        return Check("contains", text)
    if isinstance(subject, JsonAt):
        return _of_json(subject, assertion.words, arguments)
    if isinstance(first, Constant) and not isinstance(subject, Constant):
        return UNKNOWN
    # The list comes first in `expect([200, 201]).to.include(pm.response.code)`.
    return _of_status("oneOf", [subject]) if first == STATUS and word in _INCLUDES else UNKNOWN


def _of_status(word: str, arguments: list[Symbol]) -> Symbol:
    match word, arguments:
        case "oneOf", [Constant(list(statuses)), *_] if statuses:
            if all(type(status) is int and 100 <= status <= 999 for status in statuses):
                return Check("status", value=tuple(statuses))
        case "within", [Constant(int(low)), Constant(int(high)), *_]:
            return status_between(low, high)
        case "below" | "lessThan", [Constant(int(limit)), *_]:
            return status_between(200, limit - 1)
    return UNKNOWN


def _of_json(subject: JsonAt, words: tuple[str, ...], arguments: list[Symbol]) -> Symbol:
    match words[-1], arguments:
        case "property" | "ownProperty" | "haveOwnProperty", [Constant(str(name)), *value]:
            return _has(property_of(subject, words, name), value)
        case "keys" | "key", _ if "any" not in words:
            values = [getattr(argument, "value", None) for argument in arguments]
            names = values[0] if isinstance(values[0], list) else values
            if all(isinstance(name, str) for name in names):
                return AllOf(tuple(_has(subject.child(name), []) for name in names))
        case word, [Constant(dict(members)), *_] if word in _INCLUDES and "deep" not in words:
            each = (_has(subject.child(key), [Constant(value)]) for key, value in members.items())
            return AllOf(tuple(each))
    return UNKNOWN


def property_of(subject: JsonAt, words: tuple[str, ...], name: str) -> JsonAt:
    return at_path(subject, name) if "nested" in words else subject.child(name)


def _has(member: JsonAt, value: list[Symbol]) -> Symbol:
    return equality(member, value[0]) if value else Check("exists", member.path)
