"""Putting what a script assigned to a variable into the requests that use that variable."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import count

from retrylab.importers.collection import ImportedCall
from retrylab.importers.postman.templates import is_dynamic, resolved
from retrylab.request.texts import TextChange, with_texts
from retrylab.request.variables import REFERENCE, names_in, reference

_LONGEST_VALUE = 100_000


class Assignments:
    """A fixed value is written where it is used. A random one that is used twice needs a name."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        self._current: dict[str, str] = {}
        self._random: dict[str, tuple[str, str, ImportedCall]] = {}
        """By a temporary name: the variable's own name, its template, and where it is made."""
        self._uses: Counter[str] = Counter()

    def apply(self, calls: list[ImportedCall]) -> dict[str, str]:
        """Returns the templates of the variables that the calls now `keep`."""
        for call in calls:
            for name, template in call.assignments.items():
                self._assign(name, self._inlined("", template)[:_LONGEST_VALUE], call)
            if self._current:
                _change_texts(call, self._inlined)
            for name in call.captures:
                self._current.pop(name, None)
        return self._name_random_values(calls) if self._random else {}

    def _assign(self, name: str, template: str, call: ImportedCall) -> None:
        if is_dynamic(template):
            temporary = f"$assigned{len(self._random)}"
            self._random[temporary], template = (name, template, call), reference(temporary)
        self._current[name] = template

    def _inlined(self, _field: str, text: str) -> str:
        text = REFERENCE.sub(self._value, text)
        self._uses.update(REFERENCE.findall(text))
        return text

    def _value(self, match: re.Match[str]) -> str:
        if match[1] in self._current or match[0] != reference(match[1]):
            return self._current.get(match[1], match[0])
        # Another variable may be defined in terms of an assigned one.
        inner = self._values.get(match[1], "")
        depends = any(name in self._current for name in names_in([inner]))
        return resolved(inner, self._current) if depends else match[0]

    def _name_random_values(self, calls: list[ImportedCall]) -> dict[str, str]:
        captured = {name for call in calls for name in call.captures}
        generated: dict[str, str] = {}
        final: dict[str, str] = {}
        numbers = count(2)
        for temporary, (name, template, call) in self._random.items():
            final[temporary] = template = resolved(template, final)
            if self._uses[temporary] > 1:
                is_taken = name in generated or name in captured
                own = f"{name[:90]}_{next(numbers)}" if is_taken else name
                generated[own], final[temporary] = template, reference(own)
                call.keep.append(own)
        for call in calls:
            _change_texts(call, lambda _, text: resolved(text, final))
        return generated


def _change_texts(call: ImportedCall, change: TextChange) -> None:
    checks = call.checks
    call.request = with_texts(call.request, change)
    checks.json_values = {key: with_texts(each, change) for key, each in checks.json_values.items()}
    checks.headers = {key: with_texts(each, change) for key, each in checks.headers.items()}
    checks.body_contains = [change("", text) for text in checks.body_contains]
