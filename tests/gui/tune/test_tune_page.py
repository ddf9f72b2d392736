import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from retrylab.fleet.comparison.description import describe_policy
from retrylab.fleet.tuning.tuner import tune
from retrylab.policy.checker import check
from support.window import choose, press, type_into

PATIENCE_MS = 90_000


@pytest.fixture
def page(window):
    page = window.pages.open("Tune")
    tick(page, "Tunnel")
    enter(page, clients="10", trials="12", success="90")
    return page


@pytest.fixture
def search(qtbot, page):
    def run():
        press(page, "Search")
        qtbot.waitUntil(lambda: not page.jobs.running, timeout=PATIENCE_MS)
        return page.tuning

    return run


def enter(page, **texts):
    for key, text in texts.items():
        type_into(page.form.rows[key].widget, text)


def tick(page, *titles):
    scenarios = page.form.scenarios
    for item in map(scenarios.item, range(scenarios.count())):
        item.setCheckState(Qt.CheckState(2 if item.text() in titles else 0))


def texts(widget):
    return [each.text() for each in widget.findChildren(QLabel) if each.isVisible()]


def start_a_long_search(qtbot, page):
    enter(page, clients="2000", trials="200")
    press(page, "Search")
    qtbot.waitUntil(lambda: page.status.bar.value() > 0, timeout=PATIENCE_MS)


def test_it_waits_to_be_asked_and_says_what_to_do(window):
    page = window.pages.open("Tune")
    assert "Press Search" in page.outcome.summary.text()
    assert page.search_button.isEnabled() and not page.jobs.workers.process_ids


@pytest.mark.parametrize(
    ("title", "goal"), [("Server load", "load"), ("Battery use", "battery"), ("Waiting", "waiting")]
)
def test_it_shows_the_tuners_pick_confirmed_on_other_seeds(window, page, search, title, goal):
    choose(page.form.rows["goal"].widget, title)
    tuning = search()
    task = tuning.task
    assert (task.goal, task.needs.success_rate, task.trials) == (goal, 0.9, 12)
    assert [(fleet.scenario.name, fleet.calls) for fleet in task.fleets] == [("Tunnel", 8)]
    assert tuning.policy == tune(task).policy
    assert page.outcome.headline.text() == "Found a policy that meets your needs"
    assert any(", ".join(map(str, tuning.confirm_seeds)) in each for each in texts(page.outcome))
    canvas = page.outcome.front.plot.canvas()
    for trial in (tuning.confirmed, tuning.baseline):
        assert canvas.box.contains(canvas.point(trial.cost, trial.success_rate))
    assert (window.width(), window.height()) == (1280, 720)


def test_the_plot_can_show_every_trial_and_names_the_one_pointed_at(page, search):
    tuning, front = search(), page.outcome.front
    press(page, "Show every trial")
    canvas = front.plot.canvas()
    assert all(canvas.box.contains(canvas.point(t.cost, t.success_rate)) for t in tuning.trials)
    assert "off the plot" not in front.key.text()
    pick = tuning.confirmed
    assert describe_policy(pick.policy) in front.readout(pick.cost, pick.success_rate)


def test_one_click_loads_the_pick_into_the_live_form(window, page, search):
    choose(page.form.bases, "The Live form's")
    policy = search().policy
    press(page, "Load into the form")
    assert window.pages.currentWidget() is window.live
    assert window.live.policy.policy == window.workbench.draft.policy == policy
    assert not any(finding.warns for finding in check(policy, "GET"))
    window.pages.open("Tune")
    assert not page.overlay.isVisible()


def test_another_policy_on_the_front_can_be_loaded(window, page, search):
    front = search().front
    press(page, "Load policy 2 of the front")
    assert window.workbench.draft.policy == front[-2].policy


def test_when_nothing_meets_the_needs_it_says_so_and_shows_the_nearest(page, search):
    enter(page, p95="1 ms")
    assert page.status.message.text().startswith("No policy can serve 90% of calls with a p95")
    assert not search().meets_needs
    assert page.outcome.headline.text() == "No policy can meet your needs"
    assert "nearest" in page.outcome.summary.text()
    _, _, p95, *_ = page.outcome.confirmation.rows[1]
    assert texts(p95)[0].endswith(", missed")


def test_a_result_for_other_settings_is_faded_and_cannot_be_loaded(page, search):
    search()
    enter(page, success="95")
    assert page.overlay.isVisible() and not page.outcome.load.isEnabled()
    assert "earlier settings" in page.status.message.text()
    enter(page, success="90 %")
    assert not page.overlay.isVisible() and page.outcome.load.isEnabled()


def test_the_peak_needed_is_the_capacity_unless_it_is_given(page):
    enter(page, capacity="300")
    assert page.form.task().needs.peak_rps == 300
    enter(page, peak="250")
    assert page.form.task().needs.peak_rps == 250


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"success": "0.99"}, "is in percent; for 99%, write 99"),
        ({"success": "101"}, "at most 100%"),
        ({"trials": "5001"}, "the limit of 5,000"),
        ({"trials": "5000", "calls": "10000"}, "the limit is 200,000,000"),
    ],
)
def test_a_bad_task_is_refused_in_place(page, typed, cause):
    enter(page, **typed)
    assert any(cause in each for each in texts(page.form))
    assert cause in page.status.message.text() and not page.search_button.isEnabled()


def test_it_needs_a_scenario(page):
    tick(page)
    assert "choose at least one" in page.form.scenario_error.text()
    assert not page.search_button.isEnabled()


def test_a_half_typed_live_policy_is_not_searched_from(window, page):
    choose(page.form.bases, "The Live form's")
    window.pages.open("Live")
    type_into(window.live.policy.rows["retry.maxRetries"].widget, "x")
    window.pages.open("Tune")
    assert "half-typed" in page.status.message.text() and not page.search_button.isEnabled()


def test_enter_searches_and_escape_stops(qtbot, window, page):
    enter(page, clients="2000")
    QTest.keyClick(page.form.rows["clients"].widget, Qt.Key.Key_Return)
    assert page.jobs.running
    QTest.keyClick(window, Qt.Key.Key_Escape)
    assert not page.jobs.running and page.status.message.text() == "Stopped."


def test_changing_the_form_stops_a_search_and_leaving_the_view_does_not(qtbot, window, page):
    start_a_long_search(qtbot, page)
    window.pages.open("Live")
    window.pages.open("Tune")
    assert page.jobs.running and page.status.bar.isVisible()
    tick(page, "Tunnel", "Subway")
    assert not page.jobs.running and "settings changed" in page.status.message.text()


def test_no_worker_outlives_the_window(qtbot, window, page):
    start_a_long_search(qtbot, page)
    workers = [psutil.Process(pid) for pid in page.jobs.workers.process_ids]
    window.close()
    assert workers and not any(worker.is_running() for worker in workers)


def test_it_starts_from_compares_fleet_and_says_how_long_it_will_take(window):
    compare = window.pages.open("Compare")
    choose(compare.situation.scenarios, "Subway")
    for key, text in {"clients": "4,000", "capacity": "9000", "queue-ms": "2 s"}.items():
        type_into(compare.situation.form.rows[key].widget, text)
    page = window.pages.open("Tune")
    assert page.form.task().fleets == [compare.situation.fleet()]
    assert "It will take about" in page.status.message.text()
