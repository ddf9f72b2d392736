"""The dialog in which a scenario is written."""

from pathlib import Path

from PySide6.QtCore import QModelIndex, QTimer
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from retrylab.formats.document import validate
from retrylab.formats.errors import InputError, Problem
from retrylab.formats.model import DAY_MS
from retrylab.gui.editors.scenarios.preview import ScenarioPreview
from retrylab.gui.editors.scenarios.step_form import StepForm
from retrylab.gui.editors.scenarios.step_list import StepList
from retrylab.gui.widgets.basics import STRETCH, button, column, framed, label, row, scrolling
from retrylab.gui.widgets.editing_dialog import EditingDialog
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import interval_field, number_field, text_field
from retrylab.gui.widgets.tables import listing
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.network.scenario import Load, Scenario, Step
from retrylab.workbench.stored.libraries import SCENARIO_LIBRARY

NEW_STEP_AFTER_MS = 2000
PREVIEW_AFTER_MS = 120  # so that typing is not held up by a long scenario
FIX_FIRST = "Fix this step, or remove it, first."


class ScenarioEditor(EditingDialog):
    def __init__(self, parent: QWidget, scenario: Scenario, path: Path | None) -> None:
        """`path` is its file among the saved scenarios, if it has one."""
        super().__init__(parent.window())
        self.setWindowTitle("Scenario")
        self.resize(940, 640)
        self.scenario, self._path = scenario, path
        self.about, self.load = _forms_for(scenario)
        self.steps = StepList(scenario.steps)
        self.table = listing(self.steps, "Steps")
        self.form = StepForm()
        self.preview = ScenarioPreview()
        self.preview.show_steps(scenario.steps)
        self.error = label(role="error", wrap=True)
        self._duplicate = button("Duplicate", lambda: self._add(copy=True), "link")
        self._remove = button("Remove", self.steps.remove, "link")
        self._undo = button("Undo", self.steps.undo, "link")
        self._redo = button("Redo", self.steps.redo, "link")
        self._redraw = QTimer(self, singleShot=True, interval=PREVIEW_AFTER_MS)
        self._lay_out()
        self._connect()
        self._show_steps(True)

    def _lay_out(self) -> None:
        add = button("Add a step", self._add, "link")
        actions = row(add, self._duplicate, self._remove, STRETCH, self._undo, self._redo)
        hint = label("Tick what this step changes. The rest stays as it was.", "muted")
        middle = row(
            framed(column(self.table, actions, margin=6)),
            scrolling(column(hint, self.form, STRETCH)),
            gap=16,
        )
        head = row(self.about, self.load, gap=16)
        for layout, stretches in ((middle, (1, 1)), (head, (2, 1))):
            for index, stretch in enumerate(stretches):
                layout.setStretch(index, stretch)
        use = button("Use without saving", lambda: self._finish(keep=False))
        save = button("Save and use", lambda: self._finish(keep=True), "primary")
        foot = row(self.error, button("Cancel", self.reject), use, save)
        foot.setStretch(0, 1)
        page = column(head, self.preview, middle, foot, gap=12, margin=16)
        page.setStretch(2, 1)
        self.setLayout(page)

    def _connect(self) -> None:
        self._redraw.timeout.connect(lambda: self.preview.show_steps(self.steps.steps))
        self.steps.changed.connect(self._take_steps)
        self.form.edited.connect(self._take_edit)
        self.table.selectionModel().currentRowChanged.connect(self._take_row)
        self.preview.time_chosen.connect(lambda ms: self._choose(self.steps.last_by(ms)))
        for form in (self.about, self.load):
            form.edited.connect(self._note_edit)
        QShortcut(QKeySequence.StandardKey.Undo, self).activated.connect(self.steps.undo)
        QShortcut(QKeySequence.StandardKey.Redo, self).activated.connect(self.steps.redo)

    def _note_edit(self) -> None:
        self.unsaved = True
        self.error.clear()

    def _take_steps(self, anew: bool) -> None:
        self._note_edit()
        self._redraw.start()
        self._show_steps(anew)

    def _show_steps(self, anew: bool) -> None:
        steps = self.steps
        for each in (self.form, self._duplicate, self._remove):
            each.setEnabled(bool(steps.steps))
        self._undo.setEnabled(steps.edits.can_undo)
        self._redo.setEnabled(steps.edits.can_redo)
        step = steps.steps[steps.chosen] if steps.steps else Step()
        self.table.setCurrentIndex(steps.index(steps.chosen, 0))
        self.preview.show_time(step.at_ms)
        if anew:
            self.form.show_step(step)

    def _take_edit(self, key: str) -> None:
        self._note_edit()
        if step := self.form.read():
            self.steps.replace(step, key)

    def _take_row(self, index: QModelIndex) -> None:
        if index.isValid() and index.row() != self.steps.chosen:
            QTimer.singleShot(0, self, lambda: self._choose(self.table.currentIndex().row()))

    def _choose(self, number: int) -> None:
        if sound := self._step_is_sound():
            self.steps.choose(max(number, 0))
        self._show_steps(sound)

    def _step_is_sound(self) -> bool:
        """Leaving a step that is not would drop what was typed in it."""
        sound = self.form.read() is not None
        self.error.setText("" if sound else FIX_FIRST)
        return sound

    def _add(self, *, copy: bool = False) -> None:
        if not self._step_is_sound():
            return
        steps = self.steps.steps
        at_ms = min(steps[self.steps.chosen].at_ms + NEW_STEP_AFTER_MS, DAY_MS) if steps else 0
        try:
            self.steps.add(Step(at_ms=at_ms, **(steps[self.steps.chosen].changes if copy else {})))
        except InputError as error:
            self.error.setText(str(error))
        self.form.time.setFocus()
        self.form.time.selectAll()

    def _finish(self, *, keep: bool) -> None:
        about, _ = self.about.read()
        name = about["name"].strip()
        problem = _name_problem(name, self._path, keep)
        self.about.show_problems([Problem("name", problem)])
        load, problems = self.load.read()
        try:
            suggests = validate(Load, load) if load.get("calls") is not None else None
        except InputError as error:
            problems += error.problems
        self.load.show_problems(problems)
        if self._step_is_sound() and not problem and not problems:
            fields = about | {"name": name, "suggests": suggests, "steps": self.steps.steps}
            spawn(self, self._accept(self.scenario.model_copy(update=fields), keep))

    async def _accept(self, scenario: Scenario, keep: bool) -> None:
        self.setEnabled(False)
        try:
            if keep:
                await in_thread(
                    lambda: SCENARIO_LIBRARY.keep(scenario, self._path), must_finish=True
                )
        except InputError as error:
            self.error.setText(str(error))
        else:
            self.scenario = scenario
            self.accept()
        self.setEnabled(True)


def _name_problem(name: str, own_path: Path | None, keep: bool) -> str:
    if not name:
        return "is needed"
    if keep and (
        SCENARIO_LIBRARY.is_bundled(name) or SCENARIO_LIBRARY.path_of(name) not in (None, own_path)
    ):
        return "belongs to another scenario; choose a new one"
    return ""


def _forms_for(scenario: Scenario) -> tuple[Form, Form]:
    about, load = Form(moves_long_fields=False), Form()
    about.add("name", "Name", text_field())
    about.add("description", "Description", text_field(), "Shown as help in the list.")
    about.show_values({"name": scenario.name, "description": scenario.description})
    help_text = "Choosing the scenario sets these calls and this interval."
    load.add("calls", "Suggests", number_field("calls", empty="No suggestion"), help_text)
    load.add("everyMs", "Interval", interval_field(), help_text)
    load.show_values(scenario.suggests.model_dump() if scenario.suggests else {})
    return about, load
