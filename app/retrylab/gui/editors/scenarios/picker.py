"""The Live view's choice of scenario, and the way to everything else that is done with one."""

from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from retrylab.analysis.replay import scenario_of
from retrylab.formats.names import file_name
from retrylab.formats.units import counted
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.run_feed import RunFeed
from retrylab.gui.widgets.basics import add_menu, describe, literal, tooltip
from retrylab.gui.widgets.dialogs import answer_of, ask, file_to_open, file_to_save
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import notify
from retrylab.network.scenario import SCENARIOS, Load, Scenario, Step
from retrylab.workbench.stored.libraries import SCENARIO_LIBRARY

WIDEST_NAME = 150
LONGEST_IN_MENU = 60


class ScenarioPicker(QPushButton):
    def __init__(self, workbench: QtWorkbench, session: RunFeed) -> None:
        super().__init__()
        self._workbench = workbench
        self._session = session
        self._menu = add_menu(self)
        self._menu.setToolTipsVisible(True)
        self._menu.aboutToShow.connect(self._fill_menu)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        workbench.changed.connect(self._show_choice)
        self._show_choice()

    def _show_choice(self) -> None:
        scenario = self._workbench.draft.scenario
        name = _title(scenario)
        shown = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, WIDEST_NAME)
        self.setText(literal(f"Scenario: {shown}"))
        help_text = f"{name}. {scenario.description[:400]}" if scenario else ""
        describe(self, "Scenario", help_text or "Changes of the network, played on a timer.")

    def _fill_menu(self) -> None:
        self._menu.clear()
        chosen, saved = self._workbench.draft.scenario, SCENARIO_LIBRARY.saved()
        for scenario in (None, *SCENARIOS.by_key.values()):
            self._offer(scenario)
        self._menu.addSeparator()
        for scenario in saved.by_path.values():
            self._offer(scenario)
        if chosen and chosen not in SCENARIO_LIBRARY.all():
            self._offer(chosen, " (not in the list)")
        if saved.refusals:
            text = f"{counted(len(saved.refusals), 'file')} cannot be used: see why"
            self._menu.addAction(text, lambda: notify(self, "\n".join(saved.refusals), error=True))
        self._menu.addSeparator()
        path = next((path for path, each in saved.by_path.items() if each == chosen), None)
        new = Scenario(
            name=SCENARIO_LIBRARY.unused_name("My scenario"), steps=(Step(network="wifi"),)
        )
        self._act("Edit…", partial(self._edit, chosen, path) if chosen else None)
        self._act("New…", partial(self._edit, new, None))
        self._act("Delete…", partial(self._delete, path) if path else None)
        self._act("Open file…", self._open_file)
        self._act("Save to file…", partial(self._save_file, chosen) if chosen else None)
        has_run = bool(self._session.run.calls)
        self._act("Save this run as a scenario", self._record if has_run else None)

    def _offer(self, scenario: Scenario | None, note: str = "") -> None:
        action = self._menu.addAction(literal(_title(scenario) + note))
        action.setCheckable(True)
        action.setChecked(scenario == self._workbench.draft.scenario)
        action.setToolTip(tooltip(scenario.description[:400] if scenario else "Only your toggles."))
        action.triggered.connect(lambda: self._workbench.use_scenario(scenario))

    def _act(self, text: str, work: Callable[[], Coroutine[Any, Any, None]] | None) -> None:
        action = self._menu.addAction(text)
        action.setEnabled(work is not None)
        action.triggered.connect(lambda: work and spawn(self, work()))

    async def _edit(self, scenario: Scenario, path: Path | None) -> None:
        from retrylab.gui.editors.scenarios.editor import ScenarioEditor

        if SCENARIO_LIBRARY.is_bundled(scenario.name):
            name = SCENARIO_LIBRARY.unused_name(f"My {scenario.name}")
            scenario = scenario.model_copy(update={"name": name})
        editor = ScenarioEditor(self, scenario, path)
        if not await answer_of(editor):
            return
        if editor.scenario.suggests == scenario.suggests:
            self._workbench.edit(scenario=editor.scenario)
        else:
            self._workbench.use_scenario(editor.scenario)

    async def _delete(self, path: Path) -> None:
        text = f"{path.name} is deleted. It stays chosen here until you choose another."
        if await ask(self, "Delete this scenario?", text, "Delete"):
            SCENARIO_LIBRARY.delete(path)

    async def _open_file(self) -> None:
        if path := await file_to_open(self, "Open a scenario"):
            self._workbench.use_scenario(await in_thread(partial(Scenario.load, path)))

    async def _save_file(self, scenario: Scenario) -> None:
        if path := await file_to_save(self, "Save the scenario", file_name(scenario.name, ".json")):
            await in_thread(partial(scenario.save, path), must_finish=True)
            notify(self, f"Saved {path}.")

    async def _record(self) -> None:
        self._session.catch_up()
        run, name = self._session.run.snapshot(), SCENARIO_LIBRARY.unused_name("Recorded")
        scenario = await in_thread(lambda: scenario_of(run, name))
        await in_thread(lambda: SCENARIO_LIBRARY.keep(scenario), must_finish=True)
        self._workbench.edit(scenario=scenario, load=scenario.suggests or Load(), seed=run.seed)
        how = "It is now the chosen scenario" if run.inferred else "Clear and Send replay it"
        notify(self, f"Saved as {name}, with seed {run.seed}. {how}.")


def _title(scenario: Scenario | None) -> str:
    return " ".join(scenario.name[:LONGEST_IN_MENU].split()) or "Untitled" if scenario else "None"
