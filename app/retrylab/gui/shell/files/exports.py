"""Handing over a policy or a run, and taking a policy back."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from string import ascii_uppercase

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from retrylab.formats.errors import InputError, coming_from
from retrylab.formats.names import file_name
from retrylab.formats.storage import save_atomically
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.timeline.picture import png_of
from retrylab.gui.widgets.dialogs import (
    answer_of,
    ask,
    choose_one,
    export,
    file_to_open,
    file_to_save,
)
from retrylab.gui.widgets.toast import notify
from retrylab.policy.model import Policy
from retrylab.record.model.run import Run
from retrylab.request.variables import Variables
from retrylab.workbench.stored.environments import environment_of
from retrylab.workbench.stored.libraries import remember_policy_file


class PolicyExports:
    def __init__(
        self, window: QWidget, workbench: QtWorkbench, in_view: Callable[[], tuple[Policy, ...]]
    ) -> None:
        """`in_view` gives the policies that the page in view shows."""
        self._window = window
        self._workbench = workbench
        self._in_view = in_view

    async def save(self) -> None:
        if policy := await self._chosen():
            name = file_name(policy.name, ".policy.json")
            if path := await file_to_save(self._window, "Export the policy", name):
                policy.save(path)
                remember_policy_file(path)
                notify(self._window, f"Saved {path.name}.")

    async def copy(self) -> None:
        if policy := await self._chosen():
            QGuiApplication.clipboard().setText(policy.to_json())
            notify(self._window, f"The policy {policy.name} is on the clipboard, as JSON.")

    async def preview_code(self) -> None:
        from retrylab.gui.shell.files.code_preview import CodePreview

        if policy := await self._chosen():
            await answer_of(CodePreview(self._window, self._workbench.draft.changed(policy=policy)))

    async def import_file(self) -> None:
        if path := await file_to_open(self._window, "Import a policy"):
            self._workbench.use_policy(Policy.load(path))
            remember_policy_file(path)

    async def paste(self) -> None:
        with coming_from("The clipboard"):
            self._workbench.use_policy(Policy.from_json(QGuiApplication.clipboard().text()))

    async def _chosen(self) -> Policy | None:
        policies = self._in_view()
        if len(policies) == 1:
            return policies[0]
        titles = [f"{ascii_uppercase[place]}: {each.name}" for place, each in enumerate(policies)]
        place = await choose_one(self._window, "Export which policy?", titles)
        return None if place is None else policies[place]


class RunExports:
    def __init__(
        self,
        window: QWidget,
        shown_test: Callable[[], QtWorkbench],
        shown_run: Callable[[], Run],
        filtered_run: Callable[[], Run | None],
    ) -> None:
        self._window = window
        self._shown_test = shown_test
        self._shown_run = shown_run
        self._filtered_run = filtered_run

    async def run_file(self) -> None:
        await self._export("Run file", ".run.json", Run.save)

    async def html(self) -> None:
        from retrylab.reports.html import save_html

        draft = self._shown_test().draft
        plain = (each for each in environment_of(draft).variables if each.source == "plain")
        variables = Variables({each.name: each.value for each in plain})
        await self._export(
            "HTML report", ".html", partial(save_html, variables=variables, expect=draft.expect)
        )

    async def har(self) -> None:
        from retrylab.reports.har import save_har

        await self._export("HAR", ".har", save_har)

    async def csv(self) -> None:
        from retrylab.reports.table import save_csv

        await self._export("CSV", ".csv", save_csv)

    async def png(self) -> None:
        font = self._window.font()
        await self._export(
            "PNG", ".png", lambda run, path: save_atomically(path, png_of(run, font))
        )

    async def _export(self, kind: str, suffix: str, write: Callable[[Run, Path], None]) -> None:
        if not self._shown_run().calls:
            raise InputError("There is no run to export yet. Make some calls first.")
        policy = self._shown_run().policy
        name = file_name(f"retrylab {policy.name if policy else 'your app'}", suffix)
        run = self._shown_run().snapshot()
        if filtered := self._filtered_run():
            text = f"The filter shows {len(filtered.calls):,} of {len(run.calls):,} calls."
            answer = await ask(self._window, "Export which calls?", text, "Only those", "All calls")
            if not answer:
                return
            run = filtered if answer == "Only those" else run
        await export(self._window, f"Export the run: {kind}", name, kind, partial(write, run))
