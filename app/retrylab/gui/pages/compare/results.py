"""Everything that a comparison shows, from its verdict down."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from retrylab.export.reports import comparison_charts as charts
from retrylab.export.reports.comparison_wording import SURVIVAL_LEAD, survived_text
from retrylab.fleet.comparison.libraries import library_of
from retrylab.fleet.comparison.survival import OUTAGE_TITLES
from retrylab.gui.pages.compare.charts import ChartCard
from retrylab.gui.pages.compare.devices import DevicesCard
from retrylab.gui.pages.compare.measures_table import FiguresCard, named
from retrylab.gui.pages.compare.query import ComparisonAnswer
from retrylab.gui.pages.simulation.grid import Grid
from retrylab.gui.widgets.basics import STRETCH, column, describe, framed, label, row
from retrylab.gui.widgets.inputs import Choice


class Results(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.headline = label("The verdict will appear here.", "verdict", wrap=True)
        self.details = label(wrap=True)
        self.library_notes = label(role="muted", wrap=True)
        for text in (self.headline, self.details, self.library_notes):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            text.setMinimumWidth(1)
        self.load = ChartCard(charts.LOAD_TITLE, charts.LOAD_CAPTION, of_shares=False)
        self.served = ChartCard(charts.SERVED_TITLE, charts.SERVED_CAPTION)
        self.figures = FiguresCard()
        self.outage_kind = Choice(OUTAGE_TITLES.items())
        self.outage_kind.setFixedWidth(140)
        describe(self.outage_kind, "Kind of outage")
        self.survival = ChartCard(
            charts.SURVIVAL_TITLE, charts.SURVIVAL_CAPTION, self.outage_kind, lead="An outage of"
        )
        self.survived = Grid("Outages survived")
        self.survived.setFixedWidth(290)
        lead = label(SURVIVAL_LEAD.upper(), "heading")
        self.survival.body.addLayout(column(lead, self.survived, STRETCH, margin=(8, 10, 8, 0)))
        self.devices = DevicesCard()
        title = label("Where these presets differ from the real libraries", "strong")
        self.libraries = framed(column(title, self.library_notes, gap=4, margin=(12, 8, 12, 10)))
        verdict = framed(column(self.headline, self.details, gap=4, margin=(12, 10, 12, 10)))
        plots = row(self.load, self.served)
        plots.setStretch(0, 1)
        plots.setStretch(1, 1)
        self._later = (self.figures, self.survival, self.devices)
        self.setLayout(column(verdict, plots, *self._later, self.libraries, STRETCH))
        for card in (*self._later, self.libraries):
            card.hide()

    def show_study(self, study: ComparisonAnswer) -> None:
        comparison, names = study.comparison, study.comparison.names
        self.headline.setText(comparison.verdict.headline)
        # Without the word joiner, a line may end in the middle of "2,000/s".
        self.details.setText(" ".join(comparison.verdict.details).replace("/s", "/\u2060s"))
        self.details.setVisible(bool(comparison.verdict.details))
        self.load.show_chart(study.load, names)
        self.served.show_chart(study.served, names)
        self.figures.show_comparison(comparison)
        self.outage_kind.show_value(study.survival.kind)
        self.survival.show_chart(charts.survival_chart(study.survival), names)
        self.survived.show_rows(
            [
                [named(place, name), label(survived_text(study.survival, place), "strong")]
                for place, name in enumerate(names)
            ]
        )
        self.devices.show_comparison(comparison)
        libraries = dict.fromkeys(filter(None, map(library_of, study.question.policies)))
        self.library_notes.setText(
            "\n\n".join(f"{each.title}. {' '.join(each.differences)}" for each in libraries)
        )
        self.libraries.setVisible(bool(libraries))
        for card in self._later:
            card.show()
