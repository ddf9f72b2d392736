"""An input for each condition, for the live controls and for a scenario's steps alike."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from retrylab.gui.editors.conditions.fault_input import FaultInput
from retrylab.gui.editors.conditions.profiles import NetworkChoice
from retrylab.gui.widgets.basics import describe, label, row
from retrylab.gui.widgets.inputs import Choice, duration_field
from retrylab.network.conditions import Handover
from retrylab.network.conditions.definition import ChoiceCondition, Condition
from retrylab.network.conditions.kinds.drop_streams import StreamDrop
from retrylab.network.conditions.request_fault import RequestFaultCondition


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


class StreamDropInput(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.kind = Choice([(False, "Reset them"), (True, "Let them go quiet")])
        describe(self.kind, "Open streams", "They are reset, or silently left to hang.")
        self.kind.edited.connect(self.edited)
        self.setLayout(row(self.kind))

    def value(self) -> StreamDrop:
        return StreamDrop(silent=self.kind.value())

    def show_value(self, drop: StreamDrop | None) -> None:
        self.kind.show_value(bool(drop and drop.silent))


def input_for(condition: Condition, *, with_off: bool = True) -> QWidget:
    """A toggle turns its condition off by itself, so its settings are made without `with_off`."""
    if isinstance(condition, ChoiceCondition):
        return Choice((value, state.name) for value, state in condition.states.items())
    if isinstance(condition, RequestFaultCondition):
        return FaultInput(condition, with_off=with_off)
    inputs: dict[str, Callable[[], QWidget]] = {
        "network": NetworkChoice,
        "handover": HandoverInput,
        "drop_streams": StreamDropInput,
    }
    return inputs[condition.key]()
