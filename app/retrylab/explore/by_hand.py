"""Exploring with no command: a tester uses the app, and says whether it coped with each fault."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Literal, Self

from retrylab.analysis.calls.findings import Symptom
from retrylab.explore.faults import FAULTS, FaultPair
from retrylab.explore.injection import FaultInjector
from retrylab.explore.model import Exploration, ExploreFinding, worst_first
from retrylab.explore.outcome import finding_of, grid_of
from retrylab.explore.plan import Result, in_order
from retrylab.explore.reading import JourneyRun, Reading, Sign
from retrylab.explore.reference import JourneyOperation, Reference
from retrylab.explore.settings import ExploreSettings
from retrylab.formats.document import Document
from retrylab.formats.errors import InputError
from retrylab.formats.storage import MIB, make_folder
from retrylab.protocols.rules import NO_RULES
from retrylab.protocols.templates import PathTemplates
from retrylab.proxy.server import ProxyServer
from retrylab.record.model.entries import Attempt
from retrylab.record.model.run import Run

_SETTINGS = ExploreSettings()


class HandProgress(Document):
    """What has been learned so far, which is saved after each answer."""

    max_bytes: ClassVar[int] = 256 * MIB

    format: Literal["retrylab.exploration-by-hand"] = "retrylab.exploration-by-hand"
    version: Literal[1] = 1
    operations: tuple[JourneyOperation, ...] = ()
    exploration: Exploration = Exploration()

    @classmethod
    def after_first_pass(cls, proxy: ProxyServer) -> Self:
        operations = Reference.of([proxy.run], proxy.settings.rules).operations
        if not operations:
            raise InputError("The app has made no request yet. Use it, and then press Done.")
        return cls(operations=operations).with_results({}, ())

    @property
    def results(self) -> dict[FaultPair, Result | None]:
        rows = {(row.host, row.name): row.results for row in self.exploration.operations}
        return {
            pair: rows.get((pair.operation.host, pair.operation.name), {}).get(pair.fault)
            for pair in in_order(_SETTINGS.pairs_in(self.operations))
        }

    def with_results(
        self, new: dict[FaultPair, Result], findings: tuple[ExploreFinding, ...]
    ) -> Self:
        results = self.results | new
        exploration = Exploration(
            finished=None not in results.values(),
            operations=grid_of(self.operations, results),
            findings=worst_first(self.exploration.findings + findings),
        )
        return self.model_copy(update={"exploration": exploration})


class HandExplorer:
    """Use it on the proxy's loop. `on_hit` is told of each fault, and `answer` must then follow."""

    def __init__(
        self,
        proxy: ProxyServer,
        progress: HandProgress,
        path: Path,
        on_hit: Callable[[FaultPair], None],
    ) -> None:
        self.progress = progress
        self.readings: dict[tuple[str, str], Reading] = {}
        self.waiting_for: list[FaultPair] = []
        self._proxy = proxy
        self.path = path
        self._on_hit = on_hit
        self._put_off: set[JourneyOperation] = set()
        self._injector = FaultInjector((), 0)
        self._first_call = 0

    def go_on(self) -> None:
        """Waits for a write that has an untried fault or, once there is none, for a read."""
        untried = [pair for pair, result in self.progress.results.items() if result is None]
        if all(pair.operation in self._put_off for pair in untried):
            self._put_off.clear()
        untried = [pair for pair in untried if pair.operation not in self._put_off]
        self.waiting_for = [pair for pair in untried if pair.operation.writes] or untried
        self._injector = FaultInjector(
            self.waiting_for, _SETTINGS.patience_ms, only_one=True, on_hit=self._on_hit
        )
        self._proxy.end_calls()
        self._first_call = len(self._proxy.run.calls)
        self._injector.install(self._proxy)

    def put_off(self) -> None:
        self._put_off |= {pair.operation for pair in self.waiting_for}
        self.go_on()

    def stop(self) -> None:
        self._proxy.set_faults([])

    def save(self) -> None:
        make_folder(self.path.parent)
        self.progress.save(self.path)

    def answer(self, *, coped: bool, note: str = "", screenshot: str = "") -> bool:
        """Returns whether the fault really hit. If it did not, it stays untried."""
        hits = self._injector.calls_hit()
        if pair := next(iter(hits), None):
            reading = self.readings[pair.operation.name, pair.fault] = self._reading(
                pair, hits, coped
            )
            said = {"note": self._proxy.masked(note), "screenshot": screenshot}
            findings = tuple(
                finding_of(sign, reading, NO_RULES).model_copy(update=said)
                for sign in self._signs(reading)
            )
            result: Result = "finding" if findings else "ok"
            self.progress = self.progress.with_results({pair: result}, findings)
        self.go_on()
        return pair is not None

    def _reading(self, pair: FaultPair, hits: dict[FaultPair, int], coped: bool) -> Reading:
        run, now_ms = self._proxy.run.snapshot(), self._proxy.now_ms()
        _end_attempts(run, hits[pair], now_ms)
        reference = Reference(self.progress.operations, {}, PathTemplates(), 0, 0)
        return Reading(pair, JourneyRun(run, hits, coped, now_ms), reference, _SETTINGS.patience_ms)

    def _signs(self, reading: Reading) -> list[Sign]:
        calls, pair = reading.journey.run.calls, reading.pair
        # The tester repeats each action on purpose, once for each fault.
        signs = [
            sign
            for sign in reading.signs
            if (earlier := calls[sign.call].repeat_of) is None or earlier >= self._first_call
        ]
        if signs or reading.journey.passed:
            return signs
        title = FAULTS[pair.fault].title.lower()
        summary = f"The app did not cope with a fault on {pair.operation.name} ({title})."
        waits = (
            pair.fault == "hang"
            and len(reading.call.attempts) == 1
            and reading.call.outcome is None
        )
        return [
            Sign("no-timeout" if waits else "no-recovery", reading.index, Symptom(summary), True)
        ]


def _end_attempts(run: Run, index: int, now_ms: float) -> None:
    """The tester may answer while the app still waits."""
    call = run.calls[index]
    for start_ms in call.running:
        call.finish_attempt(Attempt(start_ms, now_ms, sent=True))
    run.end_ms = max(run.end_ms, now_ms)
