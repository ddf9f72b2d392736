import asyncio
import json

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QLineEdit

from retrylab.fleet.comparison.compare import compare
from retrylab.fleet.comparison.libraries import LIBRARIES
from retrylab.gui.pages.compare.page import ComparePage
from retrylab.gui.pages.present.scaled_text import ScaledText
from retrylab.gui.pages.simulation.jobs import Jobs
from retrylab.network.scenario import Load, Scenario, Step
from retrylab.policy.model import PRESETS, Policy
from retrylab.reports.comparison_wording import shown_rows
from retrylab.workbench.stored.compare_settings import CompareSettingsStore
from support.window import choose, pick_file, press, toast_text, type_into

PATIENCE_MS = 90_000


@pytest.fixture
def page(window):
    page = window.pages.open("Compare")
    enter(page, "clients", "20")
    return page


@pytest.fixture
def settle(qtbot, page):
    def wait():
        qtbot.waitUntil(lambda: page.is_current, timeout=PATIENCE_MS)
        return page.answer

    return wait


def enter(page, key, text):
    type_into(page.situation.form.rows[key].widget, text)


def trigger(button, title):
    [action] = [each for each in button.menu().actions() if each.text().startswith(title)]
    action.trigger()


def texts(widget):
    return [each.text() for each in widget.findChildren(QLabel) if each.isVisible()]


def start_a_long_job(qtbot, page):
    enter(page, "capacity", "")
    enter(page, "clients", "400,000")
    qtbot.waitUntil(lambda: page.status.bar.value() > 0, timeout=PATIENCE_MS)
    return [psutil.Process(pid) for pid in page.jobs.workers.process_ids]


def test_it_opens_on_a_default_that_runs_by_itself_and_has_a_clear_winner(qtbot, window):
    page = window.pages.open("Compare")
    qtbot.waitUntil(lambda: page.shown is not None, timeout=PATIENCE_MS)
    comparison = page.shown.comparison
    assert comparison.fleet.queue_ms == 1000
    assert comparison.names == ["Quick to give up", "Mobile default", "Naive"]
    assert "Mobile default does best" in page.results.headline.text()
    _, default, naive = (max(curve.values) for curve in page.results.load.chart.curves)
    assert default < comparison.fleet.capacity_rps < naive
    assert (window.width(), window.height()) == (1280, 720)


def test_the_table_shows_what_the_simulator_finds_for_the_form(page, settle):
    choose(page.situation.scenarios, "Lost response")
    choose(page.situation.form.rows["method"].widget, "POST, a write")
    question = settle().question
    fleet = question.fleet
    assert (fleet.devices, fleet.calls, fleet.every_ms, fleet.spread_ms) == (20, 3, 3000, 3000)
    expected = compare(question.policies, fleet)
    for column, row in enumerate(shown_rows(expected), 1):
        for line, cell in enumerate(row.cells, 1):
            shown = page.results.figures.grid.rows[line][column]
            assert texts(shown)[0] == cell.text + (" ✓" if cell.best else "")
            assert cell.interval in shown.accessibleName()
    assert "Naive risks 20 duplicate writes" in page.results.details.text()


def test_results_are_faded_and_cannot_be_exported_until_they_catch_up(page, settle):
    settle()
    assert page.export.isEnabled() and not page.overlay.isVisible()
    enter(page, "seed", "77")
    assert page.overlay.isVisible() and not page.export.isEnabled()
    assert page.status.message.text().startswith("Simulating")
    assert settle().comparison.fleet.seed == 77
    assert page.export.isEnabled() and not page.overlay.isVisible()


def test_typing_a_number_starts_one_job(page, settle):
    settle()
    finished = []
    page.jobs.finished.connect(finished.append)
    enter(page, "clients", "123")
    assert not page.jobs.running
    settle()
    assert [answer.question.fleet.devices for answer in finished] == [123]


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        ("clients", "1,000,001", "Devices must be from 1 to the limit of 1,000,000"),
        ("clients", "1000000", "20,000,000 calls, and the limit with a capacity is 2,000,000"),
        ("clients", "2.5", "Devices must be a whole number"),
        ("every", "24 h", "the limit on simulated time is 48 h"),
        ("spread", "3", "Start within needs a unit"),
        ("capacity", "0", "Server capacity must be above 0"),
    ],
)
def test_a_bad_request_is_refused_in_place(page, key, text, cause):
    enter(page, key, text)
    assert any(cause in each for each in texts(page.situation))
    assert cause in page.status.message.text()
    assert page.situation.form.rows[key].widget.text() == text
    assert not page.jobs.running and not page.stop_button.isVisible()


def test_mending_a_field_brings_the_same_results_back_without_simulating(page, settle):
    before = settle()
    enter(page, "seed", "x")
    assert page.overlay.isVisible() and "earlier settings" in page.status.message.text()
    enter(page, "seed", "1")
    assert page.is_current and page.answer is before and not page.overlay.isVisible()


def test_escape_stops_the_work_and_it_can_be_run_again(qtbot, window, page, settle):
    settle()
    start_a_long_job(qtbot, page)
    QTest.keyClick(window, Qt.Key.Key_Escape)
    assert not page.jobs.running and page.overlay.isVisible()
    assert page.status.message.text().startswith("Stopped")
    press(page, "Run again")
    assert page.stop_button.isVisible()
    enter(page, "clients", "5")
    assert settle().question.fleet.devices == 5


def test_no_worker_outlives_the_window(qtbot, window, page):
    workers = start_a_long_job(qtbot, page)
    assert workers
    window.close()
    assert not any(worker.is_running() for worker in workers)


def test_a_lost_worker_is_reported(qtbot, page):
    for worker in start_a_long_job(qtbot, page):
        worker.kill()
    qtbot.waitUntil(page.again.isVisible, timeout=PATIENCE_MS)
    assert "stopped unexpectedly" in page.status.message.text()


def test_it_compares_two_to_six_policies(window, page, settle):
    for title in ("Payments", "Library: Ktor", "Naive"):
        trigger(page.policy_list.add_button, title)
    assert not page.policy_list.add_button.isEnabled()
    assert len(set(settle().comparison.names)) == len(page.results.devices.timelines) == 6
    assert page.results.width() <= page.scroller.viewport().width()
    for _ in range(4):
        press(page, "Remove policy A")
    assert not any(slot.remove.isEnabled() for slot in page.policy_list.slots)
    assert settle().question.policies == (PRESETS.by_key["ktor"], PRESETS.by_key["naive"])


def test_a_library_preset_says_where_it_differs(page, settle):
    slot, note = page.policy_list.slots[2], LIBRARIES["okhttp"].differences[0]
    choose(slot.choice, f"Library: {PRESETS.by_key['okhttp'].name}")
    slot.differs.click()
    assert any(note in each for each in texts(slot))
    settle()
    assert any(note in each for each in texts(page.results))


def test_editing_a_policy_updates_the_plots_and_leaves_the_live_form(window, page, settle):
    before, live = settle(), window.workbench.draft.policy
    press(page, "Edit policy A")
    retries = page.editing.editor.rows["retry.maxRetries"].widget
    type_into(retries, "many")
    assert "Policy A is half-typed" in page.status.message.text() and not page.is_current
    type_into(retries, "0")
    after = settle()
    assert after.comparison.names[0] == "Quick to give up (edited)"
    assert after.comparison.results[0].metrics.retries == 0
    assert before.comparison.results[0].metrics.retries > 0
    assert window.workbench.draft.policy == live
    press(page, "Use in Live")
    assert window.workbench.draft.policy == after.question.policies[0]


def test_done_drops_what_was_half_typed(page, settle):
    settle()
    press(page, "Edit policy B")
    type_into(page.editing.editor.rows["retry.maxRetries"].widget, "x")
    press(page, "Done")
    assert page.is_current and page.policy_list.isVisible()


def test_it_follows_the_live_form_but_not_while_that_is_half_typed(window, page, settle):
    settle()
    retries = window.live.policy.rows["retry.maxRetries"].widget
    window.pages.open("Live")
    type_into(retries, "7")
    assert not page.jobs.running
    window.pages.open("Compare")
    assert settle().question.policies[0].retry.max_retries == 7
    window.pages.open("Live")
    type_into(retries, "7x")
    window.pages.open("Compare")
    assert "Live form is half-typed" in page.status.message.text() and page.overlay.isVisible()
    choose(page.policy_list.slots[0].choice, "Payments")
    assert settle().comparison.names[0] == "Payments"


def test_a_policy_comes_from_a_file_and_its_name_stays_text(qtbot, window, page, settle, tmp_path):
    name = "<b>Ours</b> & " + "x" * 150
    Policy(name=name).save(tmp_path / "ours.json")
    choose(page.policy_list.slots[1].choice, "Open a file…")
    pick_file(qtbot, tmp_path / "ours.json")
    qtbot.waitUntil(lambda: page.policy_list.slots[1].policy.name == name)
    assert settle().comparison.names[1] == name
    labels = [each for each in page.findChildren(QLabel) if "<b>" in each.text()]
    assert {each.textFormat() for each in labels} == {Qt.TextFormat.PlainText}
    assert page.results.width() <= page.scroller.viewport().width()


def test_a_broken_file_is_named_and_changes_nothing(qtbot, page, tmp_path):
    (tmp_path / "broken.json").write_text("{")
    choose(page.policy_list.slots[1].choice, "Open a file…")
    pick_file(qtbot, tmp_path / "broken.json")
    qtbot.waitUntil(lambda: "broken.json" in toast_text(page))
    assert page.policy_list.slots[1].choice.currentText() == "Mobile default"


def test_the_live_views_own_scenario_is_on_offer(window, page, settle):
    steps = (Step(at_ms=500, dns="fail"), Step(at_ms=2500, dns="ok"))
    own = Scenario(name="Mine", steps=steps, suggests=Load(calls=2, every_ms=1000))
    window.workbench.edit(scenario=own)
    choose(page.situation.scenarios, "Live: Mine")
    answer = settle()
    assert answer.question.fleet.scenario == own and answer.survival.kind == "dns"
    assert page.results.load.chart.bands == [(500, 2500)]


def test_another_kind_of_outage_redoes_only_the_survival_curve(page, settle):
    before = settle()
    choose(page.results.outage_kind, "No signal")
    after = settle()
    assert after.comparison is before.comparison
    assert (before.survival.kind, after.survival.kind) == ("server", "signal")


def test_the_timelines_move_together(page, settle):
    settle()
    first, *others = page.results.devices.timelines
    before_ms = first.viewport.span_ms
    QTest.keyClick(first, Qt.Key.Key_Plus)
    assert first.viewport.span_ms < before_ms
    assert {each.viewport.span_ms for each in others} == {first.viewport.span_ms}


def test_it_exports_a_report_a_picture_and_data(qtbot, page, settle, tmp_path):
    verdict = settle().comparison.verdict
    for title, name in (("Report", "c.html"), ("Picture", "c.png"), ("Data", "c.json")):
        trigger(page.export, title)
        pick_file(qtbot, tmp_path / name)
        qtbot.waitUntil(lambda name=name: f"Saved {name}" in toast_text(page), timeout=PATIENCE_MS)
    assert verdict.headline in (tmp_path / "c.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "c.json").read_bytes())["verdict"]["text"] == verdict.text
    picture = QImage(str(tmp_path / "c.png"))
    assert picture.width() == 2200 and picture.height() > 2 * page.scroller.height()


def test_every_control_has_a_name(page, settle):
    settle()
    kinds = (QAbstractButton, QComboBox, QLineEdit)
    controls = [each for kind in kinds for each in page.findChildren(kind) if each.isVisible()]
    assert controls and all(each.accessibleName() for each in controls)


def test_a_large_fleet_shows_an_estimate_that_cannot_be_exported(qtbot, page):
    enter(page, "clients", "90,000")
    enter(page, "calls", "1")
    qtbot.waitUntil(lambda: page.results.notice.isVisible(), timeout=PATIENCE_MS)
    assert page.results.notice.text().startswith("Estimate from 5,000 of the 90,000 devices")
    assert page.results.headline.text().startswith("Estimate: ")
    assert not (
        page.overlay.isVisible() or page.export.isEnabled() or page.present_button.isEnabled()
    )
    enter(page, "clients", "5")
    assert page.overlay.isVisible()
    qtbot.waitUntil(lambda: page.is_current, timeout=PATIENCE_MS)
    assert not page.results.notice.isVisible()


def test_its_forms_come_back_at_the_next_start(qtbot, window, page):
    choose(page.situation.scenarios, "Tunnel")
    choose(page.policy_list.slots[1].choice, "Payments")
    enter(page, "shed-retry-after", "3 s")
    enter(page, "warm-up", "20 s")
    later = ComparePage(window.workbench, CompareSettingsStore())
    qtbot.addWidget(later)
    assert later.situation.fleet() == page.situation.fleet()
    assert later.situation.fleet().shed_retry_after_s == 3
    assert [slot.own for slot in later.policy_list.slots] == [
        slot.own for slot in page.policy_list.slots
    ]


def test_the_plots_zoom_together_and_show_all_again(page, settle):
    settle()
    load, served = page.results.load, page.results.served
    whole = load.plot.canvas().x_span
    QTest.keyClick(load.plot, Qt.Key.Key_Plus)
    start_ms, end_ms = load.plot.canvas().x_span
    assert whole[0] < start_ms < end_ms < whole[1]
    assert served.plot.canvas().x_span == (start_ms, end_ms)
    served.show_all.click()
    assert load.plot.canvas().x_span == whole


def test_it_plots_any_figure_against_a_setting(qtbot, page, settle):
    settle()
    sweep = page.sweep
    choose(sweep.field, "Outage length")
    assert sweep.values.text().startswith("5 s, 10 s, 20 s")
    type_into(sweep.values, "1 s, 3")
    qtbot.waitUntil(lambda: "needs a unit" in sweep.note.text())
    type_into(sweep.values, "1 s, 25 s")
    qtbot.waitUntil(lambda: sweep.swept is not None, timeout=PATIENCE_MS)
    assert "Quick to give up falls most between 1 s and 25 s" in sweep.note.text()
    choose(sweep.measure, "Peak load")
    peak = sweep.swept.results[2][1].figures.peak_rps.value
    assert f"Naive: {peak:,.0f}/s" in sweep.readout(1, 0)


def test_one_press_presents_the_decision_and_saves_its_page(qtbot, window, page, settle, tmp_path):
    settle()
    press(page, "Present this")
    scene = window.present_window.scene
    assert scene.decision.names == ["Quick to give up", "Mobile default"]
    seen = []
    while scene.pages.currentWidget() is not scene.closing:
        scene.onward()
        seen.append(window.present_window.subject.text())
    assert list(dict.fromkeys(seen))[:2] == ["One phone, simulated", "All 20 phones, simulated"]
    said = " ".join(each.text() for each in scene.closing.findChildren(ScaledText))
    assert "Switch to Mobile default." in said and "The cost: Quick to give up has" in said
    press(scene.closing, "Save as a web page")
    pick_file(qtbot, tmp_path / "decision.html")
    qtbot.waitUntil((tmp_path / "decision.html").exists, timeout=PATIENCE_MS)


def test_a_stopped_job_reports_no_progress_that_was_already_on_its_way(qtbot, window):
    class Endless:
        report = None

        async def run(self, _job, on_progress):
            self.report = on_progress
            await asyncio.Event().wait()

    jobs, shown = Jobs(window, workers := Endless()), []
    jobs.progressed.connect(shown.append)
    jobs.start(None)
    qtbot.waitUntil(lambda: workers.report is not None)
    workers.report(0.25)
    jobs.stop()
    workers.report(0.5)
    assert shown == [0.25]
