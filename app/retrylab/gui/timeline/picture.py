"""A whole run as one image, to attach to a bug report."""

from PySide6.QtCore import QBuffer, QPointF, QSize
from PySide6.QtGui import QColor, QFont, QImage, QImageWriter, QPainter

from retrylab.analysis.naming import run_set_up, run_title
from retrylab.formats.units import counted
from retrylab.gui.timeline.frame import Frame
from retrylab.gui.timeline.lanes import paint_backdrop
from retrylab.gui.timeline.legend import paint_legend
from retrylab.gui.timeline.rows import paint_rows
from retrylab.record.model.run import Run
from retrylab.workbench.views.viewport import Viewport

WIDTH, HEAD, FOOT, AROUND_ROWS = 1280, 58, 30, 78
MAX_ROWS_HEIGHT = 2000
SHARPNESS = 2


def png_of(run: Run, font: QFont) -> bytes:
    size = QSize(WIDTH, AROUND_ROWS + min(max(len(run.calls), 12) * 24, MAX_ROWS_HEIGHT))
    view = Viewport(mode="fit", thin_rows=True, rest_ms=run.calls_end_ms())
    frame = Frame(run, run.end_ms, view, size, font)
    frame.is_record = True
    image = QImage((size + QSize(0, HEAD + FOOT)) * SHARPNESS, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(SHARPNESS)
    image.fill(QColor(frame.colours.card))
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(font)
        for text, colour, y in zip(
            _heading(frame), (frame.colours.text, frame.colours.muted), (24, 44), strict=True
        ):
            painter.setPen(QColor(colour))
            painter.drawText(QPointF(12, y), text)
        painter.translate(0, HEAD)
        paint_backdrop(painter, frame)
        paint_rows(painter, frame, None, None)
        painter.translate(frame.rows.left(), size.height())
        paint_legend(painter, font, QSize(WIDTH, FOOT), has_breaker=not run.inferred)
    return png_bytes(image)


def png_bytes(image: QImage) -> bytes:
    buffer = QBuffer()
    QImageWriter(buffer, b"png").write(image)
    return bytes(buffer.data().data())


def _heading(frame: Frame) -> tuple[str, str]:
    run, counts, shown = frame.run, frame.run.metrics, len(frame.visible_rows)
    others = f"{counts.failed:,} failed" if run.inferred else f"{counts.rejected:,} rejected"
    figures = (
        f"{counts.succeeded:,} of {counted(counts.calls, 'call')} succeeded, "
        f"{counts.succeeded_after_retry:,} saved by a retry, {others}, "
        f"{counted(counts.attempts, 'attempt')}."
    )
    if shown < counts.calls:
        figures += f" Only the first {shown:,} calls are drawn."
    if run.inferred:
        figures += " The grouping of attempts into calls is inferred."
    return f"{run_title(run)[:100]}  ·  {run_set_up(run)[:140]}", figures
