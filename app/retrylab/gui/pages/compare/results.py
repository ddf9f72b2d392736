"""Everything that a comparison shows, from its verdict down."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from retrylab.fleet.comparison.libraries import library_of
from retrylab.fleet.comparison.survival import OUTAGE_TITLES, Survival
from retrylab.gui.pages.compare.charts import ChartCard
from retrylab.gui.pages.compare.devices import DevicesCard
from retrylab.gui.pages.compare.measures_table import FiguresCard, named
from retrylab.gui.pages.simulation.grid import Grid
from retrylab.gui.widgets.basics import (
    STRETCH,
    button,
    column,
    describe,
    framed,
    label,
    literal,
    row,
)
from retrylab.gui.widgets.inputs import Choice
from retrylab.policy.model import Policy
from retrylab.reports import comparison_charts as charts
from retrylab.reports.comparison_wording import SURVIVAL_LEAD, survived_text
from retrylab.workbench.views.compare_query import ComparisonAnswer

_LONGEST_NAME = 40


class Results(QWidget):
    cure_asked = Signal(int, Policy)
    """The place of a policy that keeps the server down, and that policy with its cure."""

    def __init__(self, *extra_cards: QWidget) -> None:
        super().__init__()
        self._cure: tuple[int, Policy] | None = None
        self.notice = label(wrap=True)
        self.notice.setMinimumWidth(1)
        self._notice_card = framed(column(self.notice, margin=(12, 6, 12, 6)), "warning")
        self.try_cure = button("", self._ask_for_cure, "link", "Add it to the comparison.")
        self.headline = label("The verdict will appear here.", "verdict", wrap=True)
        self.details = label(wrap=True)
        self.library_notes = label(role="muted", wrap=True)
        for text in (self.headline, self.details, self.library_notes):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            text.setMinimumWidth(1)
        self.load = ChartCard(charts.LOAD_TITLE, charts.LOAD_CAPTION, of_shares=False)
        self.served = ChartCard(charts.SERVED_TITLE, charts.SERVED_CAPTION)
        self.load.plot.span_asked.connect(self.served.show_span)
        self.served.plot.span_asked.connect(self.load.show_span)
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
        words = column(self.headline, self.details, row(self.try_cure, STRETCH), gap=4)
        verdict = framed(column(words, margin=(12, 10, 12, 10)))
        plots = row(self.load, self.served)
        plots.setStretch(0, 1)
        plots.setStretch(1, 1)
        self._later = (self.figures, *extra_cards, self.survival, self.devices)
        self.setLayout(
            column(self._notice_card, verdict, plots, *self._later, self.libraries, STRETCH)
        )
        for card in (*self._later, self.libraries, self._notice_card, self.try_cure):
            card.hide()

    def show_study(self, study: ComparisonAnswer) -> None:
        comparison, names = study.comparison, study.comparison.names
        self.notice.setText(study.notice)
        self._notice_card.setVisible(bool(study.notice))
        self.headline.setText(
            f"{'Estimate: ' if study.notice else ''}{comparison.verdict.headline}"
        )
        remarks = filter(None, (" ".join(comparison.verdict.details), *comparison.verdict.cautions))
        # Without the word joiner, a line may end in the middle of "2,000/s".
        self.details.setText("\n".join(remarks).replace("/s", "/\u2060s"))
        self.details.setVisible(bool(comparison.verdict.remarks))
        self._offer_cure(study)
        self.load.show_chart(study.load, names)
        self.served.show_chart(study.served, names)
        self.figures.show_comparison(comparison)
        if study.survival:
            self._show_survival(study.survival, names)
        self.devices.show_comparison(comparison)
        libraries = dict.fromkeys(filter(None, map(library_of, study.question.policies)))
        self.library_notes.setText(
            "\n\n".join(f"{each.title}. {' '.join(each.differences)}" for each in libraries)
        )
        self.libraries.setVisible(bool(libraries))
        for card in self._later:
            card.setVisible(study.survival is not None or card in (self.figures, self.devices))

    def _show_survival(self, survival: Survival, names: list[str]) -> None:
        self.outage_kind.show_value(survival.kind)
        self.survival.show_chart(charts.survival_chart(survival), names)
        self.survived.show_rows(
            [
                [named(place, name), label(survived_text(survival, place), "strong")]
                for place, name in enumerate(names)
            ]
        )

    def _offer_cure(self, study: ComparisonAnswer) -> None:
        self._cure = None
        for place, storm in enumerate(study.comparison.storms):
            if storm and storm.cure and not self._cure:
                name = " ".join(study.comparison.names[place].split())[:_LONGEST_NAME]
                cured = storm.cure.policy.model_copy(update={"name": f"{name} (fixed)"})
                if cured not in study.question.policies:
                    self._cure = place, cured
                    text = f"Compare {name} with this change"
                    self.try_cure.setText(literal(text))
                    self.try_cure.setAccessibleName(text)
        self.try_cure.setVisible(self._cure is not None)

    def _ask_for_cure(self) -> None:
        if self._cure:
            self.cure_asked.emit(*self._cure)
