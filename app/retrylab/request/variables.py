"""`{{name}}` references and the values that they stand for."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Self

from retrylab.formats.errors import InputError
from retrylab.formats.storage import MIB, too_large
from retrylab.request.dynamic_variables import DYNAMIC

NAME = r"(?:[^\W\d]|\$)[\w.$-]{0,99}+"
REFERENCE = re.compile(rf"\{{\{{ *+({NAME}) *+\}}\}}")
PER_CALL_NAMES = frozenset({"uuid", "$uuid", "$guid", "$randomUUID"})
DEEPEST_NESTING = 10
LONGEST_FILLED = 16 * MIB

Drawn = dict[tuple[str, int], str]


@dataclass(frozen=True)
class Variables:
    values: Mapping[str, str] = field(default_factory=dict, repr=False)
    secret_names: frozenset[str] = frozenset()

    def with_value(self, name: str, value: str, *, secret: bool = False) -> Self:
        secret_names = self.secret_names | {name} if secret else self.secret_names - {name}
        return type(self)({**self.values, name: value}, secret_names)

    @property
    def secret_values(self) -> list[str]:
        return [value for name, value in self.values.items() if name in self.secret_names]


class Filler:
    """Replaces references. A plain value may hold references; a secret is taken as it is."""

    def __init__(self, variables: Variables, uuid: str, drawn: Drawn | None = None) -> None:
        """`drawn` remembers the dynamic values, so that another filler can repeat them."""
        self._drawn = {} if drawn is None else drawn
        self._draws = 0
        self.used_dynamic = False
        self._variables = variables
        self._uuid = uuid
        self._known: dict[str, str] = {}
        self._open: list[str] = []
        self._inserted = 0

    def fill(self, text: str, encode: Callable[[str], str] = str) -> str:
        pieces: list[str] = []
        done = 0
        for match in REFERENCE.finditer(text):
            if _is_escaped(match):
                pieces += text[done : match.start() - 1], match[0]
            else:
                pieces += text[done : match.start()], self._counted(encode(self._value(match[1])))
            done = match.end()
        return "".join(pieces) + text[done:]

    def _counted(self, value: str) -> str:
        self._inserted += len(value)
        if self._inserted > LONGEST_FILLED:
            raise too_large(LONGEST_FILLED)
        return value

    def _value(self, name: str) -> str:
        if name in PER_CALL_NAMES:
            return self._uuid
        if name not in self._variables.values:
            if name in DYNAMIC:
                self.used_dynamic = True
                self._draws += 1
                return self._drawn.setdefault((name, self._draws), DYNAMIC[name]())
            raise InputError(self._undefined(name))
        if name in self._variables.secret_names:
            return self._variables.values[name]
        if name not in self._known:
            self._known[name] = self._nested(name)
        return self._known[name]

    def _nested(self, name: str) -> str:
        if name in self._open:
            raise InputError(f"{reference(name)} is defined in terms of itself")
        if len(self._open) >= DEEPEST_NESTING:
            raise InputError(f"{reference(name)} is nested over {DEEPEST_NESTING} variables deep")
        self._open.append(name)
        try:
            return self.fill(self._variables.values[name])
        finally:
            self._open.pop()

    def _undefined(self, name: str) -> str:
        spellings = {known.casefold(): known for known in (*self._variables.values, "uuid")}
        spellings |= {known.casefold(): known for known in DYNAMIC if name.startswith("$")}
        if close := get_close_matches(name.casefold(), spellings, n=1, cutoff=0.8):
            advice = f"did you mean {reference(spellings[close[0]])}?"
        else:
            advice = f"add it to the environment, or write \\{reference(name)} to send it as text"
        return f"{reference(name)} is not defined; {advice}"


def reference(name: str) -> str:
    return "{{" + name + "}}"


def names_in(texts: Iterable[str]) -> tuple[str, ...]:
    """The variables that need a value, in order of first use."""
    matches = (match for text in texts for match in REFERENCE.finditer(text))
    names = dict.fromkeys(match[1] for match in matches if not _is_escaped(match))
    return tuple(name for name in names if name not in PER_CALL_NAMES and name not in DYNAMIC)


def as_literal(text: str) -> str:
    """Text that filling turns back into `text`."""
    return REFERENCE.sub(r"\\\g<0>", text)


def _is_escaped(match: re.Match[str]) -> bool:
    return match.string.endswith("\\", 0, match.start())
