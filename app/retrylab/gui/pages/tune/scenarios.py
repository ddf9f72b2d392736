"""The scenarios that a policy must cope with, to tick."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import describe, tooltip
from retrylab.network.scenario import SCENARIOS, Scenario
from retrylab.workbench.views.fleet_values import scenarios_on_offer, title_among

_FIRST_TICKED = ("commute", "tunnel")
_HEIGHT = 150


class ScenarioList(QListWidget):
    edited = Signal()

    def __init__(self, workbench: QtWorkbench) -> None:
        super().__init__()
        self._workbench = workbench
        self._offered: dict[str, Scenario] = {}
        self.setProperty("role", "ticks")
        self.setFixedHeight(_HEIGHT)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        describe(self, "Scenarios", "The needs must hold in each that is ticked. Space ticks one.")
        self._offer({SCENARIOS.by_key[key].name for key in _FIRST_TICKED})
        self.itemChanged.connect(self.edited)

    def chosen(self) -> list[Scenario]:
        ticked = self._ticked()
        return [scenario for title, scenario in self._offered.items() if title in ticked]

    def refresh(self) -> None:
        self._offer(self._ticked())

    def tick_only(self, scenario: Scenario) -> None:
        self._offered = scenarios_on_offer(self._workbench)
        self._offer({title_among(self._offered, scenario)}, afresh=True)

    def _ticked(self) -> set[str]:
        items = map(self.item, range(self.count()))
        return {item.text() for item in items if item.checkState() == Qt.CheckState.Checked}

    def _offer(self, ticked: set[str], *, afresh: bool = False) -> None:
        """A ticked scenario stays on offer, even if its file has gone."""
        offered = scenarios_on_offer(self._workbench)
        offered |= {title: self._offered[title] for title in sorted(ticked - offered.keys())}
        if offered == self._offered and not afresh:
            return
        self._offered = offered
        with QSignalBlocker(self):
            self.clear()
            for title, scenario in offered.items():
                item = QListWidgetItem(title, self)
                state = Qt.CheckState.Checked if title in ticked else Qt.CheckState.Unchecked
                item.setCheckState(state)
                item.setToolTip(tooltip(scenario.description[:400]))
