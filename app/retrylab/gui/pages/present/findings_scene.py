"""A slide for each finding in an app."""

from collections.abc import Sequence

from PySide6.QtWidgets import QStackedLayout

from retrylab.analysis.calls.findings import FINDING_KINDS, AnyFinding, finding_label
from retrylab.gui.pages.present.scaled_text import ScaledText
from retrylab.gui.pages.present.scene import Scene, SceneStatus
from retrylab.gui.pages.present.slides import Slide
from retrylab.gui.widgets.basics import STRETCH, column, framed, row


class FindingsScene(Scene):
    def __init__(self, findings: Sequence[AnyFinding]) -> None:
        super().__init__("")
        self.pages = QStackedLayout(self)
        known = [each for each in findings if each.code in FINDING_KINDS]
        for number, finding in enumerate(known, 1):
            slide = self._slide(finding, f"{number} of {len(known)}")
            slide.onward.setEnabled(number < len(known))
            self.pages.addWidget(slide)

    @property
    def status(self) -> SceneStatus:
        return SceneStatus("What we found in the app")

    def onward(self) -> None:
        self.pages.setCurrentIndex(min(self.pages.currentIndex() + 1, self.pages.count() - 1))

    def back(self) -> None:
        self.pages.setCurrentIndex(max(self.pages.currentIndex() - 1, 0))

    def _slide(self, finding: AnyFinding, place: str) -> Slide:
        kind = FINDING_KINDS[finding.code]
        cards = (
            framed(column(ScaledText("bigName", title), ScaledText("caption", text, 6)), "side")
            for title, text in (("What we saw", finding.summary), ("The usual fix", kind.fix))
        )
        return Slide(
            STRETCH,
            ScaledText("lead", f"{finding_label(finding)} in {finding.operation}"),
            ScaledText("display", kind.for_user, 2),
            row(*cards, gap=20),
            note=f"Finding {place}",
            back=("Back", self.back),
            onward=("Next finding", self.onward),
        )
