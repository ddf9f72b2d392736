"""Saving a comparison as a report, a picture or data."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QPushButton

from retrylab.fleet.comparison.simulation_file import comparison_json
from retrylab.formats.names import file_name
from retrylab.formats.storage import save_atomically
from retrylab.gui.pages.compare.charts import ChartCard
from retrylab.gui.pages.compare.results import Results
from retrylab.gui.timeline.picture import png_bytes
from retrylab.gui.widgets.basics import add_menu, column, describe, framed, label
from retrylab.gui.widgets.dialogs import file_to_save
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import notify
from retrylab.reports.comparison_wording import situation_text
from retrylab.workbench.views.compare_query import ComparisonAnswer

PICTURE_WIDTH = 1100
PICTURE_SCALE = 2
_KINDS = {
    ".html": ("Report (HTML)…", "HTML (*.html)"),
    ".png": ("Picture (PNG)…", "PNG (*.png)"),
    ".json": ("Data (JSON)…", "JSON (*.json)"),
}


class ExportButton(QPushButton):
    def __init__(self) -> None:
        super().__init__("Export", autoDefault=False)
        self._study: ComparisonAnswer | None = None
        describe(self, "Export the comparison")
        menu = add_menu(self)
        for suffix, (title, _) in _KINDS.items():
            menu.addAction(title, partial(self._start, suffix))
        menu.addAction("Presentation that replays (HTML)…", self._save_decision)
        self.offer(None)

    def offer(self, study: ComparisonAnswer | None) -> None:
        self._study = study
        self.setEnabled(study is not None)

    def _start(self, suffix: str) -> None:
        if self._study:
            spawn(self, self._export(self._study, suffix))

    def _save_decision(self) -> None:
        from retrylab.gui.pages.present.saving import save_decision
        from retrylab.presentation.decision import Decision

        if self._study:
            spawn(self, save_decision(self, Decision(self._study.comparison)))

    async def _export(self, study: ComparisonAnswer, suffix: str) -> None:
        name = file_name(f"comparison {study.question.fleet.scenario.name}", suffix)
        path = await file_to_save(self.window(), "Export the comparison", name, _KINDS[suffix][1])
        if path:
            image = picture_of(study) if suffix == ".png" else None
            await in_thread(partial(_save, path, study, suffix, image), must_finish=True)
            notify(self, f"Saved {path}")


def picture_of(study: ComparisonAnswer) -> QImage:
    """All of it at one size, however large the window is and wherever it is scrolled to."""
    results = Results()
    title = label(situation_text(study.question.fleet), "strong", wrap=True)
    sheet = framed(column(title, results, gap=10, margin=16), "page")
    sheet.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    results.show_study(study)
    for control in (
        results.try_cure,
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


def _save(path: Path, study: ComparisonAnswer, suffix: str, image: QImage | None) -> None:
    if image is not None:
        content = png_bytes(image)
    elif suffix == ".html":
        from retrylab.reports.comparison import comparison_report  # slow to import

        assert study.survival
        content = comparison_report(study.comparison, study.survival).encode(errors="replace")
    else:
        content = comparison_json(study.comparison).encode(errors="replace")
    save_atomically(path, content)
