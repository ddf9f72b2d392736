"""The open test: what editing, Undo, New, Open and Save do to it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from retrylab.formats.errors import InputError, Problem
from retrylab.formats.units import counted, exact_duration
from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Load, Scenario
from retrylab.policy.model import Policy
from retrylab.record.model.run import Run
from retrylab.request.model import Request
from retrylab.workbench.drafts import manual_conditions
from retrylab.workbench.drafts.draft import (
    Draft,
    blank_draft,
    is_demo,
    is_real_write,
    without_suggested_load,
)
from retrylab.workbench.drafts.results import SendResults
from retrylab.workbench.drafts.secrets import SecretMemory
from retrylab.workbench.editing.undo import UndoStack

MAX_RECENT = 10


class Workbench:
    """Views show the draft and edit it, and keep none of it. A subclass tells them of changes."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.path: Path | None = None
        self.saved: Draft | None = draft
        """The draft as its file holds it, or None if that is not known."""
        self.recent: tuple[str, ...] = ()
        self.needs_review = False
        """It was imported, and the user has yet to agree to the hosts and files that it names."""
        self.secrets = SecretMemory()
        self.results = SendResults()
        self._undo = UndoStack[Draft]()
        self._forms: dict[str, Callable[[], list[Problem]]] = {}
        self._conditions = Conditions()
        self._has_sent = False

    def on_change(self, names: set[str], origin: object) -> None:
        """These parts of the draft changed. With none, its file or the recent files did.

        The name `results` means that a step got a result.
        """

    def on_open(self) -> None:
        """Another test took this one's place, so the run on screen is not its run."""

    def on_notice(self, text: str) -> None:
        """Something happened that the user should be told."""

    @property
    def folder(self) -> Path:
        """Where the request's relative paths start."""
        return self.path.parent if self.path else Path()

    @property
    def title(self) -> str:
        return self.path.name if self.path else "Untitled"

    @property
    def unsaved(self) -> bool:
        return self.draft != self.saved

    @property
    def can_undo(self) -> bool:
        return self._undo.can_undo

    @property
    def can_redo(self) -> bool:
        return self._undo.can_redo

    def edit(self, origin: object = None, **changes: Any) -> None:
        """`origin` is the input being typed in, which already shows the change.

        Without one, every view of these parts shows them anew, and so drops half-typed text.
        """
        draft = self.draft.changed(**changes)
        became_write = is_real_write(draft.request) and not is_real_write(self.draft.request)
        left_demo = is_demo(self.draft) and not is_demo(draft)
        if (became_write or left_demo) and "request" in changes and "load" not in changes:
            draft = self._as_one_call(draft)
            draft = draft.changed(scenario=None) if left_demo else draft
        self._commit(draft, set(changes), origin)

    def apply(self, draft: Draft) -> None:
        """Takes a changed draft as one step of Undo."""
        if draft.is_flow and not self.draft.is_flow:
            draft = self._as_one_call(draft)
        self._commit(draft, set(), None)

    def select_step(self, index: int) -> None:
        if index != self.draft.selected:
            self.draft = self.draft.changed(selected=index)
            self._undo.end_edit()
            self.on_change({"selected", "step", "request"}, None)

    def start_results(self, run: Run) -> None:
        """A new device knows nothing of what the old one captured."""
        self.results = SendResults(run)
        self.on_change({"results"}, None)

    def paste_request(self, request: Request) -> None:
        self._commit(self._as_one_call(self.draft.changed(request=request)), {"request"}, None)

    def use_policy(self, policy: Policy) -> None:
        self.edit(policy=policy)
        self.on_notice(f"The form now holds the policy {policy.name}.")

    def use_scenario(self, scenario: Scenario | None) -> None:
        """Also takes the calls that the scenario suggests."""
        if scenario and scenario.suggests:
            self.edit(scenario=scenario, load=scenario.suggests)
            self.on_notice(f"{scenario.name[:60]} set the load to {_in_words(scenario.suggests)}.")
        else:
            self.edit(scenario=scenario)

    def observe_device(self, conditions: Conditions, *, has_sent: bool) -> None:
        """A network that was chosen by hand is part of the test, but no step of Undo."""
        self._conditions, self._has_sent = conditions, has_sent
        link = manual_conditions.link_set_by_hand(self.draft, conditions, has_sent)
        if link != self.draft.link:
            self.draft = self.draft.changed(link=link)
            self.on_change({"link"}, None)

    def undo(self) -> None:
        self._go_to(self._undo.undo(self.draft))

    def redo(self) -> None:
        self._go_to(self._undo.redo(self.draft))

    def new(self) -> None:
        self.open(blank_draft(), None)

    def open(self, draft: Draft, path: Path | None) -> None:
        self.resume(draft, path, saved=draft)

    def resume(self, draft: Draft, path: Path | None, saved: Draft | None) -> None:
        """Opens work that may be ahead of its file."""
        self.secrets.switch_test(self.path, path and path.absolute())
        self.draft, self.path, self.saved = draft, path and path.absolute(), saved
        self.needs_review, self.results = False, SendResults()
        self._undo = UndoStack()
        self.on_change(set(draft.parts), None)
        self.on_open()

    def drop_changes(self) -> None:
        """For closing without saving, so that the changes do not come back at the next start."""
        self.draft = self.saved or blank_draft()

    def keep_conditions_set_by_hand(self) -> list[str]:
        """Puts the faults that are on in the scenario. Returns what to tell the user."""
        before, notes = self.draft.scenario, []
        if (scenario := manual_conditions.with_faults(self.draft, self._conditions)) != before:
            self.edit(scenario=scenario)
            notes.append("The conditions that you switched on are now part of its scenario.")
        if (
            before
            and not self._has_sent
            and manual_conditions.overrides_network(before, self._conditions)
        ):
            notes.append(
                f"The scenario {before.name} chooses the network. To save the one that you chose, "
                "set Scenario to None."
            )
        return notes

    def mark_saved(self, before: Draft, saved: Draft, path: Path) -> None:
        """Saving `before` gave `saved`, whose paths start in the file's folder."""
        self.saved, self.path = saved, path.absolute()
        if self.draft == before:
            self._commit(saved, set(), None)
        self.add_recent(path)

    def add_recent(self, path: Path) -> None:
        self.recent = tuple(dict.fromkeys((str(path.absolute()), *self.recent)))[:MAX_RECENT]
        self.on_change(set(), None)

    def add_form(self, part: str, problems: Callable[[], list[Problem]]) -> None:
        """A form whose text may not be in the draft yet, because it does not parse."""
        self._forms[part] = problems

    def check_forms(self, *parts: str) -> None:
        """Raises InputError unless the draft is what these forms, or all of them, show."""
        problems = [each for part in parts or self._forms for each in self._forms[part]()]
        if problems:
            raise InputError.of(problems)

    def _as_one_call(self, draft: Draft) -> Draft:
        single = without_suggested_load(draft)
        if single is not draft:
            scenario = "" if single.scenario else ", with no scenario"
            self.on_notice(f"Send now makes 1 call in place of {draft.load.calls:,}{scenario}.")
        return single

    def _commit(self, draft: Draft, named: set[str], origin: object) -> None:
        before, self.draft = self.draft, draft
        if draft != before:
            self._undo.record(before, origin)
        named = named | {"step"} if "request" in named else named
        named = named | {"steps"} if "step" in named else named
        self.on_change(named, origin)
        # No input shows what a rule changed along with the edit.
        if others := _parts_that_differ(before, draft) - named:
            self.on_change(others, None)

    def _go_to(self, draft: Draft) -> None:
        before, self.draft = self.draft, draft.changed(link=self.draft.link)
        self.on_change(_parts_that_differ(before, self.draft), None)


def _parts_that_differ(before: Draft, after: Draft) -> set[str]:
    old = before.parts
    return {
        name for name, part in after.parts.items() if part is not old[name] and part != old[name]
    }


def _in_words(load: Load) -> str:
    pace = f", one every {exact_duration(load.every_ms)}" if load.every_ms else " at once"
    return counted(load.calls, "call") + (pace if load.calls > 1 else "")
