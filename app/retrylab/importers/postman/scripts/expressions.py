"""From a script's expressions to symbols."""

import json
from abc import ABC, abstractmethod
from collections import ChainMap

from tree_sitter import Node

from retrylab.importers.postman.scripts.calls import builtin_result, method_result
from retrylab.importers.postman.scripts.effects import ScriptEffects
from retrylab.importers.postman.scripts.operators import added, binary, either, member_of
from retrylab.importers.postman.scripts.symbols import (
    UNKNOWN,
    Builtin,
    Check,
    Constant,
    JsonAt,
    ObjectLiteral,
    ScriptFunction,
    Symbol,
    TemplateText,
    negated,
)
from retrylab.importers.postman.scripts.syntax import (
    children_of,
    literal_of,
    source_of,
    unescaped,
)

MAX_VISITS = 20_000
_LARGEST_LITERAL = 10_000
_VARIABLE_OBJECTS = (Builtin("environment"), Builtin("globals"))


class ScriptTooLongError(Exception):
    """The script, with the functions that it calls, has more than MAX_VISITS parts."""


class ExpressionReader(ABC):
    def __init__(self, effects: ScriptEffects) -> None:
        self._effects = effects
        self._scope: ChainMap[str, Symbol] = ChainMap()
        self._tests: dict[object, Symbol] = {}
        self._visits = 0

    @abstractmethod
    def _effect_of_call(self, node: Node, callee: Symbol, arguments: list[Symbol]) -> Symbol | None:
        """None if the call does nothing that a test file can express."""

    @abstractmethod
    def _assign(self, node: Node) -> Symbol: ...

    @abstractmethod
    def _apply(self, function: ScriptFunction, arguments: list[Symbol]) -> Symbol: ...

    def _visit(self) -> None:
        self._visits += 1
        if self._visits > MAX_VISITS:
            raise ScriptTooLongError

    def _field(self, node: Node, name: str) -> Symbol:
        return self._symbol(node.child_by_field_name(name))

    def _symbol(self, node: Node | None) -> Symbol:
        if node is None:
            return UNKNOWN
        self._visit()
        reader = getattr(self, f"_read_{node.type}", literal_of)
        symbol: Symbol = reader(node)
        return symbol

    def _read_identifier(self, node: Node) -> Symbol:
        name = source_of(node)
        return self._scope.get(name) or Builtin(name)

    _read_shorthand_property_identifier = _read_identifier

    def _read_parenthesized_expression(self, node: Node) -> Symbol:
        return [UNKNOWN, *map(self._symbol, children_of(node))][-1]

    _read_await_expression = _read_sequence_expression = _read_parenthesized_expression
    _read_template_substitution = _read_parenthesized_expression

    def _read_arrow_function(self, node: Node) -> Symbol:
        return ScriptFunction(node)

    _read_function_expression = _read_arrow_function

    def _read_assignment_expression(self, node: Node) -> Symbol:
        return self._assign(node)

    _read_augmented_assignment_expression = _read_update_expression = _read_assignment_expression

    def _read_member_expression(self, node: Node) -> Symbol:
        return self._member(self._field(node, "object"), self._key(node))

    _read_subscript_expression = _read_member_expression

    def _key(self, node: Node) -> Symbol:
        name = node.child_by_field_name("property")
        return Constant(source_of(name)) if name else self._field(node, "index")

    def _member(self, owner: Symbol, key: Symbol) -> Symbol:
        if isinstance(key, Constant) and isinstance(key.value, str):
            if owner in _VARIABLE_OBJECTS:
                return self._effects.variable(key.value)
            if owner == Builtin("tests"):
                return self._tests.get(key.value, UNKNOWN)
        return member_of(owner, key)

    def _read_template_string(self, node: Node) -> Symbol:
        text: Symbol = Constant("")
        for child in node.named_children:
            is_text = child.type != "template_substitution"
            piece = Constant(unescaped(source_of(child))) if is_text else self._symbol(child)
            text = added(text, piece, as_text=True)
        return text

    def _read_array(self, node: Node) -> Symbol:
        items = list(map(self._symbol, children_of(node)))
        values = [item.value for item in items if isinstance(item, Constant)]
        return _bounded(values) if len(values) == len(items) else UNKNOWN

    def _read_object(self, node: Node) -> Symbol:
        members = {}
        for child in children_of(node):
            if child.type not in ("pair", "shorthand_property_identifier"):
                return UNKNOWN
            value = child.child_by_field_name("value") or child
            members[key_of(child.child_by_field_name("key") or child)] = self._symbol(value)
        values = {key: each.value for key, each in members.items() if isinstance(each, Constant)}
        return _bounded(values) if len(values) == len(members) else ObjectLiteral(members)

    def _read_new_expression(self, node: Node) -> Symbol:
        is_now = source_of(node).replace(" ", "") in ("newDate", "newDate()")
        return Builtin("now") if is_now else UNKNOWN

    def _read_unary_expression(self, node: Node) -> Symbol:
        match source_of(node.child_by_field_name("operator")), self._field(node, "argument"):
            case "!", value:
                return negated(value)
            case "-", Constant(int(number) | float(number)):
                return Constant(-number)
        return UNKNOWN

    def _read_binary_expression(self, node: Node) -> Symbol:
        operator = source_of(node.child_by_field_name("operator"))
        left, right = self._field(node, "left"), self._field(node, "right")
        if isinstance(left, TemplateText) and isinstance(right, Constant) and operator != "+":
            known = self._effects.known(left)
            left = left if known is None or (operator in ("||", "??") and known.value) else known
            if left is not known and operator in ("||", "??"):
                return left
        return binary(operator, left, right)

    def _read_ternary_expression(self, node: Node) -> Symbol:
        truth = self._effects.truth_of(self._field(node, "condition"))
        if truth is not None:
            return self._field(node, "consequence" if truth else "alternative")
        chosen = self._field(node, "consequence")
        is_from_json = isinstance(chosen, JsonAt)
        return either(chosen, self._field(node, "alternative")) if is_from_json else UNKNOWN

    def _read_call_expression(self, node: Node) -> Symbol:
        function = node.child_by_field_name("function")
        owner = name = UNKNOWN
        if function and function.type == "member_expression":
            owner, name = self._field(function, "object"), self._key(function)
            callee = self._member(owner, name)
        else:
            callee = self._symbol(function)
        arguments = list(map(self._symbol, children_of(node.child_by_field_name("arguments"))))
        match owner, name, arguments:
            case JsonAt() as array, Constant("find"), [ScriptFunction() as predicate]:
                return self._found(array, predicate)
            case _, Constant(method), _:
                if (result := method_result(owner, method, arguments)) is not UNKNOWN:
                    return result
        if isinstance(callee, Builtin):
            result = builtin_result(callee.name, arguments, self._effects)
            if result is not UNKNOWN:
                return result
        return self._effect_of_call(node, callee, arguments) or UNKNOWN

    def _found(self, array: JsonAt, predicate: ScriptFunction) -> Symbol:
        """`items.find(item => item.name === "tea")` is a JSONPath filter."""
        match self._apply(predicate, [JsonAt("@")]):
            case Check("json", path, value) if path.startswith("@") and "{{" not in str(value):
                return JsonAt(f"{array.path}[?{path} == {json.dumps(value, ensure_ascii=False)}]")
        return UNKNOWN


def key_of(node: Node) -> str:
    return unescaped(source_of(node)[1:-1]) if node.type == "string" else source_of(node)


def _bounded(value: object) -> Symbol:
    """Aliases could double a literal's size with each line."""
    return Constant(value) if len(repr(value)) < _LARGEST_LITERAL else UNKNOWN
