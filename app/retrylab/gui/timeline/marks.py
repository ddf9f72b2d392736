"""The marks of a call's row. Each kind has its own shape, so that colour is never needed."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from retrylab.gui.widgets.theme import Colours
from retrylab.workbench.views.call_row import Mark, Stretch


def colour_of(mark: Mark, scheme: Colours) -> QColor:
    named = {
        "success": scheme.success,
        "suspect": scheme.danger,
        "doubtful": scheme.doubt,
        "http": scheme.http_error,
        "network": scheme.outage,
        "running": scheme.accent,
    }
    return QColor(named.get(mark, scheme.muted))


def paint_mark(painter: QPainter, mark: Mark, box: QRectF, scheme: Colours) -> None:
    colour, half = colour_of(mark, scheme), box.height() / 2
    hollow = mark in ("running", "cancelled", "rejected")
    painter.setPen(QPen(colour, max(1.2, half / 4)) if hollow else Qt.PenStyle.NoPen)
    painter.setBrush(QColor(scheme.card) if hollow else colour)
    inner = box.adjusted(half / 5, half / 5, -half / 5, -half / 5)
    match mark:
        case "success":
            painter.drawRoundedRect(box, half, half)
        case "suspect" | "doubtful":  # a success that cannot be trusted is a ring
            painter.drawRoundedRect(box, half, half)
            painter.setBrush(QColor(scheme.card))
            painter.drawEllipse(
                QPointF(box.right() - half, box.center().y()), half / 2.2, half / 2.2
            )
        case "running":
            painter.drawRoundedRect(inner, half * 0.8, half * 0.8)
        case "http":
            painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 1.5, 1.5)
        case "network":
            painter.drawConvexPolygon(_pointed(box))
        case "cancelled":
            painter.drawRect(inner)
            painter.drawLine(
                inner.topRight(), QPointF(inner.right() - inner.height(), inner.bottom())
            )
        case "rejected":
            painter.drawLine(inner.topLeft(), inner.bottomRight())
            painter.drawLine(inner.topRight(), inner.bottomLeft())


def paint_stretch(painter: QPainter, stretch: Stretch, line: QLineF, scheme: Colours) -> None:
    colour, width, style = {
        "wait": (scheme.muted, 1, Qt.PenStyle.DashLine),
        "to_come": (scheme.outline, 1, Qt.PenStyle.DashLine),
        "hold": (scheme.outage, 2, Qt.PenStyle.DotLine),
    }[stretch]
    painter.setPen(QPen(QColor(colour), width, style, Qt.PenCapStyle.FlatCap))
    painter.drawLine(line)


def _pointed(box: QRectF) -> list[QPointF]:
    """A diamond, stretched in the middle when the attempt is long."""
    half, middle = box.height() / 2, box.center().y()
    left, right = box.left() + half, box.right() - half
    return [
        QPointF(box.left(), middle),
        QPointF(left, box.top()),
        QPointF(right, box.top()),
        QPointF(box.right(), middle),
        QPointF(right, box.bottom()),
        QPointF(left, box.bottom()),
    ]
