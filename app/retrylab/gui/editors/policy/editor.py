"""A form for every field of a policy, with its errors in place and the checker's findings."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from retrylab.formats.errors import InputError, Problem
from retrylab.gui.editors.policy import fields
from retrylab.gui.editors.policy.findings import FindingsBox
from retrylab.gui.editors.policy.picker import PolicyPicker
from retrylab.gui.editors.policy.waits import WaitPicture
from retrylab.gui.widgets.basics import (
    STRETCH,
    Grow,
    button,
    column,
    describe,
    framed,
    label,
    row,
    scrolling,
    show_text,
)
from retrylab.gui.widgets.form import LABEL_WIDTH, Form
from retrylab.gui.widgets.inputs import Switch, text_field
from retrylab.gui.widgets.tasks import spawn
from retrylab.gui.widgets.toast import notify
from retrylab.policy.checker import check
from retrylab.policy.model import Policy
from retrylab.workbench.views.policy_values import (
    Values,
    delays_of,
    named_as_edited,
    not_at_default,
    policy_of,
    switched_off,
    values_of,
    without_effect,
)

WIDTH = 304
_MAIN_ROWS = frozenset(
    {
        "retry.maxRetries",
        "retry.backoff",
        "retry.delaysMs",
        "retry.baseDelayMs",
        "jitter",
        "breaker",
        "breaker.failureThreshold",
        "breaker.failurePercent",
        "breaker.openMs",
    }
)
# Rules about two fields are reported on their parent, which has no row of its own.
_TWO_FIELD_RULES = {
    "retry.jitter": Problem("retry.jitter.max", "must not be below the minimum factor"),
    "breaker": Problem("breaker.window", "must hold at least the failures that open it"),
}


class PolicyEditor(QFrame):
    edited = Signal(Policy, object)
    """A valid policy, and the input that was typed in, if one was."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setFixedWidth(WIDTH)
        self.policy = policy
        self._method: str | None = None
        self.presets = PolicyPicker()
        self.switches = {"breaker": Switch(), "budget": Switch()}
        self.picture = WaitPicture()
        self.findings = FindingsBox()
        self.more = button(
            "More settings", self._fold, "link", "Timeouts, what is retried, and the rest."
        )
        self._is_folded = True
        self._forms: list[Form] = []
        self.folded = label(role="small", wrap=True)
        self._sections: dict[str, tuple[QWidget, list[str]]] = {}
        self._lay_out()
        self.rows = {key: each for form in self._forms for key, each in form.rows.items()}
        self.presets.edited.connect(lambda: self._replace(self.presets.value()))
        self.presets.saved.connect(self._replace)
        self.findings.fixed.connect(lambda fixed: self._replace(named_as_edited(fixed)))
        for key, switch in self.switches.items():
            switch.edited.connect(lambda key=key: self._take_edit(key))
        self.show_policy(policy)

    def show_policy(self, policy: Policy) -> None:
        values = values_of(policy)
        self._no_delays = not policy.retry.delays_ms  # a list that was typed is kept
        for form in self._forms:
            form.show_values(values)
        for key, switch in self.switches.items():
            switch.show_value(values[key])
        self._show_state(values, [])
        self._show_consequences(policy)

    def set_method(self, method: str) -> None:
        """Some of the checker's advice depends on the request's method."""
        self._method = method
        self.findings.show_findings(check(self.policy, method))

    def problems(self) -> list[Problem]:
        """While there are any, `policy` is the last one that had none."""
        _, _, problems = self._read()
        return [Problem("Policy", f"{self.rows[key].title} {cause}") for key, cause in problems]

    def _lay_out(self) -> None:
        name = Form()
        name.add("name", "Name", text_field(), "Shown in exports, reports and comparisons.")
        body = column(
            self._section("RETRY", fields.backoff_form()),
            self.picture,
            self._section("CIRCUIT BREAKER", fields.breaker_form(), "breaker"),
            self._section("TIMEOUTS", fields.timeouts_form()),
            self._section("WHAT IS RETRIED", fields.triggers_form()),
            self._section("RETRY BUDGET", fields.budget_form(), "budget"),
            self._section("OFFLINE AND BACKGROUND", fields.device_form()),
            self._section("ABOUT", name),
            self.folded,
            row(self.more, STRETCH, self.presets.remove),
            STRETCH,
            gap=10,
            margin=(12, 2, 14, 8),
        )
        title = label("Policy", "title")
        save = button("Save", self._save, "link", "Keep this policy in the list, under a name.")
        save.setAccessibleName("Save the policy to the list")
        lead = QWidget()
        lead.setLayout(row(title, STRETCH, save, gap=0))
        lead.setFixedWidth(LABEL_WIDTH)
        head = row(lead, self.presets, margin=(12, 8, 14, 0))
        self._scroll = scrolling(body)
        self._scroll.verticalScrollBar().rangeChanged.connect(  # the bar takes the margin's place
            lambda _, most: body.setContentsMargins(12, 2, 4 if most else 14, 8)
        )
        self.setLayout(
            column(head, Grow(self._scroll), column(self.findings, margin=(8, 0, 8, 8)), gap=6)
        )

    def _save(self) -> None:
        if problems := self.problems():
            notify(self, f"The policy was not saved: {problems[0].cause}.")
        else:
            spawn(self, self.presets.save(self.policy))

    def _section(self, title: str, form: Form, switch_key: str = "") -> QWidget:
        self._forms.append(form)
        form.edited.connect(self._take_edit)
        heading = row(label(title, "heading"), STRETCH)
        if switch := self.switches.get(switch_key):
            describe(switch, title.capitalize(), f"Switch the {title.lower()} on or off.")
            heading.addWidget(switch)
        section = framed(column(heading, form, gap=5), "")
        self._sections[title] = section, [*filter(None, (switch_key, *form.rows))]
        return section

    def _fold(self) -> None:
        self._is_folded = not self._is_folded
        values, _, problems = self._read()
        self._show_state(values, problems)

    def _read(self) -> tuple[Values, Policy | None, list[Problem]]:
        values: Values = {key: switch.value() for key, switch in self.switches.items()}
        problems = []
        last_good = values_of(self.policy)
        for form in self._forms:
            read, unreadable = form.read()
            values |= read | {key: last_good[key] for key, _ in unreadable}
            problems += unreadable
        problems = [each for each in problems if each.field not in switched_off(values)]
        try:
            policy = policy_of(values)
        except InputError as error:
            problems += map(_on_its_row, error.problems)
        return values, None if problems else policy, problems

    def _take_edit(self, key: str) -> None:
        if key == "retry.backoff" and self.rows[key].input.value() == "list" and self._no_delays:
            self.rows["retry.delaysMs"].input.show_value(delays_of(self.policy))
            self._no_delays = False
        values, policy, problems = self._read()
        if key == "jitter" and values[key] in ("custom", "add"):
            self._is_folded = False  # its figures come next
        self._show_state(values, problems)
        if policy is None:
            return
        if key != "name":
            policy = named_as_edited(policy)
            self.rows["name"].input.show_value(policy.name)
        self._show_consequences(policy)
        self.edited.emit(policy, self.switches.get(key) or self.rows[key].widget)

    def _replace(self, policy: Policy) -> None:
        self.show_policy(policy)
        self.edited.emit(policy, None)

    def _show_state(self, values: Values, problems: list[Problem]) -> None:
        hidden = switched_off(values) | without_effect(values)
        folded = values.keys() - _MAIN_ROWS - hidden if self._is_folded else set()
        show_text(self.folded, self._in_words(folded & not_at_default(values)))
        hidden |= folded
        hidden -= {key for key, each in self.rows.items() if each.widget.hasFocus()}
        hidden -= {problem.field for problem in problems}
        for key, each in self.rows.items():
            each.set_visible(key not in hidden)
        for section, keys in self._sections.values():
            section.setHidden(hidden.issuperset(keys))
        self.more.setText("More settings" if self._is_folded else "Fewer settings")
        for form in self._forms:
            form.show_problems(problems)

    def _in_words(self, folded: set[str]) -> str:
        """A line for each section, such as `Timeouts: Each attempt 3 s`."""
        lines = []
        for title, (_, keys) in self._sections.items():
            told = [
                self.rows[key].text if key in self.rows else "On" for key in keys if key in folded
            ]
            lines += [f"{title.capitalize()}: {' · '.join(told)}"] * bool(told)
        return "\n".join(lines)

    def _show_consequences(self, policy: Policy) -> None:
        self.policy = policy
        self.presets.show_policy(policy)
        self.picture.show_policy(policy)
        self.findings.show_findings(check(policy, self._method))


def _on_its_row(problem: Problem) -> Problem:
    """A problem with a list's entry is shown on the row of the list."""
    path, is_entry, _ = problem.field.partition("[")
    if is_entry:
        return Problem(path, f"have an entry that {problem.cause}")
    if path == "retry.retryAfter.headers" and "must name" in problem.cause:
        return Problem(path, "must name at least one header")
    return _TWO_FIELD_RULES.get(path, problem)
