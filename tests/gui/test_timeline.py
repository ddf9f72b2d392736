import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from retrylab.gui.timeline.hover import hover_text
from retrylab.gui.timeline.panel import TimelinePanel
from retrylab.gui.timeline.rows import caption_place
from retrylab.gui.widgets import theme
from retrylab.record.model.entries import Attempt, BreakerChange, CallRecord, Hold
from retrylab.workbench.views.call_row import call_row_of
from retrylab.workbench.views.viewport import Viewport
from support.made_up import steady_run
from support.observed import add_attempt, add_call, app_run, ended, request
from support.window import press

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def panel(qtbot):
    panel = TimelinePanel("Press Send.")
    qtbot.addWidget(panel)
    panel.resize(1000, 400)
    panel.timeline.show_run(steady_run(10))
    with qtbot.waitExposed(panel):
        panel.show()
    return panel


def point_of(timeline, ms, call):
    frame = timeline.frame()
    return QPointF(frame.x(ms), frame.row_top(frame.shown.row_of(call)) + frame.row_height / 2)


def colour_at(timeline, point):
    return (
        timeline.grab().toImage().pixelColor(point.toPoint() * timeline.devicePixelRatio()).name()
    )


def turn_wheel(timeline, point, notches, modifiers=Qt.KeyboardModifier.NoModifier):
    turn = QPoint(0, 120 * notches)
    event = QWheelEvent(
        point,
        point,
        QPoint(),
        turn,
        Qt.MouseButton.NoButton,
        modifiers,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(timeline, event)


@pytest.mark.parametrize("appearance", ["light", "dark"])
def test_attempts_network_and_breaker_are_painted_at_their_times(panel, appearance):
    timeline = panel.timeline
    timeline.run.apply(BreakerChange(3000, "open"))
    theme.set_appearance(appearance)
    try:
        scheme, frame = theme.colours(), timeline.frame()
        assert colour_at(timeline, point_of(timeline, 1450, 2)) == scheme.http_error
        assert colour_at(timeline, point_of(timeline, 3450, 2)) == scheme.success
        network, breaker = frame.network_lane.top() + 3, frame.breaker_lane.top() + 3
        assert colour_at(timeline, QPointF(frame.x(1700), network)) == scheme.wifi
        assert colour_at(timeline, QPointF(frame.x(1900), network)) == scheme.outage
        assert colour_at(timeline, QPointF(frame.x(2900), breaker)) == scheme.closed
        assert colour_at(timeline, QPointF(frame.x(3100), breaker)) == scheme.http_error
    finally:
        theme.set_appearance("system")


def calls_in(frame):
    return [frame.shown[row].call for row in frame.visible_rows]


def test_a_click_selects_and_the_arrow_keys_move_on(qtbot, panel):
    timeline = panel.timeline
    qtbot.mouseClick(timeline, LEFT, pos=point_of(timeline, 2000, 3).toPoint())
    assert timeline.selection == 3
    qtbot.keyClick(timeline, Qt.Key.Key_Down)
    assert timeline.selection == 4


def test_the_wheel_zooms_about_the_pointer(panel):
    timeline = panel.timeline
    point = point_of(timeline, 3000, 2)
    turn_wheel(timeline, point, 2)
    assert timeline.viewport.span_ms == pytest.approx(10_000 / 1.4**2)
    assert timeline.frame().ms(point.x()) == pytest.approx(3000)
    assert not panel.follow.isChecked()


def test_dragging_pans_and_selects_nothing(qtbot, panel):
    timeline = panel.timeline
    start, end = (point_of(timeline, ms, 2).toPoint() for ms in (3000, 2000))
    qtbot.mousePress(timeline, LEFT, pos=start)
    qtbot.mouseMove(timeline, end)
    qtbot.mouseRelease(timeline, LEFT, pos=end)
    assert timeline.viewport.start_ms == pytest.approx(1000, abs=20)
    assert timeline.selection is None


def test_following_keeps_the_present_and_the_newest_call_in_view(panel):
    timeline, run = panel.timeline, steady_run(300)
    timeline.show_run(run, 40_000)
    frame = timeline.frame()
    assert frame.view.start_ms < 40_000 < frame.view.end_ms
    assert calls_in(frame)[-1] == 200
    turn_wheel(timeline, point_of(timeline, 39_000, 195), 1)
    timeline.show_run(run, 50_000)
    assert calls_in(timeline.frame())[-1] < 200
    press(panel, "Follow")
    assert calls_in(timeline.frame())[-1] == 250


def test_fit_all_shows_every_call_of_a_hundred(panel):
    panel.timeline.show_run(run := steady_run(100))
    press(panel, "Fit all")
    frame = panel.timeline.frame()
    assert calls_in(frame) == [*range(100)]
    assert frame.view.start_ms == 0 < run.end_ms < frame.view.end_ms


def test_revealing_a_call_brings_it_into_view(panel):
    panel.timeline.show_run(steady_run(300))
    panel.timeline.reveal(7)
    frame = panel.timeline.frame()
    assert 7 in calls_in(frame)
    assert frame.view.start_ms <= 1400 < frame.view.end_ms


def test_hovering_explains_an_attempt_and_a_lane(panel):
    frame = panel.timeline.frame()
    text = hover_text(frame, point_of(panel.timeline, 1450, 2))
    assert text.startswith("Call 3, at 1.40–1.50 s\nAttempt 2 failed: 503")
    lane = QPointF(frame.x(2000), frame.network_lane.center().y())
    assert hover_text(frame, lane) == "No signal\nFrom 1.80 s, for 3.1 s"
    assert hover_text(frame, point_of(panel.timeline, 8000, 2)) == ""


@pytest.mark.parametrize(
    ("now_ms", "marks", "caption"),
    [
        (50, ["running"], "Attempt 1, 0.1 s"),
        (400, ["http"], "Retry 1 in 0.6 s"),
        (1080, ["http", "running"], "Attempt 2, 0.1 s"),
        (9000, ["http", "success"], "200 on retry 1"),
    ],
)
def test_a_row_shows_nothing_from_after_its_moment(now_ms, marks, caption):
    story = call_row_of(steady_run(1, attempts_each=2).calls[0], now_ms)
    assert ([mark[0] for mark in story.marks], story.caption) == (marks, caption)


def test_a_cancelled_wait_stops_where_it_was_cancelled():
    attempt = Attempt(0, 10, 503, wait_ms=1000)
    story = call_row_of(
        CallRecord(outcome="cancelled", start_ms=0, end_ms=400, attempts=[attempt]), 5000
    )
    assert story.stretches == [("wait", 10, 400)]
    assert story.marks[-1][:2] == ("cancelled", 400)


def test_a_held_call_says_what_it_waits_for():
    story = call_row_of(CallRecord(start_ms=0, holds=[Hold(0)]), 700)
    assert (story.stretches, story.caption) == ([("hold", 0, 700)], "Waiting for the network")


@pytest.mark.parametrize("mode", ["follow", "fit_all"])
def test_a_finished_run_stays_whole_in_view_while_the_clock_goes_on(panel, mode):
    timeline, run = panel.timeline, steady_run(60)
    getattr(timeline, mode)()
    views = []
    for now_ms in (run.end_ms, run.end_ms + 30_000):
        timeline.show_run(run, now_ms, finished=True)
        views.append((timeline.viewport.start_ms, timeline.viewport.end_ms))
    assert views[0] == views[1]
    assert views[0][0] == pytest.approx(0, abs=1e-6)
    assert views[0][1] > run.calls_end_ms()


def test_a_filter_keeps_the_rows_that_match_and_follows_a_renamed_call(qtbot, panel):
    timeline, run = panel.timeline, app_run()
    timeline.show_run(run)
    timeline.filter_rows("post -pay")
    assert calls_in(timeline.frame()) == [1]
    add_call(run, None, ended(4000, 4001, "offline", before_request=True), host="shop.test")
    timeline.show_run(run)
    add_attempt(run, 6, ended(4100, 4200, 200, request=request("POST /cart")))
    timeline.show_run(run)
    qtbot.mouseClick(timeline, LEFT, pos=point_of(timeline, 4150, 6).toPoint())
    assert (calls_in(timeline.frame()), timeline.selection) == ([1, 6], 6)


def test_a_duplicated_success_is_not_painted_green(panel):
    timeline = panel.timeline
    timeline.show_run(app_run())
    timeline.viewport = Viewport(900, 200, mode="free")
    assert colour_at(timeline, point_of(timeline, 953, 1)) == theme.colours().danger


@pytest.mark.parametrize("span_ms", [1500, 3000, 4100, 4400, 9000])
def test_a_caption_covers_no_mark(panel, span_ms):
    panel.timeline.viewport = Viewport(0, span_ms, mode="free")
    frame = panel.timeline.frame()
    for call in frame.run.calls:
        story = call_row_of(call, frame.now_ms)
        if (left := caption_place(frame, story, 90)) is not None:
            edges = [(frame.x(mark[1]), frame.x(mark[2])) for mark in story.marks]
            assert all(end + 7 < left or left + 90 < start - 7 for start, end in edges)


def test_attempts_that_overlap_are_both_drawn():
    story = call_row_of(app_run().calls[3], 2300)
    assert [mark[:3] for mark in story.marks] == [("running", 2000, 2300), ("success", 2100, 2200)]
