"""The link, the record and the routing that all of a proxy's connections share."""

from collections.abc import Callable
from itertools import count

from retrylab.network.draws import call_key
from retrylab.network.scenario import Scenario
from retrylab.protocols.reader import OperationReader
from retrylab.proxy.hits import ProxyFaults
from retrylab.proxy.recording.recorder import ProxyRecorder, RunClock
from retrylab.proxy.routing.bypass import BypassGuard
from retrylab.proxy.routing.certificates import CertificateAuthority
from retrylab.proxy.routing.dialer import ServerDialer
from retrylab.proxy.routing.router import Router
from retrylab.proxy.settings import ProxySettings
from retrylab.proxy.state import StateReporter
from retrylab.record.model import events
from retrylab.record.model.causes import steps_unplayed
from retrylab.record.model.entries import NetworkChange, Note
from retrylab.shaping.clock import Clock
from retrylab.shaping.player import ScenarioPlayer
from retrylab.shaping.shaper import Shaper
from retrylab.shaping.stalls import StallMonitor
from retrylab.shaping.transfer import Transfer
from retrylab.wire.stream import SocketStream

_APP_DOES_NOT_APPLY = (
    "The app condition does not apply here, because RetryLab cannot put your app in the "
    "background. Do that on the device."
)


class ProxyContext:
    def __init__(
        self,
        settings: ProxySettings,
        authority: CertificateAuthority,
        state: StateReporter,
        new_recorder: Callable[[RunClock, OperationReader, dict[str, float]], ProxyRecorder],
    ) -> None:
        self.authority = authority
        self.state = state
        self.faults = ProxyFaults()
        self.clock = RunClock()
        self.operations = OperationReader(settings.rules)
        self.known_gaps_ms: dict[str, float] = {}
        self.recorder = new_recorder(self.clock, self.operations, self.known_gaps_ms)
        self.shaper = Shaper(self.clock, self._on_network_change)
        self.player = ScenarioPlayer(self.shaper, self._report_activity)
        self.router = Router(settings)
        self.bypass = BypassGuard(self.note)
        self.noted_full_address = False
        self.sockets: set[SocketStream] = set()
        self.dialer = ServerDialer(settings, self.router, self.sockets, self.note)
        self.on_network_change: Callable[[], None] = lambda: None
        self.seed = 0
        self._new_recorder = new_recorder
        self._scenario: Scenario | None = None
        self._stalls: StallMonitor | None = None
        self.secured_at_ms: dict[tuple[str, str], float] = {}  # by client and host, the latest
        self._watched, self._others = count(), count()

    def new_transfer(self, *, watched: bool) -> Transfer:
        """Other traffic has draws of its own, so that it cannot change what a seed gives."""
        device, numbers = (0, self._watched) if watched else (1, self._others)
        return Transfer(self.shaper, call_key(self.seed, device, next(numbers)), 1)

    def note(self, text: str) -> None:
        self.recorder.note(text)

    def play(self, scenario: Scenario | None) -> None:
        """Its starting state applies at once. Its clock waits for the run to start."""
        self._scenario = scenario
        self.player.cue(scenario)
        if not self.clock.started:
            self.recorder.run.scenario = scenario
        elif scenario:
            self.player.play(scenario, self.clock.now_ms())
        self.on_network_change()
        self._report_activity()

    def start_run(self, at_ms: float) -> None:
        if not self.clock.started:
            self.clock.run_zero_ms = at_ms
            self.recorder.begin(self.seed, self._scenario)
            (run_time := Clock()).start()
            self._stalls = StallMonitor(run_time, self._on_stall)
            self._stalls.start()
            if self._scenario:
                self.player.play(self._scenario, at_ms)
            self._report_activity()

    def end_run(self) -> None:
        if self._stalls:
            self._stalls.stop()
        if left := self.player.steps_left:
            self.note(steps_unplayed(left))
        self.player.stop()
        self.recorder.close()

    def begin_another_run(self) -> None:
        self.clock.run_zero_ms, self._scenario = None, None
        self._watched, self.noted_full_address = count(), False
        self.bypass.begin_another_run()
        self.recorder = self._new_recorder(self.clock, self.operations, self.known_gaps_ms)
        self.recorder.network_changed(NetworkChange(0, self.shaper.link.conditions))

    def _on_network_change(self, change: NetworkChange) -> None:
        self.recorder.network_changed(change)
        if change.conditions.app == "background":
            self.note(_APP_DOES_NOT_APPLY)
        self.on_network_change()

    def _on_stall(self, note: Note) -> None:
        self.recorder.emit(Note(self.recorder.now_ms(), note.text, note.pause_ms))

    def _report_activity(self) -> None:
        playing = self.player.steps_left > 0
        now_ms = self.recorder.now_ms()
        self.recorder.emit(events.ActivityChanged(now_ms, self.clock.started, playing))
