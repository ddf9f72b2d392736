"""What comes back after a restart or a crash. No Qt here."""

import json
import time
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import field_serializer

from retrylab.formats.document import Document
from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.formats.storage import MIB
from retrylab.suite.model import TestFile


class State(Document):
    max_bytes: ClassVar[int] = 64 * MIB

    format: Literal["retrylab.state"] = "retrylab.state"
    version: Literal[1] = 1
    appearance: Literal["system", "light", "dark"] = "system"
    geometry: str = ""
    recent: tuple[str, ...] = ()
    path: str | None = None
    unsaved: bool = False
    test: TestFile | None = None

    @field_serializer("test")
    def _write_without_secrets(self, test: TestFile | None) -> Any:
        return test and json.loads(test.to_json())


def state_path() -> Path:
    return home() / "state.json"


def load_state() -> State:
    """A file that cannot be read is moved aside whole, so that no later save replaces it."""
    path = state_path()
    try:
        return State.load(path) if path.exists() else State()
    except InputError as error:
        aside = path.with_name(f"state-unread-{time.strftime('%Y%m%d-%H%M%S')}.json")
        try:
            path.rename(aside)
        except OSError:
            aside = path
        raise InputError(
            f"The last state was not restored, and is kept as {aside}.\n{error}"
        ) from None
