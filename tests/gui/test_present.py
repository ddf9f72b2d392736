import threading

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from retrylab.gui.pages.present.scaled_text import ScaledText
from retrylab.gui.pages.present.window import PresentWindow
from retrylab.gui.widgets import theme
from retrylab.network.scenario import Load
from retrylab.request.environments import Environment, Environments, Variable
from retrylab.request.model import Request
from retrylab.request.prepare import prepare
from retrylab.sandbox.server import Sandbox
from retrylab.suite.variables import environments_path
from support.runs import made_up
from support.window import PATIENCE_MS, open_dialog, press, toast_text

Key = Qt.Key


@pytest.fixture
def until(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)


@pytest.fixture
def present(session, until, qtbot):
    def send():
        url = session.start_sandbox().result(20) + "/slow?ms=8000"
        session.send(prepare(Request(url=url)), Load())

    stage = PresentWindow(session, send)

    behind = QWidget()  # offscreen, a window is activated again only after another has been
    qtbot.addWidget(behind)
    behind.show()

    def show(run=None):
        behind.activateWindow()
        until(behind.isActiveWindow)
        stage.present(run or session.run)
        until(stage.isActiveWindow)
        return stage

    yield show
    stage.shut_down()
    stage.deleteLater()


def hit(stage, *keys):
    for key in keys:
        QTest.keyClick(stage.focusWidget() or stage, key)


def figures(panel):
    return [value.text() for value, _ in panel.figures.cells]


def test_a_run_replays_by_keys_with_figures_as_of_the_moment(present):
    stage = present(made_up(40))
    scene, head = stage.run_scene, stage.run_scene.replay_controls.playhead
    assert stage.isFullScreen()
    assert stage.badge.text() == "Replay at 1×"
    hit(stage, Key.Key_Space, Key.Key_Home, Key.Key_Right)
    assert stage.badge.text() == "Replay, paused"
    assert figures(scene.panel)[0] == "0 of 1"
    assert scene.panel.caption.text() == "Call 1 gets a 503, and waits 500 ms."
    assert scene.panel.timeline.now_ms == head.now_ms > 0
    hit(stage, *[Key.Key_Up] * 6, Key.Key_End)
    assert (head.speed, figures(scene.panel)[0]) == (16, "40 of 40")


def test_a_long_run_is_read_aside_and_scrubs_by_mouse(present, until):
    stage = present(made_up(2000))
    replay_controls = stage.run_scene.replay_controls
    until(lambda: replay_controls.playhead.end_ms)
    press(stage, "Pause")
    press(stage, "0.25×")
    bar = replay_controls.scrubber
    QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=QPoint(bar.width() // 2, 5))
    head = replay_controls.playhead
    assert head.now_ms == pytest.approx(head.end_ms / 2, rel=0.03)
    assert (head.speed, head.playing) == (0.25, False)
    assert figures(stage.run_scene.panel)[0].endswith(f"of {int(head.now_ms // 100) + 1:,}")


def test_a_toggle_turns_a_replay_live_and_the_file_stays_within_reach(present, session, until):
    run = made_up(40)
    stage = present(run)
    press(stage, "Signal lost")
    until(lambda: stage.run_scene.headline.text() == "The signal is lost.")
    assert (stage.badge.text(), session.conditions.signal) == ("Live", "lost")
    press(stage, "Opened run")
    assert stage.run_scene.panel.timeline.run is run
    assert stage.badge.text().startswith("Replay")


def test_a_run_in_progress_is_live_and_escape_stops_it(present, session, until):
    stage = present()
    hit(stage, Key.Key_L)
    press(stage, "Send")
    until(lambda: figures(stage.run_scene.panel)[0] == "0 of 1")
    stage.shut_down()
    assert present().badge.text() == "Live"
    hit(stage, Key.Key_Escape)
    until(lambda: not session.calling)
    assert not stage.isVisible()
    assert session.run.calls[0].outcome == "cancelled"
    assert present().badge.text().startswith("Replay")
    press(stage, "Clear")
    assert (stage.badge.text(), figures(stage.run_scene.panel)[0]) == ("Live", "0 of 0")


def test_a_clicker_alone_tells_a_story_and_reaches_the_next(present, until):
    stage = present()
    assert stage.scene is stage.menu
    hit(stage, Key.Key_PageDown, Key.Key_PageDown)
    story = stage.story_scene
    until(lambda: story.controls)
    for _ in range(12):
        if not story.closing:
            hit(stage, Key.Key_PageDown)
    said = {each.text() for each in story.closing.findChildren(ScaledText)}
    assert {"4 of 8", "8 of 8", story.story.lesson} <= said
    hit(stage, Key.Key_PageUp, Key.Key_PageUp)
    poor, good = (panel.timeline.now_ms for panel in story.side_by_side.panels)
    assert 0 < poor == good < story.story_run.end_ms
    hit(stage, Key.Key_End, Key.Key_PageDown, Key.Key_PageDown)
    assert stage.subject.text() == "The double charge"


def test_a_real_story_is_shown_as_it_runs_and_ends_with_the_stage(present, session, until):
    stage, threads = present(), set(threading.enumerate())
    hit(stage, Key.Key_2, Key.Key_PageDown)
    until(lambda: figures(stage.story_scene.side_by_side.panels[0])[0] != "0")
    assert stage.badge.text() == "Running now"
    assert not session.run.calls
    stage.shut_down()
    assert not [each for each in set(threading.enumerate()) - threads if each.name == "network"]


def test_leaving_ends_the_herds_workers(present, until):
    stage = present()
    hit(stage, Key.Key_3)
    workers = stage.story_scene.story_run.workers
    until(lambda: workers.process_ids)
    hit(stage, Key.Key_Escape)
    assert not workers.process_ids


def test_the_herds_plot_holds_nothing_later_than_the_moment(present, until):
    stage = present()
    hit(stage, Key.Key_3, Key.Key_PageDown)
    until(lambda: stage.scene.controls)
    stage.scene.controls.seek(7000)
    for panel in stage.story_scene.side_by_side.panels:
        assert max(mark.reach()[0] for mark in panel.plot.marks) == 7000


def test_a_story_that_cannot_run_says_why(present, until, monkeypatch):
    async def refuse(_):
        raise OSError("no port is free")

    monkeypatch.setattr(Sandbox, "start", refuse)
    stage = present()
    hit(stage, Key.Key_5, Key.Key_PageDown)
    note = stage.story_scene.introduction.note
    until(lambda: note.text() == "It could not be run: no port is free")
    assert note.isVisible()


def test_type_grows_with_the_screen_and_follows_the_appearance(present, until):
    stage = present(made_up(3))
    stage.showNormal()
    for width, height, pixels in ((1920, 1080, 27), (1280, 720, 18)):
        stage.resize(width, height)
        until(lambda pixels=pixels: stage.run_scene.panel.timeline.font().pixelSize() == pixels)
        until(lambda width=width: stage.run_scene.minimumSizeHint().width() <= width)
    try:
        theme.set_appearance("dark")
        until(lambda: stage.grab().toImage().pixelColor(1, 1).name() == theme.DARK.page)
    finally:
        theme.set_appearance("system")


def test_what_send_asks_or_refuses_shows_on_the_stage(window, qtbot, until):
    window.workbench.edit(request=Request(url="ftp://localhost"))
    window.present()
    until(window.present_window.isActiveWindow)
    hit(window.present_window, Key.Key_L)
    press(window.present_window, "Send")
    until(lambda: toast_text(window.present_window).startswith("Nothing was sent. URL"))
    asked = Environment(name="Asks", variables=[Variable(name="token", source="ask")])
    Environments(environments=[asked]).save(environments_path())
    window.workbench.edit(request=Request(url="{{sandbox}}/{{token}}"), environment="Asks")
    press(window.present_window, "Send")
    assert open_dialog(qtbot).parent() is window.present_window
