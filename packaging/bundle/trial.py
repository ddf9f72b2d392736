"""The self-test's steps, which work the real window as a user would."""

import asyncio
import importlib
import pkgutil
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from flaky_server import STATUSES, flaky_server
from PySide6.QtGui import QGuiApplication

import retrylab
from retrylab.export.code import TARGETS, generate
from retrylab.export.reports.comparison import save_comparison_report
from retrylab.export.reports.html import save_html
from retrylab.formats.home import home
from retrylab.gui.pages.compare.page import ComparePage
from retrylab.gui.shell.application import open_window
from retrylab.gui.shell.window import MainWindow
from retrylab.gui.widgets import theme
from retrylab.gui.widgets.tasks import spawn
from retrylab.network.scenario import Load
from retrylab.policy.model import PRESETS
from retrylab.record.model.entries import CallRecord
from retrylab.request.model import Request, Tls

LONGEST_WAIT_S = 90


class StepFailed(Exception):
    pass


def run_trial(reports: Path) -> bool:
    trial = Trial(reports)
    open_window(when_open=lambda window: spawn(window, trial.run(window)))
    print("The bundle works." if trial.passed else "The self-test did not pass.")
    return trial.passed


class Trial:
    window: MainWindow

    def __init__(self, reports: Path) -> None:
        self.passed = False
        self._reports = reports

    async def run(self, window: MainWindow) -> None:
        self.window = window
        steps = {
            "Window": self._show,
            "Libraries": self._import_everything,
            "HTTPS": self._retry_over_https,
            "Your app": self._watch_demo_app,
            "Simulation": self._simulate,
            "Reports": self._write_reports,
        }
        try:
            for name, step in steps.items():
                try:
                    seen = await step()
                    _expect_no_fault()
                except Exception as error:
                    kind = "" if isinstance(error, StepFailed) else f"{type(error).__name__}: "
                    print(f"FAILED  {name}: {kind}{error}")
                    return
                print(f"ok      {name}: {seen}", flush=True)
            self.passed = True
        finally:
            window.close_now()

    async def _show(self) -> str:
        await _until(self.window.windowHandle().isExposed, "the window was not shown")
        _expect(not theme.icon("retrylab").pixmap(32).isNull(), "its icons cannot be drawn")
        return f"open on {QGuiApplication.platformName()}"

    async def _import_everything(self) -> str:
        """Much is imported only at first use, and the keyring is found through metadata."""
        names = [each.name for each in pkgutil.walk_packages(retrylab.__path__, "retrylab.")]
        for name in names:
            importlib.import_module(name)
        backends = [each.load() for each in metadata.entry_points(group="keyring.backends")]
        _expect(backends, "the keyring's backends are missing")
        return f"{len(names)} modules and {len(backends)} keyring backends load"

    async def _retry_over_https(self) -> str:
        async with flaky_server(home()) as server:
            await self._send(Request(url=server.url), "no-retry")
            _expect(not server.answered, "a certificate from an unknown CA was accepted")
            trusting = Request(url=server.url, tls=Tls(ca_file=str(server.ca_file)))
            call = await self._send(trusting, "mobile-default")
        shown = [each.status or each.cause for each in call.attempts]
        _expect(
            shown == server.answered == STATUSES,
            f"the server answered {server.answered}, and the window shows {shown}",
        )
        return f"{', '.join(map(str, shown))}, with the certificate checked"

    async def _send(self, request: Request, policy: str) -> CallRecord:
        bar, calls = self.window.live.request, self.window.session.run.calls
        before = len(calls)
        self.window.workspace.edit(
            request=request, policy=PRESETS.by_key[policy], scenario=None, load=Load()
        )
        bar.send_button.click()
        await _until(lambda: len(calls) > before and calls[-1].outcome, "the call did not end")
        return calls[-1]

    async def _watch_demo_app(self) -> str:
        self.window.pages.open("Your app")
        page = self.window.your_app
        assert page
        page.connect_panel.demo_button.click()
        await _until(lambda: page.session.run.metrics.succeeded > 1, "the demo app made no calls")
        page.stop()
        _expect(page.view.figures.duplicate_writes, "its duplicate order was not flagged")
        return "the demo app ran as its own process, and its duplicate order was flagged"

    async def _simulate(self) -> str:
        page = self._compare_page()
        await _until(lambda: page.stop_button.isHidden(), "the simulation did not end")
        _expect(page.study, page.status.message.text())
        workers = page.jobs.workers.process_ids
        _expect(workers, "no worker process took part")
        return f"{page.status.message.text()} (worker processes: {len(workers)})"

    async def _write_reports(self) -> str:
        run, study = self.window.session.run, self._compare_page().study
        assert study
        assert study.survival
        assert run.policy
        save_html(run, self._reports / "run.html")
        save_comparison_report(study.comparison, study.survival, self._reports / "comparison.html")
        for target in TARGETS.values():
            generate(run.policy, target, run.request)
        return f"run.html, comparison.html, and the policy for {len(TARGETS)} targets"

    def _compare_page(self) -> ComparePage:
        page = self.window.pages.open("Compare")
        assert isinstance(page, ComparePage)
        return page


def _expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise StepFailed(otherwise)


def _expect_no_fault() -> None:
    """The window logs an exception and goes on."""
    for log in home().glob("fault-*.log"):
        raise StepFailed(log.read_text(encoding="utf-8"))


async def _until(condition: Callable[[], object], otherwise: str) -> None:
    try:
        async with asyncio.timeout(LONGEST_WAIT_S):
            while not condition():
                _expect_no_fault()
                await asyncio.sleep(0.05)
    except TimeoutError:
        raise StepFailed(f"{otherwise} within {LONGEST_WAIT_S} s") from None
