"""A whole run as one image, to attach to a bug report."""

from PySide6.QtCore import QBuffer, QPointF, QSize
from PySide6.QtGui import QColor, QFont, QImage, QImageWriter, QPainter

from retrylab.formats.units import counted
from retrylab.gui.timeline.frame import Frame
from retrylab.gui.timeline.lanes import paint_backdrop
from retrylab.gui.timeline.legend import paint_legend
from retrylab.gui.timeline.rows import paint_rows
from retrylab.gui.timeline.viewport import Viewport
from retrylab.record.model.run import Run

WIDTH, HEAD, FOOT, AROUND_ROWS = 1280, 58, 30, 78
MAX_ROWS_HEIGHT = 2000
SHARPNESS = 2


def png_of(run: Run, font: QFont) -> bytes:
    size = QSize(WIDTH, AROUND_ROWS + min(max(len(run.calls), 12) * 24, MAX_ROWS_HEIGHT))
    frame = Frame(run, run.end_ms, Viewport(mode="fit", thin_rows=True), size, font)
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
        paint_legend(painter, font, QSize(WIDTH, FOOT))
    return png_bytes(image)


def png_bytes(image: QImage) -> bytes:
    buffer = QBuffer()
    QImageWriter(buffer, b"png").write(image)
    return bytes(buffer.data().data())


def _heading(frame: Frame) -> tuple[str, str]:
    run, counts, shown = frame.run, frame.run.metrics, len(frame.visible_calls)
    scenario = f"scenario {run.scenario.name}" if run.scenario else "no scenario"
    return (
        f"{run.request.method} {run.request.url[:100]}  ·  policy {run.policy.name[:60]}, "
        f"{scenario[:60]}, seed {run.seed}",
        f"{counts.succeeded:,} of {counted(counts.calls, 'call')} succeeded, "
        f"{counts.succeeded_after_retry:,} saved by a retry, {counts.rejected:,} rejected, "
        f"{counted(counts.attempts, 'attempt')}"
        + (f". Only the first {shown:,} calls are drawn." if shown < counts.calls else "."),
    )
