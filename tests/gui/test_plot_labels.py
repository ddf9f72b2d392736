from retrylab.gui.charts.marks import Canvas, Dots
from retrylab.gui.charts.plots import Plot


def test_a_label_does_not_hide_a_dot(qtbot, monkeypatch):
    qtbot.addWidget(plot := Plot("Trials"))
    plot.resize(400, 300)
    plot.show()
    named = Dots([50], [50], label="Mobile default")
    plot.show_marks(named, x=(0, 100), y=(0, 100))
    placed, place = [], Canvas.place
    monkeypatch.setattr(Canvas, "place", lambda *given: placed.append(place(*given)) or placed[-1])
    plot.grab()
    usual = placed[-1].center()
    x, y = plot.canvas().values(usual)
    plot.show_marks(named, Dots([x], [y]), x=(0, 100), y=(0, 100))
    plot.grab()
    assert not placed[-1].contains(usual)
