"""Running a test that names a command, on a thread of its own, once the user has agreed."""

import asyncio
import os
import tempfile
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, NamedTuple

from retrylab.analysis.expectations import Judgement, judge
from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.live.background import BackgroundLoop
from retrylab.masking import Masker
from retrylab.proxy.server import ProxyServer
from retrylab.record.model.run import Run
from retrylab.suite.command_job import CommandJob
from retrylab.workbench.stored.history import History

SHOWN_OUTPUT_BYTES = 4096
_CLOSE_DEADLINE_S = 15


class CommandResult(NamedTuple):
    run: Run
    judgements: list[Judgement] | None
    """None if it was stopped, since half a run proves nothing."""
    last_output: list[str]
    history_failure: str


def what_it_does(job: CommandJob) -> dict[str, list[str]]:
    """What the user agrees to, by heading."""
    proxy = job.test.proxy
    # A line break or a control character could hide a part of the command.
    line = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in job.command_line)
    server = Masker(job.variables.secret_values).url(str(job.settings.upstream or ""))
    settings = {
        f"It forwards to {server}.": proxy.upstream,
        f"It decrypts HTTPS for {', '.join(proxy.hosts)}.": proxy.hosts,
        f"It listens on {proxy.listen}.": proxy.listen,
        f"It lets in {', '.join(proxy.allow)}.": proxy.allow,
        "It does not check the server’s certificate.": proxy.insecure,
    }
    return {
        "Command": [line],
        "Folder": [str(job.folder.absolute())],
        "Proxy": [sentence for sentence, applies in settings.items() if applies],
    }


class CommandRun:
    def __init__(self, job: CommandJob) -> None:
        self._job = job
        self._stopping = asyncio.Event()
        self._network = BackgroundLoop(self._take_fault)
        self._faults: list[BaseException] = []
        self.result: Future[CommandResult] = self._network.submit(self._run())

    def stop(self) -> None:
        """Ends the command. `result` still gives the run so far."""
        self._network.call(self._stopping.set)

    def close(self) -> None:
        """Returns once the command has ended."""
        self.stop()
        with suppress(TimeoutError):
            self.result.exception(_CLOSE_DEADLINE_S)
        self._network.close(_CLOSE_DEADLINE_S)

    def _take_fault(self, error: BaseException) -> None:
        self._faults.append(error)

    async def _run(self) -> CommandResult:
        job = self._job
        server = ProxyServer(job.settings, scenario=job.scenario, seed=job.test.seed)
        with tempfile.TemporaryFile() as output:
            async with server:
                running = asyncio.create_task(job.run_behind(server, output))
                stopping = asyncio.create_task(self._stopping.wait())
                await asyncio.wait((running, stopping), return_when=asyncio.FIRST_COMPLETED)
                stopping.cancel()
                stopped = running.cancel()
                with suppress(asyncio.CancelledError):
                    await running
            last_output = _last_lines(output)
        if self._faults:
            raise self._faults[0]
        judgements = None if stopped else [*job.judgements, *judge(server.run, job.test.expect)]
        return CommandResult(server.run, judgements, last_output, _keep(server.run))


def _last_lines(output: IO[bytes]) -> list[str]:
    start = output.seek(max(0, output.seek(0, os.SEEK_END) - SHOWN_OUTPUT_BYTES))
    lines = Masker().text(output.read().decode(errors="replace")).splitlines()
    return [line for line in lines[bool(start) :] if line.strip()]


def _keep(run: Run) -> str:
    try:
        if run.calls:
            History(home() / "history").add(run)
    except InputError as error:
        return f"The run was not kept in the history. {error}"
    return ""
