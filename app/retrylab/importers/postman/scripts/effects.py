"""What the scripts of one request turn into: captures, checks, variables and headers."""

from collections.abc import Mapping

from retrylab.importers.collection import ImportedCall, ValueSource
from retrylab.importers.names import variable_name
from retrylab.importers.postman.scripts.symbols import (
    BODY,
    AllOf,
    BodyMatch,
    Check,
    Constant,
    HeaderOf,
    JsonAt,
    Negation,
    Prefixed,
    Symbol,
    TemplateText,
    template_in,
)
from retrylab.importers.postman.templates import is_dynamic, resolved, template_of
from retrylab.masking import marks_credential
from retrylab.request.model import Pair
from retrylab.request.variables import REFERENCE, reference


class ScriptEffects:
    """Each method that changes something returns whether it could."""

    def __init__(
        self,
        call: ImportedCall,
        assignments: dict[str, str],
        headers: list[Pair],
        values: Mapping[str, str],
        *,
        is_before: bool,
    ) -> None:
        self._call = call
        self._assignments = assignments
        self._headers = headers
        self._values = values
        self._is_before = is_before
        self._set_here: dict[str, Symbol] = {}

    def variable(self, name: str) -> Symbol:
        name = variable_name(name)
        return self._set_here.get(name) or TemplateText(reference(name))

    def template(self, text: str) -> TemplateText:
        return TemplateText(template_of(text, self._values))

    def set_variable(self, name: str, value: Symbol, *, is_certain: bool) -> bool:
        name = variable_name(name)
        if source := self._source_of(value, optional=not is_certain):
            # Of two branches that capture one name, the first is the one for a good answer.
            if is_certain or name not in self._call.captures:
                self._call.captures[name] = source
            self._set_here[name] = value
            return True
        if isinstance(value, Prefixed):
            inner = f"{name}_value"
            if not self.set_variable(inner, value.value, is_certain=is_certain):
                return False
            value, is_certain = TemplateText(value.prefix + reference(inner)), True
        if (text := template_in(value)) is None or not is_certain:
            return False
        # The value may be a template itself, which Postman fills in where it is used.
        self._assignments[name] = self.template(text).text if isinstance(value, Constant) else text
        self._set_here.pop(name, None)
        if isinstance(value, Constant) and "{{" not in text:
            self._set_here[name] = value
        return True

    def held_in(self, local: str, value: Symbol) -> Symbol:
        """A random value in a script's own variable is the same wherever the script uses it."""
        if not (isinstance(value, TemplateText) and is_dynamic(value.text)):
            return value
        name = variable_name(f"script_{local}")
        self._assignments[name] = value.text
        return TemplateText(reference(name))

    def skip_request(self) -> bool:
        self._call.enabled &= not self._is_before
        return self._is_before

    def add_header(self, name: Symbol, value: Symbol) -> bool:
        key, text = template_in(name), template_in(value)
        if not (self._is_before and key and text is not None):
            return False
        self._headers.append(
            Pair(key, self.template(text).text if value == Constant(text) else text)
        )
        return True

    def expect(self, symbol: Symbol) -> bool:
        checks = self._call.checks
        match symbol:
            case AllOf(parts):
                return all([self.expect(part) for part in parts])  # noqa: C419 - each one counts
            case Check() if self._is_before or _shows_a_credential(symbol):
                return False
            case Check("status", _, statuses):
                both = tuple(each for each in statuses if each in (checks.status or statuses))
                checks.status = both or checks.status
                return bool(both)
            case Check("json", path, value):
                checks.json_values[path] = value
                checks.exists = [each for each in checks.exists if each != path]
            case Check("header", name, value):
                checks.headers[name] = value or checks.headers.get(name)
            case Check(kind, key):
                listed = checks.exists if kind == "exists" else checks.body_contains
                listed += [] if key in listed else [key]
            case HeaderOf(name):
                return self.expect(Check("header", name))
            case _:
                return symbol == Constant(True)
        return True

    def truth_of(self, symbol: Symbol) -> bool | None:
        """Whether a condition holds whenever the checks so far pass. None if that depends."""
        checks = self._call.checks
        match symbol:
            case Constant(value):
                return isinstance(value, list | dict) or bool(value)
            case TemplateText():
                return None if (known := self.known(symbol)) is None else bool(known.value)
            case Negation(inner):
                return None if (truth := self.truth_of(inner)) is None else not truth
            case AllOf(parts):
                truths = set(map(self.truth_of, parts))
                return False if False in truths else None if None in truths else True
            case Check("status", _, statuses) if checks.status:
                truths = {status in statuses for status in checks.status}
                return truths.pop() if len(truths) == 1 else None
            case Check("exists", path) if path in checks.exists or path in checks.json_values:
                return True
        return None

    def known(self, symbol: TemplateText) -> Constant | None:
        """A variable's value, unless a script or an answer gives it one."""
        lone = REFERENCE.fullmatch(symbol.text)
        if lone and lone[1] not in self._values and not lone[1].startswith("$"):
            return None if lone[1] in self._assignments else Constant(None)
        text = resolved(symbol.text, self._values)
        return None if "{{" in text or (lone and lone[1] in self._assignments) else Constant(text)

    def _source_of(self, value: Symbol, *, optional: bool) -> ValueSource | None:
        match value:
            case _ if self._is_before:
                return None
            case JsonAt(path):
                return ValueSource("json", path, optional)
            case HeaderOf(name):
                return ValueSource("header", name, optional)
            case BodyMatch(pattern, True):
                return ValueSource("regex", pattern, optional)
        return ValueSource("regex", "(?s)(.*)", optional) if value == BODY else None


def _shows_a_credential(check: Check) -> bool:
    """Such a value would be saved in the test file."""
    if check.kind == "contains":
        return marks_credential("", value=check.key)
    if check.kind not in ("json", "header") or isinstance(check.value, bool | None):
        return False
    text = template_in(Constant(check.value)) or ""
    return not REFERENCE.fullmatch(text) and marks_credential("", check.key, text)
