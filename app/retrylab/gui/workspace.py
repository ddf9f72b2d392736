"""What the forms hold, with its undo history. Views show it and edit it, and keep none of it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from retrylab.formats.errors import InputError, Problem
from retrylab.network.scenario import SCENARIOS, Load, Scenario
from retrylab.policy.model import PRESETS, Policy
from retrylab.record.analysis.expectations import Expectations
from retrylab.request.environments import Variable
from retrylab.request.model import Request

MAX_UNDOS = 200
ONE_EDIT_WITHIN_S = 1.0


@dataclass(frozen=True)
class Draft:
    request: Request
    policy: Policy
    scenario: Scenario | None = None
    load: Load = field(default_factory=Load)
    seed: int | None = None
    environment: str = ""
    variables: tuple[Variable, ...] = ()
    """Those that a test file brought, which go before the environment's."""
    expect: Expectations = field(default_factory=Expectations)
    name: str = ""


def first_draft() -> Draft:
    """Send alone then shows a retry, a handover, a lost signal and the breaker's whole cycle."""
    commute = SCENARIOS.by_key["commute"]
    return Draft(
        Request(url="{{sandbox}}/catalog"),
        PRESETS.by_key["quick-to-give-up"],
        commute,
        commute.suggests or Load(),
    )


class Workspace(QObject):
    changed = Signal(object, object)
    """The names of the draft's fields that changed, as a set, and the origin of the edit."""

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self.draft = draft
        self.path: Path | None = None
        self._undos: list[Draft] = []
        self._redos: list[Draft] = []
        self._last_edit: tuple[object, float] = (None, 0.0)
        self._forms: dict[str, Callable[[], list[Problem]]] = {}

    @property
    def folder(self) -> Path:
        """Where the request's relative paths start."""
        return self.path.parent if self.path else Path()

    @property
    def can_undo(self) -> bool:
        return bool(self._undos)

    @property
    def can_redo(self) -> bool:
        return bool(self._redos)

    def edit(self, origin: object = None, **changes: Any) -> None:
        """`origin` is the input being typed in, which already shows the change.

        Without one, every view of these fields shows them anew, and so drops half-typed text.
        """
        draft = replace(self.draft, **changes)
        last_origin, last_at = self._last_edit
        now = time.monotonic()
        if draft != self.draft:
            if origin is None or origin is not last_origin or now - last_at > ONE_EDIT_WITHIN_S:
                self._undos = [*self._undos[1 - MAX_UNDOS :], self.draft]
            self.draft, self._redos, self._last_edit = draft, [], (origin, now)
        self.changed.emit(set(changes), origin)

    def open(self, draft: Draft, path: Path | None) -> None:
        self.draft, self.path = draft, path
        self._undos, self._redos, self._last_edit = [], [], (None, 0.0)
        self.changed.emit(set(vars(draft)), None)

    def undo(self) -> None:
        self._step(self._undos, self._redos)

    def redo(self) -> None:
        self._step(self._redos, self._undos)

    def add_form(self, part: str, problems: Callable[[], list[Problem]]) -> None:
        """A form whose text may not be in the draft yet, because it does not parse."""
        self._forms[part] = problems

    def check_forms(self, *parts: str) -> None:
        """Raises InputError unless the draft is what these forms, or all of them, show."""
        problems = [each for part in parts or self._forms for each in self._forms[part]()]
        if problems:
            raise InputError.of(problems)

    def _step(self, source: list[Draft], target: list[Draft]) -> None:
        if source:
            before, self.draft, self._last_edit = self.draft, source.pop(), (None, 0.0)
            target.append(before)
            names = {name for name, part in vars(self.draft).items() if part != vars(before)[name]}
            self.changed.emit(names, None)
