"""An audit from its start to its result, for the command line and the window alike."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from retrylab.audit.auditor import Auditor, AuditProgress
from retrylab.audit.command import command_action
from retrylab.audit.probes.plan import AuditSettings
from retrylab.audit.result import AuditResult
from retrylab.network.conditions import Conditions
from retrylab.network.faults.aim import Aim
from retrylab.network.scenario import Step
from retrylab.policy.model import Policy
from retrylab.runner.app_runner import AppRunner


@dataclass
class AuditSequence:
    """Use it on the runner's loop. Cancelling `run` keeps what was learned."""

    settings: AuditSettings
    command: Sequence[str]
    aim: Aim | None
    expected: Policy | None
    on_progress: Callable[[AuditProgress], None]
    choose: Callable[[list[str]], Awaitable[int]]
    pause: Callable[[AuditResult | None], Awaitable[None]]
    """Awaited after the short set of an audit by hand, since the rest takes the user longer."""
    auditor: Auditor | None = None

    async def run(self, runner: AppRunner) -> None:
        """Raises InputError. Until `release`, a late retry still cannot reach the server."""
        proxy = runner.proxy
        # Any other fault or delay would be taken for the app's own doing.
        proxy.play(None)
        if proxy.run.network and proxy.run.network[-1].conditions != Conditions():
            proxy.change(Step(**dict(Conditions())))
        with command_action(runner, self.command) as action:
            auditor = self.auditor = Auditor(
                proxy,
                self.settings,
                action,
                aim=self.aim,
                expected=self.expected,
                on_progress=self.on_progress,
                choose=self.choose,
            )
            await auditor.run_short_set()
            if self.settings.by_hand and not auditor.app_stopped_calling:
                await self.pause(auditor.result())
            await auditor.run_full_set()

    def skip(self) -> None:
        if self.auditor:
            self.auditor.skip()

    def report_nothing_sent(self) -> None:
        if self.auditor:
            self.auditor.report_nothing_sent()

    def release(self) -> None:
        if self.auditor:
            self.auditor.release()

    def result(self) -> AuditResult | None:
        """None until the clean call has succeeded."""
        return self.auditor.result() if self.auditor else None
