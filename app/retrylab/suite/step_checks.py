"""Judging a step's call against its expectations."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any
from uuid import uuid4

from retrylab.analysis.expectations import Judgement
from retrylab.formats.errors import InputError
from retrylab.masking import MASK, Masker, marks_credential
from retrylab.policy.call import Outcome
from retrylab.request.variables import REFERENCE, Filler, Variables
from retrylab.suite.answers import (
    Answer,
    UnreadableError,
    as_variable,
    strings_in,
)
from retrylab.suite.steps import StepExpectations

_LAST_KEY = re.compile(r"(?<![\w-])key\W*$")
_LONGEST_SHOWN = 200
_LONGEST_MASKED = 64_000

Verdict = tuple[bool, str]  # whether it passed, and what was found


class StepJudge:
    """With no `answer`, `why_none` says why. With no `outcome`, the step was not sent."""

    def __init__(
        self,
        outcome: Outcome | None,
        answer: Answer | None,
        why_none: str,
        variables: Variables,
        masker: Masker,
    ) -> None:
        self._outcome = outcome
        self._answer = answer
        self._why_none = why_none
        self._filler = Filler(variables, str(uuid4()))
        self._masker = masker

    def judge(self, expect: StepExpectations) -> Iterator[Judgement]:
        if expect.outcome:
            outcome = self._outcome
            found = f"it was {outcome}" if outcome else self._why_none
            if outcome and outcome != "success":
                found += f" ({self._answer.status if self._answer else self._why_none})"
            expected = f"the outcome {expect.outcome}"
            yield Judgement("outcome", outcome == expect.outcome, expected, found)
        if expect.status:
            expected = f"status {' or '.join(map(str, expect.status))}"
            yield self._judged("status", expected, self._status, expect.status)
        for name, text in expect.headers.items():
            to_be = "" if text is None else f" to be {self._shown_header(name, text)}"
            expected = f"the header {name}{to_be}"
            yield self._judged(f"headers {name}", expected, self._header, name, text)
        for path, value in expect.json_values.items():
            expected = f"{path} to be {self._shown_json(path, value)}"
            yield self._judged(f"json {path}", expected, self._json, path, value)
        for path in expect.exists:
            yield self._judged(f"exists {path}", f"{path} to exist", self._exists, path)
        for number, text in enumerate(expect.body_contains, 1):
            field = "bodyContains" + (f" {number}" if expect.body_contains[1:] else "")
            yield self._judged(field, f"the body to contain {self._shown(text)}", self._holds, text)

    def _judged(
        self, field: str, expected: str, test: Callable[..., Verdict], *arguments: object
    ) -> Judgement:
        try:
            passed, found = (
                test(self._answer, *arguments) if self._answer else (False, self._why_none)
            )
        except UnreadableError as error:
            passed, found = False, f"{error}{self._and_body()}"
        except InputError as error:
            passed, found = False, self._masker.text(str(error))
        return Judgement(field, passed, expected, found)

    def _status(self, answer: Answer, statuses: tuple[int, ...]) -> Verdict:
        passed = answer.status in statuses
        return passed, f"it was {answer.status}{'' if passed else self._and_body()}"

    def _header(self, answer: Answer, name: str, text: str | None) -> Verdict:
        values = answer.header_values(name)
        if not values:
            return False, "the answer had none"
        joined = ", ".join(values)
        passed = text is None or self._filler.fill(text).strip() in (joined, *values)
        return passed, f"it was {self._shown_header(name, joined)}"

    def _json(self, answer: Answer, path: str, expected: Any) -> Verdict:
        from retrylab.formats.patterns import compiled_json_path

        matches = answer.matches(path)
        is_singular = getattr(compiled_json_path(path), "singular_query", lambda: False)()
        # A path that can match several gives a list, even when it finds one value or none.
        passed = not is_singular and isinstance(expected, list) and self._equal(matches, expected)
        if not matches:
            return passed, "nothing matched" + ("" if passed else self._and_body())
        actual = matches[0] if len(matches) == 1 else matches
        return passed or self._equal(actual, expected), f"it was {self._shown_json(path, actual)}"

    def _exists(self, answer: Answer, path: str) -> Verdict:
        found = bool(answer.matches(path))
        return found, "it did" if found else f"nothing matched{self._and_body()}"

    def _holds(self, answer: Answer, text: str) -> Verdict:
        found = self._filler.fill(text) in answer.text
        return found, "it did" if found else f"the body was {self._shown(answer.text)}"

    def _equal(self, actual: Any, expected: Any) -> bool:
        if isinstance(expected, str):
            # A variable is text, so on its own it also stands for the number that it spells.
            comparable = isinstance(actual, str) or REFERENCE.fullmatch(expected)
            return bool(comparable) and as_variable(actual) == self._filler.fill(expected)
        if isinstance(expected, list):
            same_size = isinstance(actual, list) and len(actual) == len(expected)
            return same_size and all(map(self._equal, actual, expected))
        if isinstance(expected, dict):
            same_keys = isinstance(actual, dict) and actual.keys() == expected.keys()
            return same_keys and all(self._equal(actual[key], expected[key]) for key in expected)
        # To Python, true equals 1.
        return isinstance(actual, bool) == isinstance(expected, bool) and bool(actual == expected)

    def _and_body(self) -> str:
        try:
            text = self._answer.text.strip() if self._answer else ""
        except UnreadableError:
            return ""
        shown = _shortened(" ".join(self._masker.text(text[:_LONGEST_MASKED]).split()))
        return f" (the body: {shown})" if text and "\0" not in text else ""

    def _shown(self, text: str) -> str:
        masked = self._masker.text(text[:_LONGEST_MASKED])
        return _shortened(json.dumps(masked, ensure_ascii=False))

    def _shown_header(self, name: str, text: str) -> str:
        return self._shown(self._masker.header(name, text))

    def _shown_json(self, path: str, value: Any) -> str:
        text = json.dumps(value, ensure_ascii=False, default=str)[:_LONGEST_MASKED]
        is_plain = value is None or isinstance(value, bool) or REFERENCE.fullmatch(text.strip('"'))
        shape = value if isinstance(value, str) else ""
        # In a body, unlike a header, a field that is called just `key` is no credential.
        if not is_plain and marks_credential("", _LAST_KEY.sub("", path), shape):
            return MASK
        return _shortened(self._masker.text(text))


def texts_in(expect: StepExpectations) -> Iterator[str]:
    """Those in which a {{variable}} is filled in."""
    yield from (text for text in expect.headers.values() if text)
    yield from expect.body_contains
    yield from strings_in(expect.json_values)


def _shortened(text: str) -> str:
    text = text.encode(errors="replace").decode()
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "…"
