"""Saving a comparison as a report, a picture or data."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QPushButton, QWidget

from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.comparison.simulation_file import comparison_json
from retrylab.formats.names import file_name
from retrylab.formats.storage import save_atomically
from retrylab.gui.pages.compare.charts import ChartCard
from retrylab.gui.pages.compare.results import ComparisonResults
from retrylab.gui.timeline.picture import png_bytes
from retrylab.gui.widgets.basics import add_menu, column, describe, framed, label
from retrylab.gui.widgets.dialogs import export
from retrylab.gui.widgets.tasks import spawn
from retrylab.presentation.compare_query import ComparisonAnswer
from retrylab.reports.comparison_wording import situation_text

PICTURE_WIDTH = 1100
PICTURE_SCALE = 2
_KINDS = {"HTML": "Report", "PNG": "Picture", "JSON": "Data"}


class ExportButton(QPushButton):
    def __init__(self) -> None:
        super().__init__("Export", autoDefault=False)
        self._answer: ComparisonAnswer | None = None
        describe(self, "Export the comparison")
        menu = add_menu(self)
        for kind, title in _KINDS.items():
            menu.addAction(f"{title} ({kind})…", partial(self._export, kind))
        menu.addAction(
            "Presentation that replays (HTML)…",
            self._save_decision,
        )
        self.offer(None)

    def offer(self, answer: ComparisonAnswer | None) -> None:
        self._answer = answer
        self.setEnabled(answer is not None)

    def _save_decision(self) -> None:
        if self._answer:
            save_decision(self, self._answer.comparison)

    def _export(self, kind: str) -> None:
        if answer := self._answer:
            name = file_name(
                f"comparison {answer.question.fleet.scenario.name}", f".{kind.lower()}"
            )
            write = partial(_save, answer, kind, picture_of(answer) if kind == "PNG" else None)
            spawn(self, export(self.window(), "Export the comparison", name, kind, write))


def save_decision(parent: QWidget, comparison: Comparison) -> None:
    from retrylab.presentation.decision import Decision  # slow to import
    from retrylab.presentation.replay_page import save_replay_page

    name = file_name(f"decision {comparison.fleet.scenario.name}", ".html")
    write = partial(save_replay_page, Decision(comparison))
    spawn(parent, export(parent.window(), "Save the decision", name, "HTML", write))


def picture_of(answer: ComparisonAnswer) -> QImage:
    """All of it at one size, however large the window is and wherever it is scrolled to."""
    results = ComparisonResults()
    title = label(situation_text(answer.question.fleet), "strong", wrap=True)
    sheet = framed(column(title, results, gap=10, margin=16), "page")
    sheet.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    results.show_answer(answer)
    for control in (
        results.try_fix,
        *(card.zoom_hint for card in results.findChildren(ChartCard)),
    ):
        control.hide()
    sheet.setFixedWidth(PICTURE_WIDTH)
    sheet.show()
    sheet.resize(PICTURE_WIDTH, sheet.heightForWidth(PICTURE_WIDTH))
    QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    image = QImage(sheet.size() * PICTURE_SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(PICTURE_SCALE)
    sheet.render(image)
    sheet.hide()
    sheet.deleteLater()
    return image


def _save(answer: ComparisonAnswer, kind: str, image: QImage | None, path: Path) -> None:
    if image is not None:
        content = png_bytes(image)
    elif kind == "HTML":
        from retrylab.reports.comparison import comparison_report  # slow to import

        assert answer.survival
        content = comparison_report(answer.comparison, answer.survival).encode(errors="replace")
    else:
        content = comparison_json(answer.comparison).encode(errors="replace")
    save_atomically(path, content)
