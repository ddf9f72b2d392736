"""A test that runs a command behind the proxy, and holds its traffic to the expectations."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from retrylab.analysis.expectations import Judgement
from retrylab.formats.errors import InputError, Problem
from retrylab.formats.units import counted, exact_duration
from retrylab.masking import Masker
from retrylab.network.scenario import Scenario
from retrylab.proxy.settings import ProxySettings
from retrylab.record.model.causes import BYPASS_ADVICE
from retrylab.record.model.run import Run
from retrylab.request.environments import NeededVariables, Variable
from retrylab.request.files import find_file
from retrylab.request.sandbox_routes import VARIABLE as SANDBOX
from retrylab.request.variables import Filler, Variables, as_literal, names_in, reference
from retrylab.suite.job import variables_of
from retrylab.suite.model import TestFile
from retrylab.suite.references import rules_in, scenario_in

if TYPE_CHECKING:
    from retrylab.explore.explorer import ExploreProgress
    from retrylab.explore.model import Exploration
    from retrylab.proxy.server import ProxyServer

_FIELDS = {"host": "hosts", "cacert": "caFile"}


@dataclass
class CommandJob:
    test: TestFile
    folder: Path
    settings: ProxySettings
    scenario: Scenario | None
    variables: Variables
    judgements: list[Judgement] = field(default_factory=list)  # of the command itself
    last_output: str = ""

    @classmethod
    def of(
        cls,
        test: TestFile,
        folder: Path,
        *,
        environment: str | None = None,
        environments_file: Path | None = None,
        overrides: Iterable[Variable] = (),
        ask: Callable[[str], str] | None = None,
    ) -> "CommandJob":
        needed = NeededVariables(names_in([test.proxy.upstream, *test.proxy.hosts]))
        variables = variables_of(test, needed, environment, environments_file, overrides, ask)
        return cls(
            test, folder, _settings(test, folder, variables), scenario_in(test, folder), variables
        )

    @property
    def command_line(self) -> str:
        """Whole and unmasked, for the user to judge before it runs. Never save it."""
        return shlex.join(self.test.command)

    @property
    def options(self) -> list[str]:
        """Those of the command line that connect the app in the same way, with no secret."""
        return [*map(Masker(self.variables.secret_values).known, self.settings.options)]

    def check(self) -> str | None:
        """Raises InputError if the program is missing. It never has a load to warn of."""
        from retrylab.runner.programs import find_program

        find_program(self.test.command, self.folder)
        return None

    async def play(self, output: int | None = None, stop: asyncio.Event | None = None) -> Run:
        """Fills `judgements`, and `last_output` unless `output` names a file descriptor for it."""
        from retrylab.runner.app_runner import AppRunner
        from retrylab.runner.command import Command

        runner = AppRunner(self.settings, scenario=self.scenario, seed=self.test.seed)
        command = Command(self.test.command, self.folder, output)
        try:
            async with runner:
                exit_code, self.last_output, _ = await runner.play(
                    command, self.test.proxy.timeout_ms, stop
                )
            self.judgements = [self._judge_ending(exit_code), _judge_traffic(runner.proxy)]
        except InputError as error:  # such as a busy port, which must not cost the other tests
            self.judgements = [Judgement("command", False, "the command to run", str(error))]
        return runner.run

    async def explore(
        self,
        on_progress: Callable[["ExploreProgress"], None],
        agree: Callable[[str], Awaitable[None]],
    ) -> "Exploration":
        """Raises InputError if the journey does not work with no fault."""
        from retrylab.explore.explorer import Explorer
        from retrylab.runner.app_runner import AppRunner
        from retrylab.runner.command import Command

        assert self.test.explore
        command = Command(self.test.command, self.folder)
        async with AppRunner(self.settings) as runner:
            explorer = Explorer(
                runner, command, self.test.explore, on_progress, agree, self.options
            )
            await explorer.run()
        return explorer.result()

    def _judge_ending(self, exit_code: int | None) -> Judgement:
        proxy = self.test.proxy
        if exit_code is None:
            expected = f"the command to end within {exact_duration(proxy.timeout_ms)}"
            return Judgement("command", False, expected, "it had to be stopped")
        expected = "the command to end" if proxy.command_may_fail else "the command to exit with 0"
        passed = proxy.command_may_fail or exit_code == 0
        return Judgement("command", passed, expected, f"it exited with {exit_code}")


def _judge_traffic(server: "ProxyServer") -> Judgement:
    """Traffic that was not seen would meet `noDuplicates` and every maximum."""
    requests = sum(
        not attempt.before_request for call in server.run.calls for attempt in call.attempts
    )
    found = f"the proxy recorded {counted(requests, 'request')}"
    if server.unrecorded:
        found += f", and had no room for {server.unrecorded:,} more"
    elif not requests and (unread := server.state.unread_hosts):
        found += f", and {unread[0]} passed through unread; list it under proxy.hosts"
    if server.may_have_been_bypassed:
        found += f". {BYPASS_ADVICE.removesuffix('.')}"
    passed = requests > 0 and not (server.unrecorded or server.may_have_been_bypassed)
    return Judgement("traffic", passed, "the command's requests to be recorded", found)


def _settings(test: TestFile, folder: Path, variables: Variables) -> ProxySettings:
    # The proxy itself fills in {{sandbox}}, once the sandbox is running.
    values = {SANDBOX: as_literal(reference(SANDBOX)), **variables.values}
    filler, proxy = Filler(Variables(values, variables.secret_names), str(uuid4())), test.proxy
    rules = rules_in(test, folder)
    try:
        return ProxySettings.parse(
            proxy.listen or None,
            filler.fill(proxy.upstream) if proxy.upstream else None,
            [filler.fill(host) for host in proxy.hosts],
            proxy.allow,
            ca_file=proxy.ca_file and str(find_file(proxy.ca_file, folder)),
            insecure=proxy.insecure,
            rules=rules,
        )
    except InputError as error:
        hide = Masker(variables.secret_values).text
        problems = [
            Problem(f"proxy.{_FIELDS.get(name, name)}".removesuffix("."), hide(cause))
            for name, cause in error.problems
        ]
        raise InputError.of(problems) from None
