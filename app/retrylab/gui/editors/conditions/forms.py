"""An input for each condition, for the live controls and for a scenario's steps alike."""

from collections.abc import Callable
from typing import Any, NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from retrylab.formats.document import SomeModel, validate
from retrylab.formats.errors import InputError
from retrylab.gui.editors.conditions.profiles import NetworkChoice
from retrylab.gui.widgets.basics import column, describe, label, row
from retrylab.gui.widgets.inputs import Choice, duration_field, number_field, text_field
from retrylab.network.conditions import Handover, InjectedAnswer, RequestShare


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
        self._rows = column(row(self.which, self.next, self.percent, gap=6), gap=4)
        self.setLayout(self._rows)
        self.which.edited.connect(self._show_what_applies)
        for each in (self.which, self.next, self.percent):
            each.edited.connect(self.edited)
        self.next.hide()
        self.percent.hide()

    def value(self) -> RequestShare | None:
        return None if self.which.value() == "off" else _built(RequestShare, self._share())

    def show_value(self, share: RequestShare | None) -> None:
        self.which.show_value("all" if share else "off")
        for key, field in (("next", self.next), ("percent", self.percent)):
            if (number := getattr(share, key, None)) is not None:
                self.which.show_value(key)
                field.show_value(number)
        self._show_what_applies()

    def _share(self) -> dict[str, Any]:
        fields = {"next": self.next, "percent": self.percent}
        return {key: field.value() for key, field in fields.items() if key == self.which.value()}

    def _show_what_applies(self) -> None:
        self.next.setVisible(self.which.value() == "next")
        self.percent.setVisible(self.which.value() == "percent")


class StandInInput(ShareInput):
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
        self._answer.setLayout(row(status, self.status, header, self.retry_after, gap=6))
        self._rows.addWidget(self._answer)
        self._show_what_applies()

    def value(self) -> InjectedAnswer | None:
        if self.which.value() == "off":
            return None
        answer = {
            "status": self.status.value(),
            "retryAfter": self.retry_after.value().strip() or None,
        }
        return _built(InjectedAnswer, self._share() | answer)

    def show_value(self, share: RequestShare | None) -> None:
        if isinstance(share, InjectedAnswer):
            self.status.show_value(share.status)
            self.retry_after.show_value(share.retry_after or "")
        super().show_value(share)

    def _show_what_applies(self) -> None:
        super()._show_what_applies()
        self._answer.setVisible(self.which.value() != "off")


def _built(model: type[SomeModel], data: dict[str, Any]) -> SomeModel:
    try:
        return validate(model, data)
    except InputError as error:
        field, cause = error.problems[0]
        raise InputError(f"has a {field} that {cause}") from None


class Condition(NamedTuple):
    title: str
    make_input: Callable[[], QWidget]
    help_text: str


# By their names in Conditions.
CONDITIONS = {
    "network": Condition(
        "Network", NetworkChoice, "A change between Wi-Fi and cellular is a handover."
    ),
    "handover": Condition(
        "Handover", HandoverInput, "What a change between Wi-Fi and cellular does."
    ),
    "signal": Condition(
        "Signal",
        lambda: Choice([("ok", "Fine"), ("lost", "Signal lost"), ("dead", "Dead zone")]),
        "Lost: attempts fail at once. Dead zone: full bars, but nothing moves.",
    ),
    "dns": Condition(
        "DNS",
        lambda: Choice([("ok", "Works"), ("fail", "DNS fails")]),
        "Idle connections are dropped, and no new one can be made.",
    ),
    "carrier": Condition(
        "Carrier",
        lambda: Choice([("ok", "Lets through"), ("blocked", "Carrier block")]),
        "On cellular only: open connections are reset, and new ones refused.",
    ),
    "lose_responses": Condition(
        "Lose response", ShareInput, "The endpoint gets the request, but its answer never arrives."
    ),
    "server": Condition(
        "Server error",
        StandInInput,
        "This answer is given in the endpoint's place, which sees nothing.",
    ),
    "server_delay_ms": Condition("Slow server", duration_field, "Added before each answer."),
    "app": Condition(
        "App",
        lambda: Choice([("foreground", "Foreground"), ("background", "Background")]),
        "The user leaves the app. The policy says whether calls are then cancelled.",
    ),
}
