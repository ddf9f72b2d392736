"""Running a journey again and again behind the proxy, with the faults that the plan asks for."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from retrylab.explore.faults import FaultPair
from retrylab.explore.injection import FaultInjector
from retrylab.explore.model import Exploration, ExploreFinding, SkippedOperation, worst_first
from retrylab.explore.outcome import finding_of, grid_of
from retrylab.explore.plan import ExplorePlan, PairState
from retrylab.explore.reading import JourneyRun, Reading, Sign
from retrylab.explore.reference import Reference, progress_times_ms
from retrylab.explore.settings import ExploreSettings
from retrylab.formats.errors import InputError, quoted
from retrylab.formats.units import counted, exact_number, listed, rough_duration
from retrylab.protocols import patterns
from retrylab.record.model.run import Run
from retrylab.request.urls import is_loopback
from retrylab.runner.app_runner import AppRunner
from retrylab.runner.command import Command

NO_FAULT_HIT = "No fault ever hit a request, so nothing was learned about the app."
_LOOK_EVERY_S = 0.25
_STANDS_STILL_MS = 5000
_GIVES_UP_MS = 60_000  # beyond the patience, after which a silent journey counts as failed
_MAX_NAMED = 12


class ExploreProgress(NamedTuple):
    exploration: Exploration
    readings: dict[tuple[str, str], Reading]  # by operation and fault
    doing: str
    left_ms: float | None

    @property
    def text(self) -> str:
        left = "" if self.left_ms is None else f" About {_roughly(self.left_ms)} left."
        return f"Run {self.exploration.runs + 1}: {self.doing}.{left}"


@dataclass
class Explorer:
    """Use it on the runner's loop. Cancelling `run` keeps what was learned."""

    runner: AppRunner
    command: Command
    settings: ExploreSettings
    on_progress: Callable[[ExploreProgress], None]
    agree: Callable[[str], Awaitable[None]]
    """Gets a warning about writes to another machine, and raises unless the user agrees."""
    options: Sequence[str] = ()  # those of `retrylab explore` that connect the app in the same way
    _reference: Reference | None = None
    _plan: ExplorePlan | None = None
    _runs: int = 0
    _took_ms: float = 0
    _notes: dict[str, str] = field(default_factory=dict)  # by their words, without the numbers
    _shown_command: Sequence[str] = ()

    async def run(self) -> None:
        """Raises InputError if the journey does not work with no fault."""
        proxy, rules = self.runner.proxy, self.runner.proxy.settings.rules
        first = await self._clean_run("first")
        self._shown_command = self.command.masked_words(proxy.masked)
        await self._ask_about_writes(first)
        reference = self._reference = Reference.of([first, await self._clean_run("second")], rules)
        plan = self._plan = self._plan_for(reference)
        if not plan.cells:
            raise InputError(self._why_nothing_is_left(reference))
        if left_out := len(reference.operations) - len({pair.operation for pair in plan.cells}):
            chosen = listed([*self.settings.only, *self.settings.faults])
            self._notes[""] = f"Choosing only {chosen} left out {counted(left_out, 'operation')}."
        proxy.expect(reference.templates, reference.poll_gaps_ms)
        while (faults := plan.next_faults()) is not None:
            plan.take(faults, await self._play(faults))

    @property
    def readings(self) -> dict[tuple[str, str], Reading]:
        cells = self._cells.items()
        return {(p.operation.name, p.fault): cell.reading for p, cell in cells if cell.reading}

    def result(self, *, running: bool = False) -> Exploration:
        reference, cells = self._reference, self._cells
        results = {
            pair: cell.result or ("finding" if cell.signs else None if running else "notReached")
            for pair, cell in cells.items()
        }
        signs = ((sign, c.reading) for c in cells.values() for sign in c.signs if c.reading)
        skipped = reference.skipped.items() if reference else ()
        return Exploration(
            runs=self._runs,
            finished=bool(cells) and all(cell.result for cell in cells.values()),
            took_ms=round(self._took_ms),
            operations=grid_of(reference.operations if reference else (), results),
            findings=worst_first(self._finding(*each) for each in signs),
            skipped=tuple(SkippedOperation(operation=name, reason=why) for name, why in skipped),
            notes=tuple(self._notes.values()),
        )

    @property
    def _cells(self) -> dict[FaultPair, PairState]:
        return self._plan.cells if self._plan else {}

    def _plan_for(self, reference: Reference) -> ExplorePlan:
        pairs = self.settings.pairs_in(reference.operations)
        return ExplorePlan(reference, pairs, self.settings.patience_ms)

    def _finding(self, sign: Sign, reading: Reading) -> ExploreFinding:
        pair, patience_ms = reading.pair, self.settings.patience_ms
        repeat = ["retrylab", "explore", "--only", pair.operation.name, "--fault", pair.fault]
        if patience_ms != ExploreSettings().patience_ms:
            repeat += ["--patience", exact_number(patience_ms)]
        finding = finding_of(sign, reading, self.runner.proxy.settings.rules)
        repeat += [*["--strict"] * (finding.severity == "warning"), *self.options]
        return finding.model_copy(update={"repeat": (*repeat, "--", *self._shown_command)})

    async def _clean_run(self, which: str) -> Run:
        journey = await self._play([])
        printed = f"\nThe command printed:\n{journey.output}" if journey.output else ""
        if not any(call.request for call in journey.run.calls):
            hosts = self.runner.proxy.state.unread_hosts
            advice = "It has to send its requests to RETRYLAB_URL, or through HTTP_PROXY."
            advice = f"{hosts[0]} passed through unread; name it as a host." if hosts else advice
            raise InputError(f"The command sent no request in its {which} run. {advice}{printed}")
        if not journey.passed:
            advice = " It may need to reset the server." * (which == "second")
            raise InputError(
                f"The command failed in its {which} run, with no fault.{advice}{printed}"
            )
        return journey.run

    async def _ask_about_writes(self, run: Run) -> None:
        writes = [call for call in run.calls if call.writes and not is_loopback(call.host)]
        if writes:
            runs = (
                1 + self._plan_for(Reference.of([run], self.runner.proxy.settings.rules)).runs_left
            )
            hosts = listed(dict.fromkeys(call.host for call in writes))
            await self.agree(
                f"Explore expects to send about {counted(runs * len(writes), 'real write')} to "
                f"{hosts}, in {counted(runs, 'more run')} of the journey."
            )

    def _why_nothing_is_left(self, reference: Reference) -> str:
        names, only = [each.name for each in reference.operations], self.settings.only
        if not names:
            return (
                "The two clean runs have no operation in common, apart from pages and their assets."
            )
        if only and not any(patterns.matches(each, name) for each in only for name in names):
            return (
                f"No operation matches {listed(map(quoted, only))}. "
                f"The journey has {listed(names[:_MAX_NAMED])}."
            )
        return f"No chosen operation can get {' or '.join(self.settings.faults)}."

    async def _play(self, faults: Sequence[FaultPair]) -> JourneyRun:
        left_ms = self._plan.runs_left * self._took_ms / self._runs if self._plan else None
        progress = self.result(running=True), self.readings, _doing(faults), left_ms
        self.on_progress(ExploreProgress(*progress))
        runner, stop, began_s = self.runner, asyncio.Event(), time.monotonic()
        injector = FaultInjector(faults, self.settings.patience_ms)
        injector.install(runner.proxy)
        runner.next_run()
        self._runs += 1
        watching = asyncio.create_task(self._watch(injector, len(faults), stop))
        try:
            exit_code, output, end_ms = await runner.play(self.command, stop=stop)
        finally:
            stopped_early = not watching.cancel() and watching.result()
            self._took_ms += 1000 * (time.monotonic() - began_s)
        run = runner.run
        for text in (note.text for note in run.notes if not note.pause_ms):
            self._notes.setdefault(re.sub(r"[\d.,]+ m?s\b", "", text), text)
        return JourneyRun(run, injector.calls_hit(), exit_code == 0, end_ms, output, stopped_early)

    async def _watch(self, injector: FaultInjector, faults: int, stop: asyncio.Event) -> bool:
        """Stops a journey that stands still. Returns whether that was only to save time."""
        reference, plan, proxy = self._reference, self._plan, self.runner.proxy
        if not (reference and plan):
            return await asyncio.Future[bool]()
        usual_ms, began_s = 2 * reference.longest_silence_ms, time.monotonic()
        longest_ms = usual_ms + self.settings.patience_ms + _GIVES_UP_MS
        while (
            time.monotonic() - began_s < (5 * reference.took_ms + (faults + 2) * longest_ms) / 1000
        ):
            await asyncio.sleep(_LOOK_EVERY_S)
            run = proxy.run
            silent_ms = proxy.now_ms() - progress_times_ms(run, reference.poll_gaps_ms)[-1]
            if silent_ms > longest_ms:
                break
            waits_ms = (each.wait_ms or 0 for call in run.calls for each in call.attempts)
            if silent_ms > max(usual_ms, _STANDS_STILL_MS, 3 * max(waits_ms, default=0)):
                journey = JourneyRun(run, injector.calls_hit(), passed=False, end_ms=run.end_ms)
                if plan.may_stop_early(journey):
                    stop.set()
                    return True
        stop.set()
        return False


def _doing(faults: Sequence[FaultPair]) -> str:
    if not faults:
        return "no fault"
    on = faults[0].operation.name if len(faults) == 1 else counted(len(faults), "operation")
    return f"{faults[0].fault} on {on}"


def _roughly(ms: float) -> str:
    step_ms = 60_000 if ms > 90_000 else 5000
    return rough_duration(max(1, round(ms / step_ms)) * step_ms)
