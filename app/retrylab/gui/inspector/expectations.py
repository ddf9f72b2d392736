"""What a test expects of a run, and whether the run on the timeline meets it."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from retrylab.analysis.endings import FAILED, PASSED
from retrylab.analysis.expectations import Expectations, judge
from retrylab.formats.document import validate
from retrylab.formats.errors import InputError, Problem
from retrylab.formats.units import counted
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import STRETCH, column, label, restyle, row, scrolling
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Choice, duration_field, number_field
from retrylab.record.model.run import Run
from retrylab.suite.steps import StepExpectations
from retrylab.workbench.views.focus import Focus

_ANY = "Any"
MAX_LISTED = 100
_SIDE_BY_SIDE_PX = 760


class ExpectationsTab(QWidget):
    def __init__(self, workbench: QtWorkbench, *, has_breaker: bool = True) -> None:
        super().__init__()
        self._workbench = workbench
        self._run = Run()
        self._judged: object = None
        self.forms = _forms()
        self.forms[-1].rows["breakerOpens"].set_visible(has_breaker)  # the proxy cannot see one
        self.verdict = label(role="strong", wrap=True)
        self.details = label(role="muted", wrap=True)
        fields = row(*(column(form, STRETCH) for form in self.forms), STRETCH, gap=16)
        verdict = column(self.verdict, self.details, STRETCH, gap=2)
        self._body = row(fields, verdict, margin=(12, 4, 8, 0))
        self.setLayout(row(scrolling(self._body)))
        for form in self.forms:
            form.setFixedWidth(250)
            form.edited.connect(self._take_edit)
        workbench.changed.connect(self._take_change)
        workbench.add_form("expect", self._problems)
        self._take_change({"expect"}, None)

    def resizeEvent(self, _event: QResizeEvent) -> None:
        """With no room beside the fields, the verdict goes above them."""
        is_wide, ways = self.width() >= _SIDE_BY_SIDE_PX, QBoxLayout.Direction
        self._body.setDirection(ways.LeftToRight if is_wide else ways.BottomToTop)
        self._body.setStretch(0, 0 if is_wide else 1)
        self._body.setStretch(1, 1 if is_wide else 0)

    def show_focus(self, focus: Focus) -> None:
        self._run = focus.run
        self._judge()

    def _read(self) -> tuple[Expectations | None, list[Problem]]:
        readings = [form.read() for form in self.forms]
        problems = [problem for _, found in readings for problem in found]
        try:
            expect = validate(Expectations, {k: v for read, _ in readings for k, v in read.items()})
        except InputError as error:
            return None, problems + error.problems
        return None if problems else expect, problems

    def _problems(self) -> list[Problem]:
        titles = {key: each.title for form in self.forms for key, each in form.rows.items()}
        return [Problem("Expectations", f"{titles[key]} {cause}") for key, cause in self._read()[1]]

    def _take_edit(self) -> None:
        expect, problems = self._read()
        for form in self.forms:
            form.show_problems(problems)
        if expect:
            self._workbench.edit(self, expect=expect)

    def _take_change(self, names: set[str], origin: object) -> None:
        if "expect" in names and origin is not self:
            for form in self.forms:
                form.show_values(self._workbench.draft.expect.model_dump())
                form.show_problems([])
        if names & {"steps", "results"}:
            self._judged = None
        self._judge()

    def _judge(self) -> None:
        run, expect = self._run, self._workbench.draft.expect
        ended = bool(run.calls) and run.metrics.ended == run.metrics.calls
        if (
            state := (id(run), expect, ended and (len(run.calls), run.metrics.attempts))
        ) == self._judged:
            return
        self._judged = state
        judgements = judge(run, expect) if ended else []
        results, steps = self._workbench.results, self._workbench.draft.steps
        of_steps = results.judgements(steps) if run is results.run else []
        named = sorted([*(("", each) for each in judgements), *of_steps], key=lambda p: p[1].passed)
        judgements = [each for _, each in named]
        missed = sum(not each.passed for each in judgements)
        expecting = [step for step in steps if step.enabled and step.expect != StepExpectations()]
        unjudged = sum(not results.verdict_of(step) for step in expecting) * (run is results.run)
        if expect == Expectations() and not (of_steps or unjudged):
            verdict = "Nothing is expected yet"
        elif not ended:
            verdict = "They are judged when the calls have ended"
        elif unjudged and not missed:
            verdict = f"{counted(unjudged, 'step')} still to be sent"
        else:
            verdict = f"{FAILED}: {missed} of {len(judgements)} not met" if missed else PASSED
        told = [
            f"{'✓ Met' if each.passed else '✗ Not met'}{step and f' in {step}'}: {each}"
            for step, each in named[:MAX_LISTED]
        ]
        role = "missed" if missed else "met" if verdict == PASSED else "strong"
        restyle(self.verdict, "role", role)
        self.verdict.setText(verdict)
        self.details.setText("\n".join(told) or "Fill in any field. Save test keeps it for CI.")


def _forms() -> list[Form]:
    results, attempts = Form(), Form()
    results.add(
        "minSuccessPercent", "Minimum success", number_field("%", empty=_ANY), "Of all calls."
    )
    results.add("maxP95Ms", "Maximum p95", duration_field(empty=_ANY), "Of the calls' durations.")
    results.add("noDuplicates", "Duplicate writes", Choice([(False, _ANY), (True, "None")]))
    results.add("noUnconfirmed", "Unconfirmed writes", Choice([(False, _ANY), (True, "None")]))
    attempts.add("minAttempts", "Minimum attempts", number_field(empty=_ANY), "In the whole run.")
    attempts.add("maxAttempts", "Maximum attempts", number_field(empty=_ANY), "In the whole run.")
    attempts.add(
        "maxAttemptsPerCall", "Maximum per call", number_field(empty=_ANY), "Attempts of one call."
    )
    attempts.add(
        "breakerOpens", "Breaker", Choice([(None, _ANY), (True, "Opens"), (False, "Stays closed")])
    )
    return [results, attempts]
