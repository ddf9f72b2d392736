"""Everything that a comparison shows, from its verdict down."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from retrylab.fleet.comparison.libraries import library_of
from retrylab.fleet.comparison.survival import OUTAGE_TITLES, Survival
from retrylab.formats.names import one_line
from retrylab.gui.pages.compare.charts import ChartCard
from retrylab.gui.pages.compare.devices import DevicesCard
from retrylab.gui.pages.compare.measures_table import FiguresCard, named
from retrylab.gui.pages.simulation.grid import Grid
from retrylab.gui.widgets.basics import (
    STRETCH,
    Grow,
    button,
    column,
    describe,
    framed,
    label,
    literal,
    paragraph,
    row,
)
from retrylab.gui.widgets.inputs import Choice
from retrylab.policy.model import Policy
from retrylab.presentation.compare_query import ComparisonAnswer
from retrylab.reports import comparison_charts as charts
from retrylab.reports.comparison_wording import SURVIVAL_LEAD, survived_text

_LONGEST_NAME = 40


class ComparisonResults(QWidget):
    fix_asked = Signal(int, Policy)
    """The place of a policy that keeps the server down, and that policy with its fix."""

    def __init__(self, *extra_cards: QWidget) -> None:
        super().__init__()
        self._fix: tuple[int, Policy] | None = None
        self.notice = paragraph()
        self._notice_card = framed(column(self.notice, margin=(12, 6, 12, 6)), "warning")
        self.try_fix = button("", self._ask_for_fix, "link", "Add it to the comparison.")
        self.headline = paragraph("The verdict will appear here.", "verdict")
        self.details, self.library_notes = paragraph(), paragraph(role="muted")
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
        words = column(self.headline, self.details, row(self.try_fix, STRETCH), gap=4)
        verdict = framed(column(words, margin=(12, 10, 12, 10)))
        plots = row(Grow(self.load), Grow(self.served))
        self._later = (self.figures, *extra_cards, self.survival, self.devices)
        self.setLayout(
            column(self._notice_card, verdict, plots, *self._later, self.libraries, STRETCH)
        )
        for card in (*self._later, self.libraries, self._notice_card, self.try_fix):
            card.hide()

    def show_answer(self, answer: ComparisonAnswer) -> None:
        comparison, names = answer.comparison, answer.comparison.names
        self.notice.setText(answer.notice)
        self._notice_card.setVisible(bool(answer.notice))
        self.headline.setText(
            f"{'Estimate: ' if answer.notice else ''}{comparison.verdict.headline}"
        )
        remarks = filter(None, (" ".join(comparison.verdict.details), *comparison.verdict.cautions))
        # Without the word joiner, a line may end in the middle of "2,000/s".
        self.details.setText("\n".join(remarks).replace("/s", "/\u2060s"))
        self.details.setVisible(bool(comparison.verdict.remarks))
        self._offer_fix(answer)
        self.load.show_chart(answer.load, names)
        self.served.show_chart(answer.served, names)
        self.figures.show_comparison(comparison)
        if answer.survival:
            self._show_survival(answer.survival, names)
        self.devices.show_comparison(comparison)
        libraries = dict.fromkeys(filter(None, map(library_of, answer.question.policies)))
        self.library_notes.setText(
            "\n\n".join(f"{each.title}. {' '.join(each.differences)}" for each in libraries)
        )
        self.libraries.setVisible(bool(libraries))
        for card in self._later:
            card.setVisible(answer.survival is not None or card in (self.figures, self.devices))

    def _show_survival(self, survival: Survival, names: list[str]) -> None:
        self.outage_kind.show_value(survival.kind)
        self.survival.show_chart(charts.survival_chart(survival), names)
        self.survived.show_rows(
            [
                [named(place, name), label(survived_text(survival, place), "strong")]
                for place, name in enumerate(names)
            ]
        )

    def _offer_fix(self, answer: ComparisonAnswer) -> None:
        self._fix = None
        for place, storm in enumerate(answer.comparison.storms):
            if storm and storm.fix and not self._fix:
                name = one_line(answer.comparison.names[place], _LONGEST_NAME)
                fixed = storm.fix.policy.model_copy(update={"name": f"{name} (fixed)"})
                if fixed not in answer.question.policies:
                    self._fix = place, fixed
                    text = f"Compare {name} with this change"
                    self.try_fix.setText(literal(text))
                    self.try_fix.setAccessibleName(text)
        self.try_fix.setVisible(self._fix is not None)

    def _ask_for_fix(self) -> None:
        if self._fix:
            self.fix_asked.emit(*self._fix)
