"""Walking a script's statements, and noting each one that a test file cannot express."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tree_sitter import Node

from retrylab.formats.errors import quoted
from retrylab.importers.postman.scripts.assertions import check_of, property_of
from retrylab.importers.postman.scripts.calls import SETTER
from retrylab.importers.postman.scripts.effects import ScriptEffects
from retrylab.importers.postman.scripts.expressions import (
    ExpressionReader,
    ScriptTooLongError,
    key_of,
)
from retrylab.importers.postman.scripts.operators import member_of
from retrylab.importers.postman.scripts.symbols import (
    UNDEFINED,
    UNKNOWN,
    AllOf,
    Assertion,
    Builtin,
    Check,
    Constant,
    HeaderOf,
    JsonAt,
    LengthOf,
    Negation,
    ScriptFunction,
    Symbol,
    negated,
)
from retrylab.importers.postman.scripts.syntax import children_of, parse, source_of

LONGEST_SCRIPT = 100_000
_DEEPEST_CALL = 8
_MOST_CHECKS_NAMED = 4
_HEADER_ADDERS = ("pm.request.headers.add", "pm.request.headers.upsert", "pm.request.addHeader")
_HARMLESS = ("console.", "pm.test.skip")
_DOTTED_NAME = re.compile(r"[\w$.]{1,60}")


class ScriptReader:
    """A collection's own scripts are read again for each request, but parsed only once."""

    def __init__(self) -> None:
        self._trees: dict[str, Node] = {}

    def read(self, source: str, effects: ScriptEffects) -> list[str]:
        """Returns what was left out. A note never quotes code, which may hold a credential."""
        if len(source) > LONGEST_SCRIPT:
            return [f"everything is left out: it is over {LONGEST_SCRIPT:,} characters long."]
        if source not in self._trees:
            self._trees[source] = parse(source)
        if self._trees[source].has_error:
            return ["everything is left out: it is not valid JavaScript."]
        walk = _Walk(effects)
        try:
            walk.block(self._trees[source])
        except (ScriptTooLongError, RecursionError):
            walk.notes.append("the rest is left out: it is too long or too deeply nested.")
        return [*dict.fromkeys(walk.notes), *_about_checks(walk.left_out_checks)]


def _about_checks(checks: dict[int, str]) -> list[str]:
    """`checks` has the name of each one's test, by its line."""
    if len(checks) > _MOST_CHECKS_NAMED:
        return [f"the checks on lines {', '.join(map(str, sorted(checks)))} are left out."]
    return [
        f"line {line}: a check{f' of {quoted(name)}' if name else ''} is left out."
        for line, name in checks.items()
    ]


class _Walk(ExpressionReader):
    def __init__(self, effects: ScriptEffects) -> None:
        super().__init__(effects)
        self.notes: list[str] = []
        self.left_out_checks: dict[int, str] = {}
        self._guards: list[Symbol] = []
        """The conditions around the current statement that may or may not hold."""
        self._test_name = ""
        self._returned: list[Symbol] = []
        self._handled = 0

    def block(self, node: Node | None) -> bool:
        """Returns whether it surely ends in a `return`."""
        statements = children_of(node)
        for statement in statements:
            if statement.type == "function_declaration":
                name = source_of(statement.child_by_field_name("name"))
                self._scope[name] = ScriptFunction(statement)
        return any(map(self._statement, statements))

    def _statement(self, node: Node | None) -> bool:
        self._visit()
        match node and node.type:
            case _ if node is None:
                pass
            case "statement_block" | "else_clause":
                return self.block(node)
            case "variable_declaration" | "lexical_declaration":
                for each in children_of(node):
                    self._bind(each.child_by_field_name("name"), self._field(each, "value"))
            case "expression_statement":
                self._expression_statement(node.named_children[0])
            case "if_statement":
                return self._if(node)
            case "try_statement":
                return self.block(node.child_by_field_name("body"))
            case "return_statement" | "throw_statement":
                self._returned.append(self._read_parenthesized_expression(node))
                return True
            case kind if kind not in ("empty_statement", "function_declaration"):
                self._leave_out(node, "a switch" if kind == "switch_statement" else "a loop")
        return False

    def _expression_statement(self, node: Node) -> None:
        handled = self._handled
        symbol = self._symbol(node)
        if isinstance(symbol, Assertion) and symbol.words:
            self._expect(node, check_of(symbol, None))
        elif self._handled == handled and node.type != "string":
            callee = source_of(node.child_by_field_name("function"))
            self._leave_out(node, callee if _DOTTED_NAME.fullmatch(callee) else "a statement")

    def _if(self, node: Node) -> bool:
        condition = self._field(node, "condition")
        branches = [node.child_by_field_name(name) for name in ("consequence", "alternative")]
        if (truth := self._effects.truth_of(condition)) is not None:
            return self._statement(branches[0] if truth else branches[1])
        guards = (condition, negated(condition))
        returns = []
        for guard, branch in zip(guards, branches, strict=True):
            with self._guarded_by(guard):
                returns.append(self._statement(branch))
        if any(returns):  # what follows runs only after the other branch
            self._guards.append(guards[returns[0]])
        return all(returns)

    @contextmanager
    def _guarded_by(self, *guards: Symbol) -> Iterator[None]:
        count = len(self._guards)
        self._guards += guards
        yield
        del self._guards[count:]

    def _bind(self, pattern: Node | None, value: Symbol) -> None:
        match pattern and pattern.type:
            case _ if pattern is None:
                pass
            case "object_pattern":
                for child in children_of(pattern):
                    key = child.child_by_field_name("key") or child.child_by_field_name("left")
                    member = self._member(value, Constant(key_of(key or child)))
                    self._bind(child.child_by_field_name("value") or child, member)
            case "array_pattern":
                for child in children_of(pattern):
                    before = pattern.children[: pattern.children.index(child)]
                    index = sum(each.type == "," for each in before)
                    self._bind(child, member_of(value, Constant(index)))
            case "object_assignment_pattern" | "assignment_pattern":
                self._bind(pattern.child_by_field_name("left"), value)
            case _:
                self._scope[source_of(pattern)] = self._effects.held_in(source_of(pattern), value)

    def _assign(self, node: Node) -> Symbol:
        target = node.child_by_field_name("left") or node.child_by_field_name("argument")
        value = self._field(node, "right") if node.type == "assignment_expression" else UNKNOWN
        if target and target.type == "identifier":
            self._handled += 1
            name = source_of(target)
            scope = next((each for each in self._scope.maps if name in each), self._scope.maps[-1])
            if not self._guards or isinstance(value, JsonAt | HeaderOf):
                scope[name] = value
            elif not isinstance(scope.get(name), JsonAt | HeaderOf):
                scope[name] = UNKNOWN
        elif target and self._field(target, "object") == Builtin("tests"):
            name = str(getattr(self._key(target), "value", ""))
            self._tests[name] = value
            self._expect(node, value, name)
        return value

    def _apply(self, function: ScriptFunction, arguments: list[Symbol]) -> Symbol:
        if len(self._scope.maps) > _DEEPEST_CALL:
            raise ScriptTooLongError
        node, outer_returns = function.node, self._returned
        self._scope, self._returned = self._scope.new_child(), []
        lone = node.child_by_field_name("parameter")
        parameters = [lone] if lone else children_of(node.child_by_field_name("parameters"))
        for index, parameter in enumerate(parameters):
            self._bind(parameter, arguments[index] if index < len(arguments) else UNDEFINED)
        body = node.child_by_field_name("body")
        with self._guarded_by():
            if body and body.type == "statement_block":
                self.block(body)
            elif body and isinstance(result := self._symbol(body), Assertion) and result.words:
                self._expect(body, check_of(result, None))
            elif body:
                self._returned.append(result)
        returned = self._returned[0] if len(self._returned) == 1 else UNKNOWN
        self._scope, self._returned = self._scope.parents, outer_returns
        return returned

    def _effect_of_call(self, node: Node, callee: Symbol, arguments: list[Symbol]) -> Symbol | None:
        match callee, arguments:
            case ScriptFunction() as function, _:
                self._handled += 1
                return self._apply(function, arguments)
            case Assertion() as assertion, _:
                return self._assert(node, assertion, arguments)
            case Builtin("pm.test"), [name, ScriptFunction() as function]:
                self._handled += 1
                outer, self._test_name = self._test_name, str(getattr(name, "value", ""))
                self._apply(function, [])
                self._test_name = outer
            case Builtin(name), [Constant(str(variable)), value] if SETTER.fullmatch(name):
                self._set_variable(node, variable, value)
            case Builtin(name), [header] if name in _HEADER_ADDERS and not self._guards:
                self._handled += self._effects.add_header(*_name_and_value(header))
            case Builtin("pm.execution.skipRequest"), [] if not self._guards:
                self._handled += self._effects.skip_request()
            case Builtin(name), _ if name.startswith(_HARMLESS):
                self._handled += 1
            case Builtin("pm.sendRequest"), _:
                self._leave_out(node, "pm.sendRequest")
        return None

    def _assert(self, node: Node, assertion: Assertion, arguments: list[Symbol]) -> Symbol:
        """Returns the assertion as the rest of its chain sees it."""
        self._expect(node, check_of(assertion, arguments))
        subject, words = assertion.subject, assertion.words
        if "not" in words:
            return Assertion(UNKNOWN)
        if words[-1:] == ("property",):
            name = getattr(next(iter(arguments), None), "value", None)
            is_known = isinstance(subject, JsonAt) and isinstance(name, str)
            subject = property_of(subject, words, name) if is_known else UNKNOWN  # type: ignore[arg-type]
        return Assertion(subject)

    def _set_variable(self, node: Node, name: str, value: Symbol) -> None:
        self._handled += 1
        if not self._effects.set_variable(name, value, is_certain=not self._guards):
            self._leave_out(node, f"setting the variable {quoted(name)}")
        elif not all(map(_only_guards_a_capture, self._guards)):
            self._leave_out(node, f"the condition for capturing {quoted(name)}")

    def _expect(self, node: Node, check: Symbol, name: str = "") -> None:
        self._handled += 1
        if self._guards or not self._effects.expect(check):
            self.left_out_checks[node.start_point.row + 1] = name or self._test_name

    def _leave_out(self, node: Node, what: str) -> None:
        self._handled += 1
        self.notes.append(f"line {node.start_point.row + 1}: {what} is left out.")


def _name_and_value(header: Symbol) -> tuple[Symbol, Symbol]:
    if isinstance(header, Constant) and isinstance(header.value, str):
        name, _, value = header.value.partition(":")
        return Constant(name.strip()), Constant(value.strip())
    return member_of(header, Constant("key")), member_of(header, Constant("value"))


def _only_guards_a_capture(guard: Symbol) -> bool:
    """Whether it only asks if the answer is good, or holds the value. A capture does that too."""
    match guard:
        case AllOf(parts):
            return all(map(_only_guards_a_capture, parts))
        case Negation(inner):
            return _only_guards_a_capture(inner)
        case Check(kind, _, value):
            return kind != "json" or value in (True, None)
    return isinstance(guard, JsonAt | LengthOf | HeaderOf)
