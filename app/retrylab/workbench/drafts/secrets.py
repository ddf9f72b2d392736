"""Secrets that the window remembers. They are in memory only, and go when it closes."""

from collections.abc import Mapping
from pathlib import Path

from retrylab.workbench.drafts.draft import Draft


class SecretMemory:
    """A value serves only the environment or the test that it was typed for."""

    def __init__(self) -> None:
        self._of_test: dict[str, str] = {}
        self._of_other_tests: dict[Path, dict[str, str]] = {}
        self._of_environments: dict[str, dict[str, str]] = {}

    def __bool__(self) -> bool:
        return any((self._of_test, *self._of_other_tests.values(), *self._of_environments.values()))

    def known_to(self, draft: Draft) -> dict[str, str]:
        plain = {each.name for each in draft.variables if each.source == "plain"}
        own = {each.name for each in draft.variables} - plain
        values = self._of_environments.get(draft.environment.casefold(), {})
        return {name: value for name, value in values.items() if name not in plain} | {
            name: value for name, value in self._of_test.items() if name in own
        }

    def remember(self, draft: Draft, values: Mapping[str, str]) -> None:
        """Each value goes with whichever names the secret: the test, or else its environment."""
        own = {each.name for each in draft.variables}
        for name, value in values.items():
            self.remember_for_environment("" if name in own else draft.environment, {name: value})

    def remember_for_test(self, values: Mapping[str, str]) -> None:
        self._of_test |= values

    def remember_for_environment(self, name: str, values: Mapping[str, str]) -> None:
        """No name stands for the test itself."""
        if name:
            self._of_environments.setdefault(name.casefold(), {}).update(values)
        else:
            self.remember_for_test(values)

    def switch_test(self, old: Path | None, new: Path | None) -> None:
        if old:
            self._of_other_tests[old] = self._of_test
        self._of_test = self._of_other_tests.pop(new, {}) if new else {}

    def forget_environments(self) -> None:
        self._of_environments.clear()

    def forget_all(self) -> None:
        for each in (self._of_test, self._of_other_tests, self._of_environments):
            each.clear()
