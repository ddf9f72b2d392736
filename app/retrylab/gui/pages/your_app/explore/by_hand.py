"""Exploring by hand: what the tester is asked to do, and whether the app coped."""

from base64 import b64encode
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame

from retrylab.explore.by_hand import HandExplorer, HandProgress
from retrylab.explore.faults import FaultPair
from retrylab.formats.units import listed
from retrylab.gui.pages.your_app.proxy_session import ProxySession
from retrylab.gui.timeline.picture import png_bytes
from retrylab.gui.widgets.basics import STRETCH, button, column, describe, framed, label, row
from retrylab.gui.widgets.inputs import text_field
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import notify

Result = TypeVar("Result")
_LONGEST_SIDE_PX = 1600
_MAX_NAMED = 4


class HandSteps(QFrame):
    changed = Signal()
    """It has started or stopped, or `explorer` has learned something."""
    _hit = Signal(object)

    def __init__(self, session: ProxySession) -> None:
        super().__init__()
        self.setProperty("role", "well")
        self.explorer: HandExplorer | None = None
        self.is_on = False
        self._session = session
        self._path = Path()
        self._screenshot = ""
        self.title, self.text = label(role="title", wrap=True), label(wrap=True)
        self.note = text_field("What did the user see?")
        describe(self.note, "Note", "It goes in the ticket, if there is a finding.")
        self.paste = button("Paste a screenshot", self._paste, "link", "From the clipboard.")
        self.done = button("Done", lambda: spawn(self, self._end_first_pass()), "primary")
        self.skip = button("Skip these", self._put_off, "", "Try the other operations first.")
        self.yes = button("Yes", partial(self._answer, coped=True))
        self.no = button("No", partial(self._answer, coped=False))
        self._question = framed(column(self.note, row(self.paste, STRETCH), gap=2), "")
        stop = button("Stop", self.stop, "", "What was learned is kept (Esc)")
        buttons = row(self.done, self.skip, self.yes, self.no, STRETCH, stop)
        self.setLayout(column(self.title, self.text, self._question, buttons, gap=6, margin=9))
        self._hit.connect(self._ask, Qt.ConnectionType.QueuedConnection)
        session.ending_run.connect(self.stop)

    def start(self, path: Path, progress: HandProgress | None) -> None:
        """With no `progress`, the tester first goes through the app once."""
        self._path, self.is_on, self.explorer = path, True, None
        if progress:
            spawn(self, self._go_on(progress))
        else:
            text = "Do each thing that a user would do. No fault is given yet."
            self._show("Go through your app once", text, self.done)

    def stop(self) -> None:
        if self.is_on:
            self.is_on = False
            if self.explorer:
                self._session.network.call(self.explorer.stop)
            self.changed.emit()

    async def _end_first_pass(self) -> None:
        if proxy := self._session.server:
            await self._go_on(await self._on_network(partial(HandProgress.after_first_pass, proxy)))

    async def _go_on(self, progress: HandProgress) -> None:
        if self.is_on and (proxy := self._session.server):
            explorer = self.explorer = HandExplorer(proxy, progress, self._path, self._hit.emit)
            await self._take_step(explorer.go_on)

    def _put_off(self) -> None:
        if self.explorer:
            spawn(self, self._take_step(self.explorer.put_off))

    def _answer(self, *, coped: bool) -> None:
        if not (explorer := self.explorer):
            return
        note, screenshot = self.note.value().strip(), self._screenshot

        async def answer() -> None:
            step = partial(explorer.answer, coped=coped, note=note, screenshot=screenshot)
            if not await self._take_step(step):
                notify(self, "That fault did not take effect, so it will be tried again.")

        spawn(self, answer())

    async def _take_step(self, step: Callable[[], Result]) -> Result:
        explorer = self.explorer
        assert explorer
        self._show("Use the app", "", self.skip)  # a fault may hit before the step has returned
        result = await self._on_network(step)
        names = list(dict.fromkeys(pair.operation.name for pair in explorer.waiting_for))
        if not names:
            self.stop()
        elif not self.skip.isHidden():
            more = [f"{len(names) - _MAX_NAMED} more"] * (len(names) > _MAX_NAMED)
            self.text.setText(f"Faults are waiting for {listed(names[:_MAX_NAMED] + more)}.")
        self.changed.emit()
        await in_thread(explorer.save, must_finish=True)
        return result

    def _ask(self, pair: FaultPair) -> None:
        self.note.clear()
        self._screenshot = ""
        self.paste.setText("Paste a screenshot")
        self._show("Did the app cope?", pair.what_happens, self.yes, self.no, self._question)

    def _paste(self) -> None:
        image = QGuiApplication.clipboard().image()
        if image.isNull():
            notify(self, "The clipboard holds no picture.", error=True)
            return
        if max(image.width(), image.height()) > _LONGEST_SIDE_PX:
            fit = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            image = image.scaled(_LONGEST_SIDE_PX, _LONGEST_SIDE_PX, *fit)
        self._screenshot = b64encode(png_bytes(image)).decode()
        self.paste.setText("✓ Screenshot pasted")

    def _show(self, title: str, text: str, *controls: object) -> None:
        self.title.setText(title)
        self.text.setText(text)
        for each in (self.done, self.skip, self.yes, self.no, self._question):
            each.setVisible(each in controls)
        self.changed.emit()

    async def _on_network(self, work: Callable[[], Result]) -> Result:
        async def run() -> Result:
            return work()

        return await self._session.on_network(run())
