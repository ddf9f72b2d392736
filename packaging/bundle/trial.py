"""The self-test's steps, which work the real window as a user would."""

import asyncio
import importlib
import pkgutil
import sys
from importlib import metadata
from pathlib import Path

from checks import StepFailed, expect, expect_no_fault, until
from flaky_server import STATUSES, flaky_server
from proxied_https import read_https_through_proxy
from PySide6.QtGui import QGuiApplication
from sample_imports import import_samples

import retrylab
from retrylab.codegen import TARGETS, generate
from retrylab.explore.settings import ExploreSettings
from retrylab.formats.home import home
from retrylab.gui.pages.compare.page import ComparePage
from retrylab.gui.shell.application import open_window
from retrylab.gui.shell.window import MainWindow
from retrylab.gui.widgets import theme
from retrylab.gui.widgets.tasks import spawn
from retrylab.network.scenario import Load
from retrylab.policy.model import PRESETS
from retrylab.record.model.entries import CallRecord
from retrylab.reports.comparison import save_comparison_report
from retrylab.reports.html import save_html
from retrylab.request.model import Request, Tls
from retrylab.workbench.editing.importing import open_imported_test

# RetryLab imports these inside functions, so loading its own modules does not try them.
LOADED_AT_FIRST_USE = ("brotli", "ifaddr", "segno", "zstandard")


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
            "Proxy": self._read_https,
            "Your app": self._watch_demo_app,
            "Explore": self._explore_demo_app,
            "Simulation": self._simulate,
            "Reports": self._write_reports,
            "Import": self._import_samples,
            "Flow": self._run_flow,
        }
        try:
            for name, step in steps.items():
                try:
                    seen = await step()
                    expect_no_fault()
                except Exception as error:
                    kind = "" if isinstance(error, StepFailed) else f"{type(error).__name__}: "
                    print(f"FAILED  {name}: {kind}{error}", flush=True)
                    return
                print(f"ok      {name}: {seen}", flush=True)
            self.passed = True
        finally:
            window.close_now()

    async def _show(self) -> str:
        await until(self.window.windowHandle().isExposed, "the window was not shown")
        expect(not theme.icon("retrylab").pixmap(32).isNull(), "its icons cannot be drawn")
        return f"open on {QGuiApplication.platformName()}"

    async def _import_everything(self) -> str:
        """Much is imported only at first use, and the keyring is found through metadata."""
        names = [each.name for each in pkgutil.walk_packages(retrylab.__path__, "retrylab.")]
        other_system = "posix" if sys.platform == "win32" else "windows"
        names.remove(f"retrylab.runner.{other_system}_processes")
        for name in (*names, *LOADED_AT_FIRST_USE):
            importlib.import_module(name)
        backends = [each.load() for each in metadata.entry_points(group="keyring.backends")]
        expect(backends, "the keyring's backends are missing")
        return f"{len(names)} modules and {len(backends)} keyring backends load"

    async def _retry_over_https(self) -> str:
        async with flaky_server(home()) as server:
            await self._send(Request(url=server.url), "no-retry")
            expect(not server.answered, "a certificate from an unknown CA was accepted")
            trusting = Request(url=server.url, tls=Tls(ca_file=str(server.ca_file)))
            call = await self._send(trusting, "mobile-default")
        shown = [each.status or each.cause for each in call.attempts]
        expect(
            shown == server.answered == STATUSES,
            f"the server answered {server.answered}, and the window shows {shown}",
        )
        return f"{', '.join(map(str, shown))}, with the certificate checked"

    async def _send(self, request: Request, policy: str) -> CallRecord:
        bar, calls = self.window.live.request, self.window.session.run.calls
        before = len(calls)
        self.window.workbench.edit(
            request=request, policy=PRESETS.by_key[policy], scenario=None, load=Load()
        )
        bar.send_button.click()
        await until(lambda: len(calls) > before and calls[-1].outcome, "the call did not end")
        return calls[-1]

    async def _read_https(self) -> str:
        # As in the window, the proxy gets an event loop and a thread of its own.
        return await asyncio.to_thread(asyncio.run, read_https_through_proxy())

    async def _watch_demo_app(self) -> str:
        self.window.pages.open("Your app")
        page = self.window.your_app
        assert page
        page.connect_panel.demo_button.click()
        await until(lambda: page.session.run.metrics.succeeded > 1, "the demo app made no calls")
        page.stop()
        expect(page.view.figures.duplicate_writes, "its duplicate order was not flagged")
        return "the demo app ran as its own process, and its duplicate order was flagged"

    async def _explore_demo_app(self) -> str:
        assert self.window.your_app
        panel = self.window.your_app.explore_panel()
        panel.demo_button.click()
        panel.settings = ExploreSettings(only=("POST /orders",), faults=("lost-answer",))
        await until(lambda: panel.exploration and not panel.job, "Explore did not finish")
        expect(panel.exploration and panel.exploration.failing(), "it found no error")
        return "a lost answer to the demo app's order was found to double it"

    async def _simulate(self) -> str:
        page = self._compare_page()
        await until(lambda: page.stop_button.isHidden(), "the simulation did not end")
        expect(page.answer, page.status.message.text())
        workers = page.jobs.workers.process_ids
        expect(workers, "no worker process took part")
        return f"{page.status.message.text()} (worker processes: {len(workers)})"

    async def _write_reports(self) -> str:
        run, answer = self.window.session.run, self._compare_page().answer
        assert answer
        assert answer.survival
        assert run.policy
        save_html(run, self._reports / "run.html")
        save_comparison_report(
            answer.comparison, answer.survival, self._reports / "comparison.html"
        )
        for target in TARGETS.values():
            generate(run.policy, target, run.request)
        return f"run.html, comparison.html, and the policy for {len(TARGETS)} targets"

    async def _import_samples(self) -> str:
        self.window.pages.open("Live")
        open_imported_test(self.window.workbench, import_samples(home()), home() / "shop.json")
        return "a Postman collection with scripts, a .env file and OpenAPI in YAML"

    async def _run_flow(self) -> str:
        workbench = self.window.workbench
        workbench.needs_review = False
        steps = workbench.draft.steps
        self.window.live.request.run_all()
        await until(lambda: workbench.results.verdict_of(steps[-1]), "the flow did not end")
        for step in steps:
            lines = workbench.results.lines_about(step)
            expect(lines == ["Passed"], f"{step.name}: {' '.join(lines)}")
        return f"the {len(steps)} imported steps passed against the sandbox"

    def _compare_page(self) -> ComparePage:
        page = self.window.pages.open("Compare")
        assert isinstance(page, ComparePage)
        return page
