"""What Compare's forms held last. It comes back at the next start, and Tune starts from it."""

from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from retrylab.formats.document import Document
from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.formats.model import Duration, Model, Number, Whole
from retrylab.formats.storage import MIB
from retrylab.network.scenario import SCENARIOS, Scenario
from retrylab.policy.model import Policy

FIRST_SCENARIO = "maintenance"
MIN_POLICIES, MAX_POLICIES = 2, 6


class FleetSettings(Model):
    """The defaults give a steady load in the first scenario, on a server with a 1 s queue."""

    clients: Whole = 500
    calls: Whole = 20
    every_ms: Duration = 1500
    spread_ms: Duration = 1500
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    capacity_rps: Number | None = 2000
    overload: Literal["bounded", "shed", "queue"] = "bounded"
    queue_ms: Duration = 1000
    shed_retry_after_s: Whole | None = None
    warm_up_ms: Duration = 0
    seed: Whole = 1


class CompareSettings(Document):
    max_bytes: ClassVar[int] = 16 * MIB

    format: Literal["retrylab.compare"] = "retrylab.compare"
    version: Literal[1, 2] = 2
    scenario: Scenario = Field(default_factory=lambda: SCENARIOS.by_key[FIRST_SCENARIO])
    fleet: FleetSettings = Field(default_factory=FleetSettings)
    policies: tuple[Policy | None, ...] = Field(default=(), max_length=MAX_POLICIES)
    """Null stands for the Live form's policy."""


class CompareSettingsStore:
    """It writes only what its own window changed, so an untouched window overwrites nothing."""

    def __init__(self) -> None:
        self.problem = ""  # why the saved settings were not restored
        self.is_chosen = False  # they are the user's own, and not the defaults
        self.settings = CompareSettings()
        if _path().exists():
            self._load()

    def remember(self, settings: CompareSettings) -> None:
        """Raises InputError if the file cannot be written. They are still kept until the end."""
        if settings != self.settings:
            self.settings, self.is_chosen = settings, True
            settings.save(_path())

    def _load(self) -> None:
        try:
            self.settings, self.is_chosen = CompareSettings.load(_path()), True
        except InputError as error:
            kept = _path()
            with suppress(OSError):
                kept = kept.replace(kept.with_name("compare-unread.json"))
            self.problem = f"Compare's last settings were not restored, and are in {kept}.\n{error}"


def _path() -> Path:
    return home() / "compare.json"
