"""Undo and redo, for any value that is never changed in place."""

import time
from typing import Generic, TypeVar

MAX_UNDOS = 200
ONE_EDIT_WITHIN_S = 1.0

Value = TypeVar("Value")


class UndoStack(Generic[Value]):
    def __init__(self) -> None:
        self._undos: list[Value] = []
        self._redos: list[Value] = []
        self._last_origin: object = None
        self._last_at_s = 0.0

    @property
    def can_undo(self) -> bool:
        return bool(self._undos)

    @property
    def can_redo(self) -> bool:
        return bool(self._redos)

    def record(self, before: Value, origin: object = None) -> None:
        """Notes an edit. Quick edits from one origin, such as typing in a field, are one step."""
        now_s = time.monotonic()
        continues = origin is not None and origin == self._last_origin
        if not continues or now_s - self._last_at_s > ONE_EDIT_WITHIN_S:
            self._undos = [*self._undos[1 - MAX_UNDOS :], before]
        self._redos, self._last_origin, self._last_at_s = [], origin, now_s

    def end_edit(self) -> None:
        """The next edit is a step of its own, whatever its origin."""
        self._last_origin = None

    def undo(self, current: Value) -> Value:
        """Returns the value to show, which is `current` if there is nothing to undo."""
        return self._move(current, self._undos, self._redos)

    def redo(self, current: Value) -> Value:
        return self._move(current, self._redos, self._undos)

    def _move(self, current: Value, source: list[Value], target: list[Value]) -> Value:
        if not source:
            return current
        self.end_edit()
        target.append(current)
        return source.pop()
