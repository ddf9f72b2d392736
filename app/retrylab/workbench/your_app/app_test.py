"""The test that Your app saves: a command, its connection, its faults, rules and expectations."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retrylab.analysis.expectations import Expectations
from retrylab.analysis.replay import followed_its_scenario, scenario_of
from retrylab.explore.settings import ExploreSettings
from retrylab.formats.document import validate
from retrylab.formats.errors import InputError
from retrylab.masking import Masker
from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Scenario
from retrylab.protocols.rules import Rules
from retrylab.proxy.settings import ProxySettings
from retrylab.record.model.run import Run
from retrylab.request.variables import names_in
from retrylab.runner.command import Command
from retrylab.suite.command_model import CommandProxy
from retrylab.suite.model import TestFile
from retrylab.suite.references import rules_in, scenario_in
from retrylab.workbench.drafts.draft import Draft
from retrylab.workbench.drafts.manual_conditions import link_set_by_hand, with_faults, with_link

_KEPT = ("name", "scenario", "rules", "seed", "environment", "variables", "secrets")
TestFaults = Scenario | ExploreSettings | None


def fault_choices(draft: Draft, now: Conditions, run: Run) -> dict[str, Scenario | None]:
    """The scenarios that a test could hold, by title. The likeliest is first."""
    chosen = with_link(with_faults(draft, now), link_set_by_hand(draft, now, bool(run.calls)))
    choices = {chosen.name if chosen else "None": chosen}
    if run.calls and not followed_its_scenario(run):
        recorded = scenario_of(run).model_copy(update={"suggests": None})
        return {"As in this run": recorded} | choices
    return choices


def check_command(words: list[str]) -> None:
    """Raises InputError unless a file may hold it."""
    if not words:
        raise InputError("needs a value", "command")
    if Command(words).masked_words(Masker().text) != words:
        cause = "seems to hold a credential. Have it read that from its environment"
        raise InputError(cause, "command")


@dataclass
class AppTest:
    """What the forms cannot show of the file that was last opened or saved stays as it is."""

    file: TestFile = field(default_factory=TestFile)
    path: Path | None = None

    @property
    def connection(self) -> CommandProxy:
        """For the form, in which a relative path would start elsewhere."""
        proxy = self.file.proxy
        ca_file = str(self.path.parent / proxy.ca_file) if self.path and proxy.ca_file else ""
        return proxy.model_copy(update={"ca_file": ca_file})

    def save(
        self,
        path: Path,
        command: list[str],
        connection: CommandProxy,
        faults: TestFaults,
        rules: Rules,
        expect: Expectations,
    ) -> None:
        """Raises InputError."""
        explores = isinstance(faults, ExploreSettings)
        parts: dict[str, Any] = {
            "command": command,
            "proxy": self._proxy(connection, path),
            "explore": faults if explores else None,
            "scenario": None if explores else faults,
            "rules": rules if rules.operations else None,
            "expect": Expectations() if explores else expect,
        }
        with suppress(InputError):  # what the file gives by name stays so, unless it was changed
            for key, read in (("scenario", scenario_in), ("rules", rules_in)):
                if parts[key] == read(self.file, path.parent):
                    del parts[key]
        kept = {name: getattr(self.file, name) for name in _KEPT}
        file = validate(TestFile, kept | parts)
        file.save(path)
        self.file, self.path = file, path.absolute()

    def _proxy(self, connection: CommandProxy, path: Path) -> CommandProxy:
        before = self.file.proxy
        changes = connection.model_dump(by_alias=False, exclude={"timeout_ms", "command_may_fail"})
        port, is_open = connection.listen.rpartition(":")[2], ":" in connection.listen
        changes["allow"] = tuple(dict.fromkeys(before.allow + connection.allow)) if is_open else ()
        if port == before.listen.rpartition(":")[2] and is_open == bool(before.allow):
            changes["listen"] = before.listen
        elif not changes["allow"]:  # a test cannot ask whether to let a device in
            changes["listen"] = port
        if connection.ca_file:
            ca_file = Path(connection.ca_file).absolute()
            with suppress(ValueError):
                ca_file = ca_file.relative_to(path.absolute().parent)
            changes["ca_file"] = ca_file.as_posix()
        proxy = before.model_copy(update=changes)
        if not names_in([proxy.upstream, *proxy.hosts]):
            ProxySettings.parse(
                proxy.listen or None, proxy.upstream or None, proxy.hosts, proxy.allow
            )
        if Masker().url(proxy.upstream) != proxy.upstream:
            raise InputError("The server's URL seems to hold a credential, so it was not saved.")
        return proxy
