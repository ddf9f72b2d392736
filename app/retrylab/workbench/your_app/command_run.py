"""Running a test that names a command, on a thread of its own, once the user has agreed."""

import asyncio
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from retrylab.analysis.aimed_faults import judge_faults
from retrylab.analysis.expectations import Judgement, judge
from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.live.background import BackgroundLoop
from retrylab.masking import Masker
from retrylab.record.model.run import Run
from retrylab.suite.command_job import CommandJob
from retrylab.workbench.stored.history import History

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
        run = await job.play(stop=self._stopping)
        if self._faults:
            raise self._faults[0]
        stopped = self._stopping.is_set()
        judgements = (
            None if stopped else [*job.judgements, *judge(run, job.test.expect), *judge_faults(run)]
        )
        return CommandResult(run, judgements, job.last_output.splitlines(), _keep(run))


def _keep(run: Run) -> str:
    try:
        if run.calls:
            History(home() / "history").add(run)
    except InputError as error:
        return f"The run was not kept in the history. {error}"
    return ""
