"""An input for each condition, for the live controls and for a scenario's steps alike."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from retrylab.formats.document import SomeModel, validate
from retrylab.formats.errors import InputError
from retrylab.gui.editors.conditions.profiles import NetworkChoice
from retrylab.gui.widgets.basics import STRETCH, button, column, describe, label, row
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Choice, duration_field, number_field, text_field
from retrylab.network.conditions import Handover, InjectedAnswer, RequestShare
from retrylab.network.conditions.aim import Aim
from retrylab.network.conditions.definition import ChoiceCondition, Condition, InputKind
from retrylab.network.conditions.kinds.server_delay import AimedDelay, delay_and_aim


class HandoverInput(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.kind = Choice([(False, "Resets"), (True, "Silent")])
        self.gap = duration_field()
        describe(self.kind, "Old connections", "They are reset, or silently left to hang.")
        describe(self.gap, "Handover gap", "How long the device is offline between networks.")
        self.kind.edited.connect(self.edited)
        self.gap.edited.connect(self.edited)
        self.setLayout(row(self.kind, label("offline for", "muted"), self.gap, gap=6))

    def value(self) -> Handover:
        return Handover(gap_ms=self.gap.value() or 0, silent=self.kind.value())

    def show_value(self, handover: Handover) -> None:
        self.kind.show_value(handover.silent)
        self.gap.show_value(handover.gap_ms)


class AimInput(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.field = text_field("Any, or POST /orders")
        describe(self.field, "Only for", "A method, a path or both. In a path, * is any text.")
        self.field.edited.connect(self.edited)
        self.setLayout(row(label("Only for", "muted"), self.field, gap=6))

    def fields(self) -> dict[str, Any]:
        return Aim.fields_in(self.field.value())


class DelayInput(QWidget):
    edited = Signal()

    def __init__(self, *, with_off: bool = True) -> None:
        super().__init__()
        self.delay, self.aim = duration_field(positive=not with_off), AimInput()
        describe(self.delay, "Delay", "This time is added before each answer.")
        self.delay.edited.connect(self.edited)
        self.aim.edited.connect(self.edited)
        self.setLayout(column(self.delay, self.aim, gap=4))

    def value(self) -> float | AimedDelay:
        delay = _built(AimedDelay, {"ms": self.delay.value() or 0} | self.aim.fields())
        return delay if delay.aim_text else delay.ms

    def show_value(self, value: float | AimedDelay) -> None:
        ms, aim = delay_and_aim(value)
        self.delay.show_value(ms)
        self.aim.field.show_value(aim)


class ShareInput(QWidget):
    edited = Signal()

    def __init__(self, *, with_off: bool = True) -> None:
        super().__init__()
        which = [("all", "Every request"), ("next", "The next"), ("percent", "At random")]
        self.which = Choice([("off", "Off"), *which] if with_off else which)
        self.next, self.percent = number_field("requests"), number_field("%")
        describe(self.which, "Which requests", "Only requests that get through are counted.")
        describe(self.next, "Number of requests")
        describe(self.percent, "Share of requests")
        self.next.show_value(1)
        self.percent.show_value(50)
        self.aim = AimInput()
        self._rows = column(row(self.which, self.next, self.percent, gap=6), self.aim, gap=4)
        self.setLayout(self._rows)
        self.which.edited.connect(self._show_what_applies)
        for each in (self.which, self.next, self.percent, self.aim):
            each.edited.connect(self.edited)
        self.next.hide()
        self.percent.hide()

    def value(self) -> RequestShare | None:
        return None if self.which.value() == "off" else _built(RequestShare, self._share())

    def show_value(self, share: RequestShare | None) -> None:
        self.which.show_value("all" if share else "off")
        self.aim.field.show_value(share.aim_text if share else "")
        for key, field in (("next", self.next), ("percent", self.percent)):
            if (number := getattr(share, key, None)) is not None:
                self.which.show_value(key)
                field.show_value(number)
        self._show_what_applies()

    def _share(self) -> dict[str, Any]:
        fields = {"next": self.next, "percent": self.percent}
        share = {key: field.value() for key, field in fields.items() if key == self.which.value()}
        return share | self.aim.fields()

    def _show_what_applies(self) -> None:
        self.next.setVisible(self.which.value() == "next")
        self.percent.setVisible(self.which.value() == "percent")
        self.aim.setVisible(self.which.value() != "off")


class AnswerInput(ShareInput):
    def __init__(self, *, with_off: bool = True) -> None:
        super().__init__(with_off=with_off)
        self.status, self.retry_after = number_field(), text_field("None")
        describe(self.status, "Status", "The status that is given in the endpoint's place.")
        describe(self.retry_after, "Retry-After", "Whole seconds, or an HTTP date.")
        self.status.show_value(503)
        self.status.edited.connect(self.edited)
        self.retry_after.edited.connect(self.edited)
        self._answer = QWidget()
        status, header = label("Status", "muted"), label("Retry-After", "muted")
        self.more = button("Body or another header…", self._show_more, "link")
        self._more = Form()
        self._more.add(
            "body", "Body", text_field("None"), "The answer's body, such as an error inside a 200."
        )
        self._more.add(
            "waitHeader",
            "Wait header",
            text_field("Retry-After"),
            "The name to send the wait under, such as retry-after-ms or X-RateLimit-Reset.",
        )
        self._more.edited.connect(self.edited)
        self._more.hide()
        first = row(status, self.status, header, self.retry_after, gap=6)
        self._answer.setLayout(column(first, row(self.more, STRETCH), self._more, gap=4))
        self._rows.insertWidget(1, self._answer)
        self._show_what_applies()

    def value(self) -> InjectedAnswer | None:
        if self.which.value() == "off":
            return None
        answer = {
            "status": self.status.value(),
            "retryAfter": self.retry_after.value().strip() or None,
        }
        more = {key: text for key, text in self._more.read()[0].items() if text.strip()}
        return _built(InjectedAnswer, self._share() | answer | more)

    def show_value(self, share: RequestShare | None) -> None:
        if isinstance(share, InjectedAnswer):
            self.status.show_value(share.status)
            self.retry_after.show_value(share.retry_after or "")
            header = "" if share.wait_header == "Retry-After" else share.wait_header
            self._more.show_values({"body": share.body, "waitHeader": header})
            if share.body or header:
                self._show_more()
        super().show_value(share)

    def _show_more(self) -> None:
        self._more.show()
        self.more.hide()

    def _show_what_applies(self) -> None:
        super()._show_what_applies()
        self._answer.setVisible(self.which.value() != "off")


def _built(model: type[SomeModel], data: dict[str, Any]) -> SomeModel:
    try:
        return validate(model, data)
    except InputError as error:
        field, cause = error.problems[0]
        raise InputError(f"has a {field} that {cause}") from None


def input_for(condition: Condition, *, with_off: bool = True) -> QWidget:
    """A toggle turns its condition off by itself, so its settings are made without `with_off`."""
    if isinstance(condition, ChoiceCondition):
        return Choice((value, state.name) for value, state in condition.states.items())
    makers: dict[InputKind, Callable[[], QWidget]] = {
        "network": NetworkChoice,
        "handover": HandoverInput,
        "share": lambda: ShareInput(with_off=with_off),
        "answer": lambda: AnswerInput(with_off=with_off),
        "delay": lambda: DelayInput(with_off=with_off),
    }
    return makers[condition.input_kind]()
