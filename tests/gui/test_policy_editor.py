import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLineEdit

from retrylab.gui.editors.policy.editor import PolicyEditor
from retrylab.gui.pages.compare.policy_list import ComparedPolicy
from retrylab.policy.checker import check
from retrylab.policy.model import PRESETS, Policy
from retrylab.workbench.views.policy_values import values_of
from support.live import trigger, until
from support.window import choose, open_dialog, pick_file, press, toast_text, type_into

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

NEWER = {
    "retry": {
        "backoff": "list",
        "delaysMs": [0, 1500.5, 90_000],
        "onBody": [' "a, b" ', "two\nlines", "<b>é</b>"],
        "retryAfter": {"headers": ["retry-after-ms", "X-RateLimit-Reset"]},
    },
    "breaker": {"failurePercent": 12.5, "minResults": 4, "windowMs": 2500, "per": "host"},
}
UNUSUAL = [Policy.from_json(json.dumps(fields)) for fields in (ODD, NEWER)]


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


@pytest.mark.parametrize("policy", [*PRESETS.by_key.values(), *UNUSUAL])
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
        ("retry.maxDelayMs", "25 h", "Maximum delay must be at most 24 h"),
        ("retry.multiplier", "0.5", "Multiplier must be at least 1"),
        ("retry.onStatus", "200", "On status must be from 400 to 599"),
        ("timeouts.attemptMs", "0", "Each attempt must be above 0"),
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
    assert (field.text(), window.workbench.draft.policy.retry.base_delay_ms) == ("250 ms", 250)


def test_a_policy_goes_to_a_file_and_the_clipboard_and_comes_back_unchanged(
    qtbot, window, tmp_path
):
    odd, path = Policy.from_json(json.dumps(ODD)), tmp_path / "odd.json"
    window.workbench.edit(policy=odd)
    trigger(window, "Copy as JSON")
    trigger(window, "Save as JSON…")
    pick_file(qtbot, path)
    until(qtbot, path.exists)
    assert path.read_text(encoding="utf-8") == QGuiApplication.clipboard().text() == odd.to_json()
    for action in ("Import a policy from the clipboard", "Import a policy…"):
        choose(window.live.policy.presets, "No retry")
        trigger(window, action)
        if "clipboard" not in action:
            pick_file(qtbot, path)
        until(qtbot, lambda: window.live.policy.policy == odd)


def test_a_bad_import_names_the_field_and_keeps_the_form(qtbot, window):
    before = window.workbench.draft
    QGuiApplication.clipboard().setText('{"retry": {"maxRetries": -1}}')
    trigger(window, "Import a policy from the clipboard")
    until(qtbot, lambda: toast_text(window))
    assert toast_text(window) == "The clipboard: retry.maxRetries: must be at least 0 (got -1)"
    assert window.workbench.draft == before


def test_a_half_typed_policy_is_not_exported(qtbot, window):
    QGuiApplication.clipboard().setText("untouched")
    type_into(window.live.policy.rows["retry.maxRetries"].widget, "many")
    trigger(window, "Copy as JSON")
    until(qtbot, lambda: "Retries must be a number" in toast_text(window))
    assert QGuiApplication.clipboard().text() == "untouched"


def test_rare_fields_appear_only_when_chosen_and_leave_no_trace(editor):
    choices = {
        "retry.delaysMs": ("retry.backoff", "A list of delays", "Exponential"),
        "retry.onBody": ("body", "If it holds a text", "Never"),
        "retry.retryAfter.headers": ("otherHeaders", "Other headers", "Retry-After"),
        "breaker.window": ("opensOn", "Recent failures", "Failures in a row"),
        "breaker.minResults": ("opensOn", "Failure rate", "Failures in a row"),
    }
    editor.more.click()
    for rare, (key, on, off) in choices.items():
        assert not editor.rows[rare].widget.isVisible()
        choose(editor.rows[key].widget, on)
        assert editor.rows[rare].widget.isVisible()
        assert not editor.problems()
        choose(editor.rows[key].widget, off)
        assert editor.policy == PRESETS.by_key["mobile-default"]


def test_a_version_2_policy_can_be_typed(editor):
    def widget(key):
        return editor.rows[key].widget

    choose(widget("retry.backoff"), "A list of delays")
    assert widget("retry.delaysMs").text() == "1 s, 2 s, 4 s, 8 s"
    type_into(widget("retry.delaysMs"), "0, 250ms;1.5 S, ")
    choose(widget("body"), "If it holds a text")
    widget("retry.onBody").setPlainText(' "errors", \n\nBUSY')
    choose(widget("otherHeaders"), "Other headers")
    type_into(widget("retry.retryAfter.headers"), "retry-after-ms , Retry-After")
    choose(widget("opensOn"), "Failure rate")
    type_into(widget("breaker.failurePercent"), "25 %")
    choose(widget("timedWindow"), "Stretch of time")
    choose(widget("breaker.per"), "Each host apart")
    retry, breaker = editor.policy.retry, editor.policy.breaker
    assert (retry.delays_ms, retry.on_body) == ((0, 250, 1500), ('"errors",', "BUSY"))
    assert retry.retry_after.headers == ("retry-after-ms", "Retry-After")
    assert (breaker.failure_percent, breaker.window, breaker.window_ms) == (25, None, 60_000)
    assert (breaker.per, editor.policy.version) == ("host", 2)


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("retry.delaysMs", "1 s 2 s", "Delays need commas"),
        ("retry.delaysMs", "0,5 s", "Delays need a unit after each number"),
        ("retry.delaysMs", "1, 2 s", "Delays have an entry that needs a unit"),
        ("retry.delaysMs", "", "Delays must be a list"),
        ("retry.retryAfter.headers", "Retry-After:", "Headers have an entry that must be a header"),
        ("retry.retryAfter.headers", "", "Headers must name at least one"),
        ("breaker.failurePercent", "101", "Opens at must be at most 100"),
    ],
)
def test_a_bad_version_2_field_names_its_cause(editor, key, text, message):
    editor.show_policy(UNUSUAL[1])
    type_into(editor.rows[key].widget, text)
    assert editor.rows[key].error.text().startswith(message)
    assert editor.problems()


def test_a_window_too_small_to_open_the_breaker_is_refused_or_warned_of(editor):
    choose(editor.rows["opensOn"].widget, "Recent failures")
    type_into(editor.rows["breaker.window"].widget, "2 results")
    assert "must hold at least the failures" in editor.problems()[0].cause
    choose(editor.rows["opensOn"].widget, "Failure rate")
    assert editor.problems() == []
    assert "breaker-never-opens" in [finding.code for finding in check(editor.policy)]


@pytest.mark.parametrize("preset", ["mobile-default", "quick-to-give-up", "payments"])
def test_the_breakers_switch_and_main_fields_show_on_a_small_screen(qtbot, window, preset):
    window.workbench.edit(policy=PRESETS.by_key[preset])
    window.resize(1280, 720)
    qtbot.wait(50)
    editor = window.live.policy
    main = [editor.rows[key].widget for key in ("breaker.failureThreshold", "breaker.openMs")]
    assert window.height() == 720
    for widget in (editor.switches["breaker"], *main):
        assert widget.visibleRegion().boundingRect() == widget.rect()


def titles(choice):
    choice.opening.emit()
    return [choice.itemText(index) for index in range(choice.count())]


def test_saved_and_exported_policies_are_listed_in_live_and_compare(qtbot, window, tmp_path):
    editor, exported = window.live.policy, tmp_path / "team.json"
    type_into(editor.rows["retry.maxRetries"].widget, "1")
    press(editor, "Save the policy to the list")
    dialog = open_dialog(qtbot)
    type_into(dialog.findChild(QLineEdit), " Checkout ")
    press(dialog, "Save")
    until(qtbot, lambda: editor.presets.currentText() == "Saved: Checkout")
    window.workbench.edit(policy=UNUSUAL[1].model_copy(update={"name": "Team"}))
    trigger(window, "Save as JSON…")
    pick_file(qtbot, exported)
    until(qtbot, exported.exists)

    rival = ComparedPolicy(window.workbench, None)
    qtbot.addWidget(rival)
    assert titles(editor.presets)[-2:] == titles(rival.choice)[-3:-1]
    choose(rival.choice, "Saved: Checkout")
    assert rival.policy.retry.max_retries == 1

    for name in ("Checkout", "Team"):
        choose(editor.presets, f"Saved: {name}")
        press(editor, "Remove from the list…")
        press(open_dialog(qtbot), "Remove")
        until(qtbot, lambda name=name: f"Saved: {name}" not in titles(editor.presets))
    assert Policy.load(exported) == window.workbench.draft.policy


def test_advice_gives_its_reason_when_asked_and_a_warning_always_does(editor):
    choose(editor.presets, "Quick to give up")
    assert not editor.findings.consequence.isVisible()
    press(editor, "Why?")
    assert editor.findings.consequence.isVisible()
    choose(editor.presets, "Naive")
    assert editor.findings.consequence.isVisible()
