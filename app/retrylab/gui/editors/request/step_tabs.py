"""The tabs for what a step captures, what it expects, and the conditions that it runs under."""

from typing import Any, get_args

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from retrylab.formats.errors import InputError, Problem, quoted
from retrylab.gui.editors.request.tabs import MARGIN, RequestTab
from retrylab.gui.editors.scenarios.step_form import StepForm
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import (
    STRETCH,
    Grow,
    column,
    describe,
    label,
    row,
    scrolling,
    show_text,
)
from retrylab.gui.widgets.inputs import Choice, text_field
from retrylab.gui.widgets.lines import LineList
from retrylab.network.scenario import Step
from retrylab.policy.call import Outcome
from retrylab.policy.model import PRESETS
from retrylab.suite.steps import Capture, FlowStep
from retrylab.workbench.drafts import steps
from retrylab.workbench.drafts.checks import CheckKind, TypedCheck, checks_of, expectations_of

SOURCES = {
    "json_path": ("JSON value", "A JSONPath, such as $.token"),
    "header": ("Header", "Its name, such as Location"),
    "regex": ("Text in the body", "A regular expression, such as id=(\\d+)"),
}
# Each kind's title, and the hints for the target and the value where it has them.
CHECKS: dict[CheckKind, tuple[str, str, str]] = {
    "status": ("Status is", "", "200, or several such as 200, 201"),
    "json": ("JSON value equals", "A JSONPath, such as $.count", 'Such as 1, true or "paid"'),
    "exists": ("JSON value exists", "A JSONPath, such as $.id", ""),
    "header": ("Header equals", "The header’s name", "Its value"),
    "hasHeader": ("Header exists", "The header’s name", ""),
    "bodyContains": ("Body contains", "", "A text"),
    "outcome": ("The call’s outcome is", "", ", ".join(get_args(Outcome))),
}
_COPY_OF_FORM = "<copy>"


class StepTab(RequestTab):
    def __init__(self, workbench: QtWorkbench) -> None:
        super().__init__(workbench)
        self._shown: object = None

    @property
    def step(self) -> FlowStep:
        return self.workbench.draft.step

    def takes_variables(self, field: QWidget) -> bool:
        return False

    def change_step(self, **fields: Any) -> None:
        self.workbench.edit(self, step=self.step.model_copy(update=fields))


class LinesTab(StepTab):
    """While a line cannot be read, the step keeps its last values, and Send says why."""

    field = ""

    def __init__(self, workbench: QtWorkbench, lines: LineList, hint: str) -> None:
        super().__init__(workbench)
        self.lines = lines
        self.note = label(role="muted", wrap=True)
        self._hint = hint
        self.error = label(role="error", wrap=True)
        self.setLayout(column(lines, self.error, self.note, margin=MARGIN))
        self.setFocusProxy(lines)
        lines.edited.connect(self._take_edit)
        workbench.add_form(f"step {self.field}", self._problems)

    def read(self) -> object:
        raise NotImplementedError

    def values(self) -> list[Any]:
        raise NotImplementedError

    def results(self) -> list[str]:
        raise NotImplementedError

    def show_request(self, origin: object) -> None:
        shown = (self.workbench.draft.selected, self.values())
        if origin is not self and shown != self._shown:
            self.lines.show_value(self.values())
            self.error.hide()
        self._shown = shown
        self.note.setText("\n".join(self.results()[:4]) or self._hint)

    def _problems(self) -> list[Problem]:
        try:
            self.read()
        except InputError as error:
            return [Problem(self.field, str(each)) for each in error.problems]
        return []

    def _take_edit(self) -> None:
        problems = self._problems()
        show_text(self.error, problems[0].cause if problems else "")
        if not problems:
            self.change_step(**{self.field: self.read()})


class CaptureLine(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.name = text_field("Variable name")
        self.source = Choice((key, title) for key, (title, _) in SOURCES.items())
        self.expression = text_field()
        self.secret, self.optional = QCheckBox("Secret"), QCheckBox("Optional")
        describe(self.name, "Variable name", "Later steps use it as {{name}}.")
        describe(self.source, "Where the value is")
        describe(self.expression, "JSONPath, header or regular expression")
        describe(self.secret, "Secret", "Mask it. A value that looks like a credential always is.")
        describe(self.optional, "Optional", "If the answer lacks it, the old value stays.")
        self.name.setFixedWidth(140)
        self.source.setFixedWidth(150)
        inputs = (self.name, self.source, self.expression)
        self.setLayout(row(*inputs, self.secret, self.optional, gap=6))
        self.source.edited.connect(self._show_hint)
        for signal in (
            *(each.edited for each in inputs),
            self.secret.clicked,
            self.optional.clicked,
        ):
            signal.connect(self.edited)
        self._show_hint()

    def value(self) -> tuple[str, Capture]:
        how = {self.source.value(): self.expression.text()}
        flags = {"secret": self.secret.isChecked(), "optional": self.optional.isChecked()}
        return self.name.text().strip().strip("{}").strip(), Capture.model_validate(how | flags)

    def show_value(self, value: tuple[str, Capture]) -> None:
        name, capture = value
        self.name.show_value(name)
        self.source.show_value("json_path" if capture.source == "json" else capture.source)
        self.expression.show_value(capture.expression)
        self.secret.setChecked(capture.secret)
        self.optional.setChecked(capture.optional)
        self._show_hint()

    def _show_hint(self) -> None:
        self.expression.setPlaceholderText(SOURCES[self.source.value()][1])


class CaptureTab(LinesTab):
    field = "capture"

    def __init__(self, workbench: QtWorkbench) -> None:
        hint = (
            "A capture takes a value from this step’s answer, for later steps to use as {{name}}. "
            "You can also click a value in the Response tab."
        )
        super().__init__(workbench, LineList("capture", "Add a capture", CaptureLine), hint)

    def read(self) -> dict[str, Capture]:
        captures: dict[str, Capture] = {}
        for name, capture in self.lines.value():
            if name in captures:
                raise InputError(f"{quoted(name)} is captured twice" if name else "needs names")
            if name or capture.expression:
                captures[name] = capture
        return captures

    def values(self) -> list[Any]:
        return list(self.step.capture.items())

    def results(self) -> list[str]:
        return self.workbench.results.captured_by(self.step)


class CheckLine(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.kind = Choice((kind, title) for kind, (title, *_) in CHECKS.items())
        self.target, self.expected = text_field(), text_field()
        describe(self.kind, "What to check")
        describe(self.target, "JSONPath or header")
        describe(self.expected, "Expected value", "It may hold {{variables}}.")
        self.kind.setFixedWidth(180)
        self.setLayout(row(self.kind, self.target, self.expected, gap=6))
        self.kind.edited.connect(self._show_kind)
        for each in (self.kind, self.target, self.expected):
            each.edited.connect(self.edited)
        self._show_kind()

    def value(self) -> TypedCheck:
        _, has_target, has_value = CHECKS[kind := self.kind.value()]
        return TypedCheck(
            kind, has_target and self.target.text(), has_value and self.expected.text()
        )

    def show_value(self, check: TypedCheck) -> None:
        self.kind.show_value(check.kind)
        self.target.show_value(check.target)
        self.expected.show_value(check.value)
        self._show_kind()

    def _show_kind(self) -> None:
        _, *hints = CHECKS[self.kind.value()]
        for field, hint in zip((self.target, self.expected), hints, strict=True):
            field.setPlaceholderText(hint)
            field.setVisible(bool(hint))


class ExpectTab(LinesTab):
    field = "expect"

    def __init__(self, workbench: QtWorkbench) -> None:
        hint = (
            "The step passes if its last answer meets all of these. You can also click a value in "
            "the Response tab."
        )
        super().__init__(workbench, LineList("expectation", "Add an expectation", CheckLine), hint)

    def read(self) -> object:
        return expectations_of(self.lines.value())

    def values(self) -> list[Any]:
        return list(checks_of(self.step.expect))

    def results(self) -> list[str]:
        return self.workbench.results.lines_about(self.step)


class StepSettingsTab(StepTab):
    def __init__(self, workbench: QtWorkbench) -> None:
        super().__init__(workbench)
        self.conditions = StepForm(timed=False)
        self.policy = Choice()
        describe(self.policy, "The step’s policy")
        self.refresh = QCheckBox("Run this step again after a 401")
        refresh_help = "When another step gets a 401, this one logs in again before it is resent."
        describe(self.refresh, self.refresh.text(), refresh_help)
        left = column(
            label("CONDITIONS", "heading"),
            label("They apply as this step begins, and stay on.", "muted"),
            self.conditions,
            STRETCH,
        )
        right = column(
            *(label("POLICY", "heading"), self.policy, label("LOGIN", "heading"), self.refresh),
            label(refresh_help, "muted", wrap=True),
            STRETCH,
        )
        sides = row(Grow(left, 2), Grow(right), gap=24, margin=MARGIN)
        self.setLayout(column(scrolling(sides)))
        self.setFocusProxy(next(iter(self.conditions.ticks.values())))
        self.conditions.edited.connect(self._take_conditions)
        self.policy.edited.connect(self._take_policy)
        self.refresh.clicked.connect(
            lambda on: workbench.apply(steps.with_refresh(workbench.draft, on))
        )
        workbench.add_form("conditions", self._problems)

    def show_request(self, origin: object) -> None:
        own, draft = self.step.policy, self.workbench.draft
        shown = (draft.selected, self.step.conditions)
        if origin is not self and shown != self._shown:
            self.conditions.show_step(self.step.conditions or Step())
        self._shown = shown
        options: list[tuple[object, str]] = [
            (None, "The test’s policy"),
            *((key, preset.name) for key, preset in PRESETS.by_key.items()),
            (_COPY_OF_FORM, "A copy of the form as it is now"),
        ]
        if own not in [value for value, _ in options]:
            options.insert(1, (own, str(getattr(own, "name", own))))
        self.policy.set_options(options)
        self.policy.show_value(own)
        self.refresh.setChecked(steps.is_refresh_step(draft))

    def _problems(self) -> list[Problem]:
        return [] if self.conditions.read() else [Problem("conditions", "one of them needs a fix")]

    def _take_conditions(self) -> None:
        if conditions := self.conditions.read():
            self.change_step(conditions=conditions if conditions.changes else None)

    def _take_policy(self) -> None:
        chosen = self.policy.value()
        self.change_step(policy=self.workbench.draft.policy if chosen == _COPY_OF_FORM else chosen)
