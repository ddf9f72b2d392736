"""JavaScript's operators and members, applied to symbols."""

import re

from retrylab.importers.postman.scripts.assertions import RESPONSE
from retrylab.importers.postman.scripts.symbols import (
    STATUS,
    UNKNOWN,
    AllOf,
    Assertion,
    BodyMatch,
    Builtin,
    Check,
    Constant,
    HeaderOf,
    JsonAt,
    LengthOf,
    ObjectLiteral,
    Prefixed,
    Symbol,
    TemplateText,
    equality,
    negated,
    status_between,
    template_in,
)

NOW_MS = TemplateText("{{$timestampMs}}")
_LONGEST_TEXT = 100_000
_LAST_NAME = re.compile(r"(.*)(?:\.(\w+)|\[(\"\w+\"(?:,\"\w+\")+)\])")


def member_of(owner: Symbol, key: Symbol) -> Symbol:
    match owner, key:
        case JsonAt(), Constant("length"):
            return LengthOf(owner)
        case JsonAt(), Constant(str() | int()):
            return owner.child(key.value)
        case JsonAt(), LengthOf(array, minus) if array == owner and minus > 0:
            return owner.child(-minus)
        case Builtin(name), Constant(str(word)):
            if owner == RESPONSE and word == "to":
                return Assertion(RESPONSE)
            return STATUS if (name, word) == ("responseCode", "code") else Builtin(f"{name}.{word}")
        case Assertion(subject, words), Constant(str(word)):
            return Assertion(subject, (*words, word))
        case BodyMatch(pattern, False), Constant(1):
            return BodyMatch(pattern, is_first_group=True)
        case ObjectLiteral(members), Constant(str(word)):
            return members.get(word, UNKNOWN)
        case Constant(dict(members)), Constant(str(word)) if word in members:
            return Constant(members[word])
    return UNKNOWN


def binary(operator: str, left: Symbol, right: Symbol) -> Symbol:
    match operator, left, right:
        case "==" | "===", _, _:
            return equality(left, right)
        case "!=" | "!==", _, _:
            return negated(equality(left, right))
        case "||" | "??", _, _:
            return either(left, right)
        case "&&", _, _:
            return _both(left, right)
        case "+", _, _:
            return added(left, right)
        case "in", Constant(str(name)), JsonAt() as owner:
            return Check("exists", owner.child(name).path)
        case "-", LengthOf(array, 0), Constant(int(minus)):
            return LengthOf(array, minus)
        case "*", Builtin("random"), Constant(int(limit)) if limit >= 1000:
            return Builtin("large random")
        case "/", _, Constant(1000) if left == NOW_MS:
            return Builtin("seconds")
    return _compared(operator, left, right)


def either(left: Symbol, right: Symbol) -> Symbol:
    match left, right:
        case Check("status", _, first), Check("status", _, second):
            return Check("status", value=tuple(dict.fromkeys(first + second)))
        case JsonAt(first), JsonAt(second):
            return _either_member(first, second)
        case JsonAt() | HeaderOf() | BodyMatch(), Constant() | ObjectLiteral():
            return left  # a default, as in `json.user || {}`
        case Constant(value), _:
            return left if value else right
    return UNKNOWN


def _either_member(first: str, second: str) -> Symbol:
    """`json.token || json.access_token`: a capture takes the first match of several names."""
    one, other = _LAST_NAME.fullmatch(first), _LAST_NAME.fullmatch(second)
    if one and other and one[1] == other[1]:
        names = (match[3] or f'"{match[2]}"' for match in (one, other))
        return JsonAt(f"{one[1]}[{','.join(names)}]")
    if one and other and one[2] and one[2] == other[2] and "$" in (one[1], other[1]):
        return JsonAt(f"$..{one[2]}")  # with or without a wrapper, such as `data`
    return JsonAt(first)


def _both(left: Symbol, right: Symbol) -> Symbol:
    match left, right:
        case JsonAt(outer), JsonAt(inner) if inner.startswith(outer):
            return right  # a guard, as in `json.user && json.user.id`
        case Check("status", _, first), Check("status", _, second):
            return Check("status", value=tuple(each for each in first if each in second))
    return AllOf((left, right))


def added(left: Symbol, right: Symbol, *, as_text: bool = False) -> Symbol:
    first, second = template_in(left), template_in(right)
    has_text = any(isinstance(getattr(each, "value", None), str) for each in (left, right))
    is_joined = as_text or has_text or (isinstance(left, TemplateText) and left != NOW_MS)
    if first is None or not is_joined:
        return UNKNOWN
    if second is None:
        is_from_answer = isinstance(right, JsonAt | HeaderOf | BodyMatch)
        return UNKNOWN if not is_from_answer else Prefixed(first, right) if first else right
    if len(first) + len(second) > _LONGEST_TEXT:
        return UNKNOWN
    is_constant = isinstance(left, Constant) and isinstance(right, Constant)
    return Constant(first + second) if is_constant else TemplateText(first + second)


def _compared(operator: str, left: Symbol, right: Symbol) -> Symbol:
    match operator, left, right:
        case (">", LengthOf(array, 0), Constant(0)) | (">=", LengthOf(array, 0), Constant(1)):
            return Check("exists", array.child(0).path)
        case ">" | ">=", Builtin(STATUS.name), Constant(int(low)):
            return status_between(low + (operator == ">"), 999)
        case "<" | "<=", Builtin(STATUS.name), Constant(int(high)):
            return status_between(200, high - (operator == "<"))
    return UNKNOWN
