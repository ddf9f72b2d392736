"""The input for a condition that hits requests. Its fields come from the fault's model."""

import re
from typing import Any, cast, get_origin

from pydantic.alias_generators import to_camel
from pydantic.fields import FieldInfo
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from retrylab.formats.document import validate
from retrylab.formats.errors import InputError
from retrylab.gui.widgets.basics import STRETCH, button, column, describe, label, row
from retrylab.gui.widgets.form import Form, Input
from retrylab.gui.widgets.inputs import (
    Choice,
    Field,
    Switch,
    duration_field,
    number_field,
    text_field,
)
from retrylab.network.conditions.request_fault import (
    MAX_LISTED_FAULTS,
    AimedFault,
    RequestFaultCondition,
)
from retrylab.network.faults.aim import Aim

_FIELDS_IN_VIEW = 2


class FaultInput(QWidget):
    """Shows one of the condition's faults at a time."""

    edited = Signal()

    def __init__(self, condition: RequestFaultCondition, *, with_off: bool = True) -> None:
        super().__init__()
        self._condition = condition
        self._faults = [condition.example]
        self._shown = 0
        which = [("all", "Every request"), ("next", "The next"), ("percent", "At random")]
        self.which = Choice([("off", "Off"), *which] if with_off else which)
        self.next, self.percent = number_field("requests"), number_field("%")
        self.aim = text_field("Any, or POST /orders")
        self.rule = Choice()
        describe(self.which, "Which requests", "Only requests that get through are counted.")
        describe(self.next, "Number of requests")
        describe(self.percent, "Share of requests")
        describe(self.aim, "Only for", "A method, a path or both. In a path, * is any text.")
        describe(self.rule, "Rule", "The first rule that fits a request applies.")
        self.next.show_value(1)
        self.percent.show_value(50)
        self.fields: dict[str, Input] = {}
        self.more = button("More…", self._show_more, "link")
        self.add = button("Add a rule", self._add_rule, "link")
        self.remove = button("Remove", self._remove_rule, "link")
        self._details, self._more, self._form = QWidget(), QWidget(), Form()
        self._details.setLayout(row(*self._add_fields(), self.more, gap=6))
        self._more.setLayout(
            column(self._form, row(self.rule, self.remove, STRETCH, self.add), gap=4)
        )
        self._more_is_open = False
        self._only_for = label("for", "muted")
        first = row(self.which, self.next, self.percent, self._only_for, self.aim, gap=6)
        self.which.setMinimumWidth(124)
        for each in (self.next, self.percent):
            each.setFixedWidth(88)
        self.setLayout(column(first, self._details, self._more, gap=4))
        self.which.edited.connect(self._show_what_applies)
        self.rule.edited.connect(lambda: self._switch_to(self.rule.value()))
        inputs: list[Any] = [self.which, self.next, self.percent, self.aim, *self.fields.values()]
        for each in inputs:
            each.edited.connect(self.edited)
        self.show_value(None)

    def value(self) -> Any:
        if self.which.value() == "off":
            return self._condition.value_of(())
        self._faults[self._shown] = self._typed_fault()
        return self._condition.value_of(tuple(self._faults))

    def show_value(self, value: Any) -> None:
        faults = self._condition.faults_in(value)
        self._faults = list(faults or [self._condition.example])
        self._show_fault(min(self._shown, len(self._faults) - 1))
        if not faults:
            self.which.setCurrentIndex(0)
            self._show_what_applies()

    def _add_fields(self) -> list[Any]:
        """Returns the labels and inputs of the first few. The others go under More."""
        every = self._condition.model.model_fields
        own = [name for name in every if name not in AimedFault.model_fields]
        in_view: list[Any] = []
        for name in (*own, "operation", "skip"):
            info = every[name]
            widget, title = (
                _input_for(name, info),
                info.title or name.replace("_", " ").capitalize(),
            )
            self.fields[name] = cast(Input, widget)
            if name in own[:_FIELDS_IN_VIEW]:
                describe(widget, title, info.description or "")
                in_view += label(title, "muted"), widget
            else:
                self._form.add(name, title, widget, info.description or "")
        return in_view

    def _typed_fault(self) -> AimedFault:
        counts = {"next": self.next, "percent": self.percent}
        inputs = self.fields | {key: counts[key] for key in counts if key == self.which.value()}
        values = {name: each.value() for name, each in inputs.items()}
        typed = {to_camel(name): value for name, value in values.items() if value not in (None, "")}
        aim = {name: value for name, value in Aim.fields_in(self.aim.value()).items() if value}
        try:
            return validate(self._condition.model, typed | aim)
        except InputError as error:
            field, cause = error.problems[0]
            raise InputError(f"has a {field} that {cause}" if field else cause) from None

    def _show_fault(self, index: int) -> None:
        self._shown, fault, count = index, self._faults[index], len(self._faults)
        self.which.show_value("all")
        for key, field in (("next", self.next), ("percent", self.percent)):
            if (number := getattr(fault, key)) is not None:
                self.which.show_value(key)
                field.show_value(number)
        self.aim.show_value(" ".join(filter(None, (fault.method, fault.path))))
        for name, each in self.fields.items():
            value = getattr(fault, name)
            each.show_value(
                "" if value is None and _is_text(type(fault).model_fields[name]) else value
            )
        self.rule.set_options((n, f"Rule {n + 1} of {count}") for n in range(count))
        self.rule.setMinimumWidth(124)
        self.rule.show_value(index)
        self.rule.setVisible(count > 1)
        self.remove.setVisible(count > 1)
        self.add.setVisible(count < MAX_LISTED_FAULTS)
        example = self._condition.example
        differs = any(getattr(fault, name) != getattr(example, name) for name in self._form.rows)
        self._more_is_open |= differs or count > 1
        self._show_what_applies()

    def _switch_to(self, index: int) -> bool:
        """A rule with a problem stays in view, so that nothing typed is lost."""
        try:
            self.value()
        except InputError:
            self.rule.show_value(self._shown)
            return False
        if index == len(self._faults):
            self._faults.append(self._condition.example)
        self._show_fault(index)
        return True

    def _add_rule(self) -> None:
        if self._switch_to(len(self._faults)):
            self.edited.emit()

    def _remove_rule(self) -> None:
        del self._faults[self._shown]
        self._show_fault(max(0, self._shown - 1))
        self.edited.emit()

    def _show_more(self) -> None:
        self._more_is_open = True
        self._show_what_applies()

    def _show_what_applies(self) -> None:
        on = self.which.value() != "off"
        self.next.setVisible(self.which.value() == "next")
        self.percent.setVisible(self.which.value() == "percent")
        for each in (self._only_for, self.aim, self._details):
            each.setVisible(on)
        self.more.setVisible(not self._more_is_open)
        self._more.setVisible(on and self._more_is_open)


def _is_text(info: FieldInfo) -> bool:
    return re.search(r"\bstr\b", str(info.annotation)) is not None


def _input_for(name: str, info: FieldInfo) -> QWidget:
    if info.annotation is bool:
        return Switch()
    if get_origin(info.annotation) is dict:
        field = Field(_parse_headers, lambda all_: " | ".join(map(": ".join, all_.items())))
        field.setPlaceholderText("Name: value | Other: value")
        return field
    if _is_text(info):
        return text_field("None")
    if name.endswith("ms"):
        return duration_field()
    return number_field("%" * name.endswith("percent"), empty="None" * (info.default is None))


def _parse_headers(text: str) -> dict[str, str]:
    lines = [line.partition(":") for line in re.split(r"\|(?=\s*[\w-]+:)", text) if line.strip()]
    if not all(colon for _, colon, _ in lines):
        raise InputError("needs its headers as Name: value")
    return {name.strip(): value.strip() for name, _, value in lines}
