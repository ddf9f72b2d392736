"""Present mode's full-screen window: its top bar, its keys, and which scene is on."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QCloseEvent, QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QFrame, QLayout, QPushButton, QStackedWidget

from retrylab.analysis.calls.findings import AnyFinding
from retrylab.gui.pages.present.findings_scene import FindingsScene
from retrylab.gui.pages.present.menu import StoryMenu
from retrylab.gui.pages.present.panels import RunPanel
from retrylab.gui.pages.present.replay_controls import ReplayControls
from retrylab.gui.pages.present.run_scene import RunScene
from retrylab.gui.pages.present.scaled_text import DESIGN_SIZE, ScaledText, scale_for, style_sheet
from retrylab.gui.pages.present.scene import Scene
from retrylab.gui.pages.present.story_scene import StoryScene
from retrylab.gui.run_feed import RunFeed
from retrylab.gui.widgets.basics import Grow, button, column, framed, label, restyle, row, show_text
from retrylab.record.model.run import Run

if TYPE_CHECKING:
    from retrylab.fleet.comparison.compare import Comparison
    from retrylab.gui.pages.present.decision_scene import DecisionScene


class PresentWindow(QFrame):
    def __init__(self, session: RunFeed, send: Callable[[], object] | None) -> None:
        super().__init__()
        self.setObjectName("stage")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setWindowTitle("Presenting – RetryLab")
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self._session = session
        self._opened: Run | None = None
        self.menu = StoryMenu()
        self.run_scene = RunScene(session, send)
        self.story_scene: StoryScene | None = None
        self.decision_scene: DecisionScene | None = None
        self.findings_scene: FindingsScene | None = None
        self.scenes = QStackedWidget()
        self.badge = label(role="badge")
        self.subject = ScaledText("subject")
        device = "Your app" if session.run.inferred else "This device"
        self.tabs = {
            "decision": button("Our decision", self.show_decision, "segment", "From Compare (D)"),
            "findings": button("Findings", self.show_findings, "segment", "One on each page (G)"),
            "stories": button("Stories", self.show_stories, "segment", "The list of stories (M)"),
            "opened": button("Opened run", self.replay, "segment", "Replay it from its start (R)"),
            "live": button(device, self.go_live, "segment", "Show it live (L)"),
        }
        layout = column(self._top_bar(), self.scenes, gap=2)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)  # type fits the screen
        self.setLayout(layout)
        self.tabs["decision"].hide()
        self.tabs["findings"].hide()
        self._add(self.menu)
        self._add(self.run_scene)
        self.menu.chosen.connect(self.tell)
        self.run_scene.live_controls.profile.edited.connect(self.setFocus)
        self._bind_keys()
        self.resize(DESIGN_SIZE)
        self._fit_type()

    def shows(self, session: RunFeed) -> bool:
        return session is self._session

    @property
    def scene(self) -> Scene:
        scene = self.scenes.currentWidget()
        assert isinstance(scene, Scene)
        return scene

    def present(
        self, run: Run, findings: Sequence[AnyFinding] = (), *, may_go_live: bool = True
    ) -> None:
        """The live run would show the calls that a filter has left out of `run`."""
        self._set_findings(findings)
        self.tabs["live"].setVisible(may_go_live)
        self.run_scene.live_controls.setVisible(may_go_live)
        is_device = run is self._session.run
        self._opened = run if run.calls and not is_device else None
        self.tabs["opened"].setVisible(self._opened is not None)
        self._fill_screen()
        if is_device and (self._session.calling or self._session.playing):
            self.go_live()
        elif run.calls:
            self.replay()
        else:
            self.show_stories()

    def present_decision(self, comparison: "Comparison") -> None:
        from retrylab.gui.pages.compare.exports import save_decision
        from retrylab.gui.pages.present.decision_scene import DecisionScene  # slow to import
        from retrylab.presentation.decision import Decision

        self._drop_decision()
        scene = self.decision_scene = DecisionScene(Decision(comparison))
        scene.finished.connect(self.close)
        scene.export_asked.connect(lambda: save_decision(self, comparison))
        self._add(scene)
        self.tabs["decision"].show()
        self.tabs["opened"].hide()
        self._fill_screen()
        self.show_decision()

    def show_decision(self) -> None:
        if self.decision_scene:
            self._turn_to(self.decision_scene)

    def show_findings(self) -> None:
        if self.findings_scene:
            self._turn_to(self.findings_scene)

    def show_stories(self) -> None:
        self._turn_to(self.menu)
        self.menu.point_at(self.menu.place)

    def tell(self, place: int) -> None:
        stories = self.menu.stories
        if place >= len(stories):
            self.menu.place = 0
            self.show_stories()
            return
        self.menu.place = place
        scene = StoryScene(stories[place], "Next story" if stories[place + 1 :] else "All stories")
        scene.went_back.connect(self.show_stories)
        scene.went_on.connect(partial(self.tell, place + 1))
        self._add(scene)
        self._turn_to(scene)
        self.story_scene = scene

    def replay(self) -> None:
        run = self._opened or self._session.run
        if run.calls:
            self._turn_to(self.run_scene)
            self.run_scene.replay(run)

    def go_live(self) -> None:
        if not self.tabs["live"].isHidden():
            self.run_scene.go_live()
            self._turn_to(self.run_scene)

    def shut_down(self) -> None:
        """Ends a story's work at once, and hides."""
        self._turn_to(self.menu)
        self._drop_decision()
        self._opened = None
        self.run_scene.let_go()
        self.hide()

    def closeEvent(self, _event: QCloseEvent) -> None:
        if self.isVisible():
            self._session.stop()
            self.shut_down()

    def resizeEvent(self, _event: QEvent) -> None:
        self._fit_type()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.styleSheet():
            self._fit_type()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Unlike the shortcuts, these first belong to a button that has the focus."""
        focused = self.focusWidget()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            focused.click() if isinstance(focused, QPushButton) else self.scene.onward()
        elif event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self.scene.controls.toggle() if self.scene.controls else self.scene.onward()

    def _fill_screen(self) -> None:
        if (window := QApplication.activeWindow()) and not self.isVisible():
            self.setScreen(window.screen())
            self.setGeometry(window.screen().geometry())
        self.showFullScreen()
        self.raise_()
        self.activateWindow()

    def _set_findings(self, findings: Sequence[AnyFinding]) -> None:
        if scene := self.findings_scene:
            self.scenes.removeWidget(scene)
            scene.deleteLater()
        self.findings_scene = FindingsScene(findings) if findings else None
        self.tabs["findings"].setVisible(bool(findings))
        if self.findings_scene:
            self._add(self.findings_scene)

    def _drop_decision(self) -> None:
        if scene := self.decision_scene:
            self.decision_scene = None
            self.tabs["decision"].hide()
            self.scenes.removeWidget(scene)
            scene.deleteLater()

    def _top_bar(self) -> QFrame:
        for tab in self.tabs.values():
            tab.setCheckable(True)
            tab.clicked.connect(self._show_status)
        tabs = framed(row(*self.tabs.values(), gap=0, margin=2), "well")
        leave = button("Leave", self.close, "quiet", "Stop what is running, and leave (Esc)")
        bar = row(self.badge, Grow(self.subject), tabs, leave, gap=12)
        return framed(bar, "top")

    def _bind_keys(self) -> None:
        live = self.run_scene.live_controls
        actions: dict[str, Callable[[], object]] = {
            "Esc": self.close,
            "PgDown": lambda: self.scene.onward(),
            "PgUp": lambda: self.scene.back(),
            "Right": partial(self._sideways, 1),
            "Left": partial(self._sideways, -1),
            "Up": partial(self._up, 1),
            "Down": partial(self._up, -1),
            "Home": lambda: self._steer(ReplayControls.seek, 0),
            "End": lambda: self._steer(ReplayControls.seek, float("inf")),
            "F": self._toggle_overview,
            "D": self.show_decision,
            "G": self.show_findings,
            "M": self.show_stories,
            "R": self.replay,
            "L": self.go_live,
            "S": self._session.stop,
            "Ctrl+K": partial(self._press_live, live.clear_button),
        }
        for key in ("Ctrl+Return", "Ctrl+Enter"):
            actions[key] = partial(self._press_live, live.send_button)
        for key in ("B", "."):  # what a clicker's third button sends
            actions[key] = lambda: self._steer(ReplayControls.toggle)
        for place in range(len(self.menu.stories)):
            actions[str(place + 1)] = partial(self.tell, place)
        for key, action in actions.items():
            shortcut = QShortcut(QKeySequence(key), self)
            shortcut.setAutoRepeat(key in ("Left", "Right"))
            shortcut.activated.connect(action)

    def _steer(self, action: Callable[..., None], *arguments: float) -> None:
        if controls := self.scene.controls:
            action(controls, *arguments)

    def _sideways(self, steps: int) -> None:
        if self.scene.controls:
            self.scene.controls.step(steps)
        elif steps > 0:
            self.scene.onward()
        else:
            self.scene.back()

    def _up(self, steps: int) -> None:
        if self.scene is self.menu:
            self.menu.step(-steps)
        self._steer(ReplayControls.change_speed, steps)

    def _toggle_overview(self) -> None:
        for panel in self.scene.findChildren(RunPanel):
            panel.toggle_overview()

    def _press_live(self, control: QPushButton) -> None:
        if not self.tabs["live"].isHidden():
            self.go_live()
            control.click()

    def _add(self, scene: Scene) -> None:
        self.scenes.addWidget(scene)
        scene.changed.connect(self._show_status)

    def _turn_to(self, scene: Scene) -> None:
        self.setFocus()
        self.scenes.setCurrentWidget(scene)
        if ended := self.story_scene:
            self.story_scene = None
            ended.shut_down()
            self.scenes.removeWidget(ended)
            ended.deleteLater()
        self._show_status()

    def _show_status(self) -> None:
        subject, badge, live = self.scene.status
        self.subject.setText(subject)
        show_text(self.badge, badge)
        restyle(self.badge, "live", live)
        shown = "decision" if self.scene is self.decision_scene else "stories"
        if self.scene is self.findings_scene:
            shown = "findings"
        elif self.scene is self.run_scene:
            shown = "live" if self.run_scene.is_device else "opened"
        for name, tab in self.tabs.items():
            tab.setChecked(name == shown)

    def _fit_type(self) -> None:
        scale = scale_for(self.size())
        if (sheet := style_sheet(scale)) != self.styleSheet():
            self.setStyleSheet(sheet)
            self.run_scene.live_controls.set_scale(scale)
