import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QHelpEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from retrylab.gui.charts.marks import Bars, Line
from retrylab.gui.charts.plots import Plot
from retrylab.gui.charts.series import LETTERS, series_pen
from retrylab.gui.widgets import theme


@pytest.fixture
def plot(qtbot):
    plot = Plot("Test")
    qtbot.addWidget(plot)
    plot.resize(400, 240)
    plot.show()
    yield plot
    theme.set_appearance("system")


def colour_at(plot, x, y):
    image = plot.grab().toImage()
    return image.pixelColor((plot.canvas().point(x, y) * image.devicePixelRatio()).toPoint()).name()


@pytest.mark.parametrize("appearance", ["light", "dark"])
def test_marks_are_where_the_axes_say_in_the_colours_of_the_moment(qtbot, plot, appearance):
    plot.show_marks(Bars([0, 1000, 2000], [10, 100]))
    theme.set_appearance(appearance)
    scheme = theme.colours()
    qtbot.waitUntil(lambda: colour_at(plot, 1500, 97) == scheme.accent)
    assert colour_at(plot, 1500, 104) == colour_at(plot, 500, 13) == scheme.card


def test_no_two_series_share_their_dashes_or_their_colour():
    pens = [series_pen(series) for series in range(len(LETTERS))]
    assert len({tuple(pen.dashPattern()) for pen in pens}) == len(LETTERS)
    assert len(set(theme.LIGHT.series)) == len(set(theme.DARK.series)) == len(LETTERS)


def test_labels_that_want_one_spot_do_not_cover_each_other(plot):
    canvas, spots = plot.canvas(), [QPointF(100 + 8 * step, 100) for step in range(9)]
    first, second = (canvas.place(16, 16, spots) for _ in range(2))
    assert not first.intersects(second)


def test_the_readout_stays_while_the_pointer_rests(qtbot, plot):
    plot.set_readout(lambda *_: "text")
    plot.show_marks(Line([0, 6000], [0, 1]))
    QTest.keyClick(plot, Qt.Key.Key_Right)
    resting = QHelpEvent(QEvent.Type.ToolTip, QPoint(200, 99), plot.mapToGlobal(QPoint(200, 99)))
    QApplication.sendEvent(plot.viewport(), resting)
    qtbot.wait(500)  # a tooltip is hidden 300 ms after it is told to go
    assert QToolTip.isVisible()


def test_the_arrow_keys_read_out_values(plot):
    asked = []
    plot.set_readout(lambda x, _: asked.append(x) or "text")
    plot.show_marks(Line([0, 6000], [0, 1]))
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Right, Qt.Key.Key_Left, Qt.Key.Key_Left):
        QTest.keyClick(plot, key)
    assert asked == [0, 100, 0, 0]
