import pytest
from PySide6.QtWidgets import QWidget

from retrylab.gui.editors.scenarios.editor import FIX_FIRST, ScenarioEditor
from retrylab.gui.editors.scenarios.picker import ScenarioPicker
from retrylab.gui.widgets.basics import row
from retrylab.network.scenario import MAX_STEPS, SCENARIOS, Load, Scenario, Step
from retrylab.request.model import Request
from retrylab.request.prepare import prepare
from retrylab.workbench.stored.libraries import SCENARIO_LIBRARY
from support.window import PATIENCE_MS, choose, open_dialog, press, toast_text, type_into


@pytest.fixture
def picker(qtbot, workbench, session):
    page, picker = QWidget(), ScenarioPicker(workbench, session)
    page.setLayout(row(picker))
    qtbot.addWidget(page)
    page.show()
    yield picker
    page.hide()


def pick(picker, text):
    picker.menu().aboutToShow.emit()
    next(each for each in picker.menu().actions() if each.text() == text).trigger()


def test_choosing_a_scenario_sets_its_load_in_one_undo_step(picker, workbench):
    before, tunnel = workbench.draft, SCENARIOS.by_key["tunnel"]
    notices = []
    workbench.noticed.connect(notices.append)
    pick(picker, tunnel.name)
    assert (workbench.draft.scenario, workbench.draft.load) == (tunnel, tunnel.suggests)
    assert "set the load" in notices[0]
    workbench.undo()
    assert workbench.draft == before


def test_a_new_step_names_only_what_is_ticked_and_shows_its_gap(qtbot, picker, workbench):
    pick(picker, "New…")
    editor = open_dialog(qtbot, ScenarioEditor)
    press(editor, "Add a step")
    editor.form.ticks["network"].click()
    choose(editor.form.inputs["network"].choice, "LTE")
    type_into(editor.form.time, "3")
    press(editor, "Save and use")
    assert editor.error.text() == FIX_FIRST
    type_into(editor.form.time, "3 s")
    lane = [(0, "Wi-Fi"), (3000, "Switch"), (4500, "LTE")]
    qtbot.waitUntil(lambda: [(each.start_ms, each.text) for each in editor.preview.spans] == lane)
    press(editor, "Remove")
    press(editor, "Undo")
    press(editor, "Save and use")
    qtbot.waitUntil(lambda: workbench.draft.scenario.name == "My scenario", timeout=PATIENCE_MS)
    assert SCENARIO_LIBRARY.all()[-1].steps[1] == Step(at_ms=3000, network="lte")


def test_the_longest_scenario_can_be_edited_but_not_added_to(qtbot, picker, workbench):
    steps = [Step(at_ms=n * 100, signal=("ok", "lost")[n % 2]) for n in range(MAX_STEPS)]
    workbench.edit(scenario=Scenario(steps=steps))
    pick(picker, "Edit…")
    editor = open_dialog(qtbot, ScenarioEditor)
    press(editor, "Add a step")
    assert "10,000" in editor.error.text()
    type_into(editor.form.time, "1 h")
    assert editor.steps.steps[-1] == Step(at_ms=3_600_000, signal="ok")


def test_a_run_is_saved_with_its_seed_and_load(qtbot, picker, workbench, session, serve):
    session.change(network="lte")
    with qtbot.waitSignal(session.settled, timeout=PATIENCE_MS):
        session.send(prepare(Request(url=serve().url)), Load(calls=2), 41)
    pick(picker, "Save this run as a scenario")
    qtbot.waitUntil(lambda: workbench.draft.seed == 41, timeout=PATIENCE_MS)
    assert workbench.draft.load == Load(calls=2)
    assert SCENARIO_LIBRARY.all()[-1].steps == (Step(network="lte"),)


def test_a_damaged_file_is_named_and_never_written_over(picker):
    path = SCENARIO_LIBRARY.keep(Scenario(name="Mine"))
    path.write_text("{")
    assert SCENARIO_LIBRARY.keep(Scenario(name="Mine")) != path
    pick(picker, "1 file cannot be used: see why")
    assert (path.name in toast_text(picker), path.read_text()) == (True, "{")
