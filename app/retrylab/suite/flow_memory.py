"""What one pass through a flow has learnt. None of it is ever saved."""

import asyncio
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from retrylab.formats.storage import MIB
from retrylab.masking import DISTINCTIVE_LENGTH, Masker, marks_credential
from retrylab.masking.learning import secrets_in_headers
from retrylab.request.cookies import CookieJar
from retrylab.request.variables import Variables, as_literal
from retrylab.suite.answers import Answer, UnreadableError, strings_in
from retrylab.suite.steps import Capture

MAX_ANSWERS = 50
MAX_ANSWER_BYTES = 32 * MIB
# Each secret makes masking slower. Beyond this many, those that were replaced long ago are dropped.
MAX_OLD_SECRETS = 200
_JSON_WORDS = ("null", "true", "false")


class Captured(NamedTuple):
    value: str
    secret: bool

    @property
    def secret_texts(self) -> list[str]:
        """A secret, and the parts of it that may turn up alone."""
        if not self.secret:
            return []
        texts = [self.value, *secrets_in_headers([("Authorization", self.value)])]
        if self.value.startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                inner = strings_in(json.loads(self.value))
                texts += [text for text in inner if len(text) >= DISTINCTIVE_LENGTH][:20]
        return texts


class FlowMemory:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.captured: dict[str, Captured] = {}
        self.missing: dict[str, str] = {}  # why each variable could not be captured
        self.cookies = CookieJar()
        self.refreshing: asyncio.Task[bool] | None = None  # the latest refresh
        self._secrets: dict[str, None] = {}
        self._answers: dict[int, Answer] = {}

    def capture(self, name: str, how: Capture, answer: Answer, *, secret: bool = False) -> None:
        """Raises UnreadableError, and changes nothing, if the answer has no such value."""
        captured = read_capture(name, how, answer, secret=secret)
        self.captured = self.captured | {name: captured}  # the window's thread may be reading it
        self.missing.pop(name, None)
        self.keep_secret(captured.secret_texts)

    def lose(self, name: str, why: str) -> None:
        self.captured = {other: kept for other, kept in self.captured.items() if other != name}
        self.missing[name] = why

    def keep_secret(self, values: Iterable[str]) -> None:
        self._secrets |= dict.fromkeys(value for value in values if value not in _JSON_WORDS)
        while len(self._secrets) > MAX_OLD_SECRETS:
            del self._secrets[next(iter(self._secrets))]

    def widen(self, masker: Masker) -> Masker:
        """`masker`, with every secret that this pass has come across."""
        current = (value for value, secret in self.captured.values() if secret)
        return masker.including({*self._secrets, *current}.difference(_JSON_WORDS))

    def over(self, variables: Variables, names: Iterable[str]) -> Variables:
        """The variables with these `names`, where a captured value goes before any other."""
        values: dict[str, str] = {}
        secret_names = set()
        for name in names:
            if captured := self.captured.get(name):
                # What a server sent is data, even if it looks like a {{reference}}.
                is_secret = captured.secret and captured.value not in _JSON_WORDS
                values[name] = captured.value if is_secret else as_literal(captured.value)
            elif name in variables.values:
                values[name], is_secret = variables.values[name], name in variables.secret_names
            else:
                continue
            secret_names |= {name} if is_secret else set()
        return Variables(values, frozenset(secret_names))

    def keep_answer(self, call: int, answer: Answer) -> None:
        answers = self._answers
        answers.pop(call, None)
        answers[call] = answer
        while len(answers) > MAX_ANSWERS or (
            len(answers) > 1 and sum(each.size for each in answers.values()) > MAX_ANSWER_BYTES
        ):
            del answers[next(iter(answers))]

    def answer_to(self, call: int) -> Answer | None:
        """The last answer of the call with this index, if it is among the latest."""
        return self._answers.get(call)


def read_capture(name: str, how: Capture, answer: Answer, *, secret: bool = False) -> Captured:
    value = answer.captured_by(how)
    secret = secret or how.secret or marks_credential(name, how.expression, value)
    if secret and value == "null" and how.json_path:
        raise UnreadableError(f"{how.json_path} was null")
    return Captured(value, secret)
