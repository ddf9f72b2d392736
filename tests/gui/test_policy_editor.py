import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from retrylab.gui.editors.policy.editor import PolicyEditor
from retrylab.gui.editors.policy.values import values_of
from retrylab.policy.model import PRESETS, Policy
from support.live import trigger, until
from support.window import choose, pick_file, press, toast_text, type_into

ODD = {
    "name": "<b>Odd</b> & ünïcode",
    "retry": {
        "maxRetries": 100,
        "backoff": "incremental",
        "baseDelayMs": 1234.5678,
        "multiplier": 1.001,
        "maxDelayMs": 86_400_000,
        "jitter": {"kind": "add", "maxMs": 0.25},
        "onStatus": [599, 400, 401, 402, 500],
        "onError": ["reset", "tls"],
        "retryAfter": None,
        "keyHeader": "X-Key",
    },
    "timeouts": {"attemptMs": 90_001, "totalMs": None},
    "breaker": {"failureThreshold": 1, "window": 7, "openMs": 0, "probes": 2, "counts": "attempts"},
    "budget": {"maxTokens": 1, "tokenRatio": 0.125},
    "device": {"whenOffline": "wait", "whenBackgrounded": "continue"},
}


@pytest.fixture
def editor(qtbot):
    editor = PolicyEditor(PRESETS.by_key["mobile-default"])
    qtbot.addWidget(editor)
    editor.show()
    return editor


def retyped(editor):
    """The policy that the form's text stands for."""
    editor.rows["name"].widget.edited.emit()
    assert not editor.problems()
    return editor.policy


def test_every_field_of_the_file_has_a_row_with_help(editor):
    paths = set(values_of(Policy.from_json(json.dumps(ODD))))
    assert paths - set(editor.rows) - set(editor.switches) == {
        "format",
        "version",
        "retry.jitter.kind",
        "retry.retryAfter",
    }
    assert all(each.widget.accessibleDescription() for each in editor.rows.values())


@pytest.mark.parametrize("policy", [*PRESETS.by_key.values(), Policy.from_json(json.dumps(ODD))])
def test_a_policy_comes_back_from_the_form_unchanged(editor, policy):
    editor.show_policy(policy)
    assert retyped(editor) == policy


def test_any_duration_comes_back_from_its_field_unchanged(editor):
    field = editor.rows["retry.baseDelayMs"].widget

    @given(st.just(0) | st.floats(1e-9, 86_400_000))
    def round_trip(ms):
        field.show_value(ms)
        assert field.value() == ms

    round_trip()


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("retry.maxRetries", "101", "Retries must be at most 100"),
        ("retry.maxRetries", "2.5", "Retries must be a whole number"),
        ("retry.baseDelayMs", "5", "First delay needs a unit"),
        ("retry.maxDelayMs", "25 h", "Longest delay must be at most 24 h"),
        ("retry.multiplier", "0.5", "Multiplier must be at least 1"),
        ("retry.onStatus", "200", "On status must be from 400 to 599"),
        ("timeouts.attemptMs", "0", "Each attempt must be above 0"),
        ("breaker.window", "2 results", "Among the last must hold at least the failures"),
    ],
)
def test_bad_text_stays_beside_its_cause_and_leaves_no_trace_when_mended(
    editor, key, text, message
):
    row = editor.rows[key]
    good = row.widget.text()
    type_into(row.widget, text)
    row.widget.editingFinished.emit()
    assert row.error.isVisible()
    assert row.error.text().startswith(message)
    assert row.widget.text() == text
    assert editor.problems()
    type_into(row.widget, good)
    assert not row.error.isVisible()
    assert editor.policy == PRESETS.by_key["mobile-default"]


def test_fields_are_read_as_people_type_them(editor):
    type_into(editor.rows["retry.baseDelayMs"].widget, " 1,5 SEC ")
    type_into(editor.rows["retry.onStatus"].widget, "429; 502 - 504")
    type_into(editor.rows["breaker.failureThreshold"].widget, "1 Failure")
    type_into(editor.rows["timeouts.totalMs"].widget, "")
    policy = editor.policy
    assert (policy.retry.base_delay_ms, policy.retry.on_status) == (1500, (429, 502, 503, 504))
    assert (policy.breaker.failure_threshold, policy.timeouts.total_ms) == (1, None)
    assert policy.name == "Mobile default (edited)"


@pytest.mark.parametrize(
    ("choice", "jitter"),
    [
        ("None", None),
        ("Full (0–100%)", {"kind": "scale", "min": 0, "max": 1}),
        ("Equal (50–100%)", {"kind": "scale", "min": 0.5, "max": 1}),
        ("Added time", {"kind": "add", "maxMs": 1000}),
        ("Decorrelated", {"kind": "decorrelated"}),
    ],
)
def test_each_jitter_can_be_chosen(editor, choice, jitter):
    choose(editor.rows["jitter"].widget, choice)
    assert editor.policy.model_dump()["retry"]["jitter"] == jitter


def test_bad_text_in_a_part_that_is_switched_off_is_no_problem(editor):
    type_into(editor.rows["breaker.openMs"].widget, "x")
    press(editor, "Circuit breaker")
    assert (editor.problems(), editor.policy.breaker) == ([], None)


def test_the_picture_follows_the_fields(editor):
    choose(editor.rows["jitter"].widget, "None")
    type_into(editor.rows["retry.maxRetries"].widget, "3")
    choose(editor.rows["retry.retryAfter.combine"].widget, "Ignore")
    assert editor.picture.total.text() == "Waits: 7 s in all"
    assert editor.picture.longest.text() == "A call ends within 47 s"


def test_clicking_each_fix_clears_the_naive_presets_warnings(editor):
    choose(editor.presets, "Naive")
    clicks = 0
    while editor.findings.isVisible() and editor.findings.title.text().startswith("Warning"):
        editor.findings.fix.click()
        clicks += 1
        assert clicks < 20
    assert clicks >= 5
    assert editor.policy.retry.unsafe_methods == "keyed"


def test_undo_takes_back_a_typed_value_as_one_step(qtbot, window):
    field = window.live.policy.rows["retry.baseDelayMs"].widget
    type_into(field, "250 ms")
    window.live.timeline.setFocus()
    qtbot.keyClick(window.live.timeline, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert field.text() == "1 s"
    trigger(window, "Redo")
    assert (field.text(), window.workspace.draft.policy.retry.base_delay_ms) == ("250 ms", 250)


def test_a_policy_goes_to_a_file_and_the_clipboard_and_comes_back_unchanged(
    qtbot, window, tmp_path
):
    odd, path = Policy.from_json(json.dumps(ODD)), tmp_path / "odd.json"
    window.workspace.edit(policy=odd)
    trigger(window, "Copy as JSON")
    trigger(window, "Save as JSON…")
    pick_file(qtbot, path)
    until(qtbot, path.exists)
    assert path.read_text(encoding="utf-8") == QGuiApplication.clipboard().text() == odd.to_json()
    for action in ("Import from the clipboard", "Import from a file…"):
        choose(window.live.policy.presets, "No retry")
        trigger(window, action)
        if "file" in action:
            pick_file(qtbot, path)
        until(qtbot, lambda: window.live.policy.policy == odd)


def test_a_bad_import_names_the_field_and_keeps_the_form(qtbot, window):
    before = window.workspace.draft
    QGuiApplication.clipboard().setText('{"retry": {"maxRetries": -1}}')
    trigger(window, "Import from the clipboard")
    until(qtbot, lambda: toast_text(window))
    assert toast_text(window) == "The clipboard: retry.maxRetries: must be at least 0 (got -1)"
    assert window.workspace.draft == before


def test_a_half_typed_policy_is_not_exported(qtbot, window):
    QGuiApplication.clipboard().setText("untouched")
    type_into(window.live.policy.rows["retry.maxRetries"].widget, "many")
    trigger(window, "Copy as JSON")
    until(qtbot, lambda: "Retries must be a number" in toast_text(window))
    assert QGuiApplication.clipboard().text() == "untouched"
