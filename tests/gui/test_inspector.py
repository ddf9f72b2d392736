import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPointF, Qt

from retrylab.analysis.endings import ending_at
from retrylab.gui.timeline.picture import png_of
from retrylab.network.conditions import LostResponse
from retrylab.request.model import Body, Pair
from retrylab.workbench.views.indent_json import pretty
from support.live import aim, quick_policy, send_and_wait, until
from support.observed import app_run
from support.server import answer
from support.window import choose, press, type_into

HOSTILE = b'{"said":"<img src=x><b>bold</b>","price":1.10,"token":"from-the-server"}'


@pytest.fixture
def inspector(qtbot, window, serve):
    server = serve(answer(503, b"try later", {"Retry-After": "soon<i>"}), answer(200, HOSTILE), 404)
    aim(window, server.url, headers=(Pair("Authorization", "Bearer hunter2hunter2"),))
    send_and_wait(qtbot, window)
    send_and_wait(qtbot, window)
    window.live.timeline.select(0)
    return window.live.inspector


def test_why_tells_each_step_and_keeps_server_text_as_text(inspector):
    text = inspector.pages.open("Why").toPlainText()
    assert "Attempt 1 failed: 503 Service Unavailable." in text
    assert "'soon<i>'" in text
    assert "Waiting 20 ms" in text
    assert "Attempt 2 succeeded" in text


def test_each_attempts_response_is_shown_pretty_or_raw(inspector):
    tab = inspector.pages.open("Response")
    assert '  "price": 1.10,\n' in tab.text.toPlainText()
    assert "from-the-server" not in tab.text.toPlainText()
    tab.pretty.click()
    assert '{"said":"<img src=x><b>bold</b>","price":1.10' in tab.text.toPlainText()
    choose(inspector.attempts, "Attempt 1: 503")
    assert tab.text.toPlainText().endswith("try later")


def test_search_counts_and_selects_matches(inspector):
    tab = inspector.pages.open("Response")
    type_into(tab.search, "BOLD")
    assert (tab.matches.text(), tab.text.textCursor().selectedText()) == ("1 found", "bold")


def test_the_request_is_shown_as_sent_but_for_its_credentials(inspector):
    text = inspector.pages.open("Request").text.toPlainText()
    assert "Authorization: Bearer ***masked***" in text
    assert "User-Agent: RetryLab" in text


def test_timing_says_when_a_connection_was_reused(inspector):
    tab = inspector.pages.open("Timing")
    assert "reused" in tab.summary.text()
    choose(inspector.attempts, "Attempt 1: 503")
    assert "reused" not in tab.summary.text()


def test_the_log_filters_and_is_linked_to_the_timeline_both_ways(inspector, window):
    log = inspector.pages.open("Log")
    assert log.model.entries == [(0, 0), (0, 1), (1, 0)]
    window.live.timeline.select(1)
    assert log.table.currentIndex().row() == 2
    choose(log.kind, "Failures")
    type_into(log.search, "unavailable")
    assert log.model.entries == [(0, 0)]
    log.table.selectRow(0)
    assert window.live.timeline.selection == 0
    assert "try later" in inspector.pages.open("Response").text.toPlainText()


def test_metrics_give_causes_and_percentiles(qtbot, inspector):
    tab = inspector.pages.open("Metrics")
    until(qtbot, tab.figures.text)
    assert "0.50 retries per call" in tab.figures.text()
    assert "1 × 404 Not Found" in tab.figures.text()
    assert "(estimate)" in tab.figures.text()
    assert tab.waits.heading.text() == "Waits: p50 20 ms, p95 20 ms, p99 20 ms"


def test_expectations_are_judged_as_they_are_typed(inspector, window):
    tab = inspector.pages.open("Expectations")
    type_into(tab.forms[0].rows["minSuccessPercent"].widget, "50%")
    assert tab.verdict.text() == "✓ Passed"
    type_into(tab.forms[0].rows["minSuccessPercent"].widget, "51")
    assert tab.verdict.text() == "✗ Failed: 1 of 1 not met"
    assert window.workbench.draft.expect.min_success_percent == 51


def test_an_injected_answer_is_marked(qtbot, window, serve):
    aim(window, serve(200).url, quick_policy(0))
    press(window, "Server error")
    send_and_wait(qtbot, window)
    window.live.timeline.select(0)
    assert window.live.inspector.pages.open("Response").text.toPlainText().startswith("[Injected")


@pytest.mark.parametrize(
    ("unsafe", "count", "words"),
    [("always", "1", "no idempotency key"), ("keyed", "0", "Carried out once")],
)
def test_a_lost_response_to_an_order_is_flagged(qtbot, window, unsafe, count, words):
    order = {"method": "POST", "body": Body(kind="json", text='{"item": "tea"}')}
    aim(window, "{{sandbox}}/orders", quick_policy(retry={"unsafeMethods": unsafe}), **order)
    window.session.change(lose_responses=LostResponse(next=1))
    send_and_wait(qtbot, window)
    window.live.timeline.select(0)
    assert window.live.figures.duplicates.value.text() == count
    run = window.session.run
    row = ending_at(run, 0).text
    assert row.endswith("duplicate write") == (count == "1")
    assert words in window.live.inspector.pages.open("Why").toPlainText()


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


@given(st.lists(_JSON))
def test_pretty_indents_as_json_does(value):
    assert pretty(json.dumps(value, separators=(",", ":"))) == json.dumps(value, indent=2)


def test_pretty_leaves_other_text_alone_and_bounds_deep_nesting():
    assert pretty("[INFO] a, b: {c}") == "[INFO] a, b: {c}"
    assert len(pretty("[" * 64_000)) < 50 * 64_000


def test_a_lone_call_is_selected_and_a_click_shows_the_attempt_under_it(qtbot, window, serve):
    aim(
        window,
        serve(500, 502, 503, 200).url,
        quick_policy(3, 100, retry={"onStatus": [500, 502, 503]}),
    )
    send_and_wait(qtbot, window)
    timeline, inspector = window.live.timeline, window.live.inspector
    assert timeline.selection == 0
    assert "RetryLab passed the request on." in inspector.pages.open("Why").toPlainText()
    tab = inspector.pages.open("Response")
    timeline.fit_all()
    frame, second = timeline.frame(), timeline.run.calls[0].attempts[1]
    point = QPointF(frame.x(second.end_ms), frame.row_top(0) + frame.row_height / 2)
    qtbot.mouseClick(timeline, Qt.MouseButton.LeftButton, pos=point.toPoint())
    assert tab.text.toPlainText().startswith("502")


def test_every_tab_and_the_picture_work_on_a_run_with_no_policy(qtbot, window):
    run, inspector = app_run(), window.live.inspector
    window.live.view.show_saved(run, "app.run.json")
    for call in range(len(run.calls)):
        window.live.timeline.select(call)
        for name in ("Why", "Response", "Request", "Timing", "Log", "Expectations", "Metrics"):
            inspector.pages.open(name)
    until(qtbot, lambda: "The app hung up" in inspector.pages.open("Metrics").figures.text())
    window.live.timeline.select(3)
    assert inspector.subject.text() == "Call 4, POST /payments"
    assert "Could not tell" in inspector.pages.open("Why").toPlainText()
    assert "X-Try: 2" in inspector.pages.open("Request").text.toPlainText()
    assert window.live.figures.duplicates.caption.text() == "duplicated, 1 could not tell"
    assert png_of(run, window.font()).startswith(b"\x89PNG")
