"""A test file that names a command: it is shown, run only if the user agrees, and then judged."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from retrylab.analysis.endings import FAILED, PASSED
from retrylab.formats.errors import coming_from
from retrylab.gui.widgets.dialogs import ask, review
from retrylab.gui.widgets.tasks import spawn
from retrylab.proxy.settings import ProxySettings
from retrylab.record.model.run import Run
from retrylab.suite.command_job import CommandJob
from retrylab.suite.model import TestFile
from retrylab.workbench.your_app.command_run import CommandResult, CommandRun, what_it_does

WARNING = (
    "This test runs a program on your computer, with your rights, and records its traffic. Run it "
    "only if you trust the file and everything that the command starts. Cancel leaves it open for "
    "editing."
)
RUNNING = "Its calls will be shown under Your app when it has ended."


async def offer_to_run(
    window: QWidget,
    test: TestFile,
    path: Path,
    show_run: Callable[[Run, str], None],
    explore: Callable[[ProxySettings, list[str]], None],
) -> None:
    with coming_from(path):
        job = CommandJob.of(test, path.parent)
        job.check()
    title = f"Run the command in {path.name}?"
    if not await review(window, title, WARNING, what_it_does(job), "Run the command"):
        return
    if test.explore:
        explore(job.settings, job.options)
        return
    command = CommandRun(job)
    waiting = spawn(window, _offer_to_stop(window, command))
    try:
        result = await asyncio.shield(asyncio.wrap_future(command.result))
    finally:
        waiting.cancel()
        command.close()  # also when the window is closing
    show_run(result.run, f"the run of {path.name}")
    await _show_verdict(window, test.name or path.name, result)


async def _offer_to_stop(window: QWidget, command: CommandRun) -> None:
    await ask(window, "The command is running", RUNNING, "Stop", cancel=False)
    command.stop()


async def _show_verdict(window: QWidget, name: str, result: CommandResult) -> None:
    judgements = result.judgements or []
    missed = [str(each) for each in judgements if not each.passed]
    verdict = FAILED if missed else PASSED if judgements else "Stopped, so it was not judged"
    sections = {
        "Not met": missed,
        "Met": [str(each) for each in judgements if each.passed],
        "The command’s last output": result.last_output,
    }
    text = f"{name}. {result.history_failure}".strip()
    await review(window, verdict, text, sections, "Close", cancel=False)
