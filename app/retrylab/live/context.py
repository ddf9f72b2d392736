"""The link, connections, policy and event sink that one device's calls share."""

from collections.abc import Callable
from dataclasses import dataclass, field

from retrylab.analysis.calls.earlier_traffic import EarlierTraffic
from retrylab.live.active_policy import ActivePolicy
from retrylab.live.pool import ConnectionPool
from retrylab.record.messages import MessageRecorder
from retrylab.record.model import events
from retrylab.record.model.entries import Note
from retrylab.shaping.player import ScenarioPlayer
from retrylab.shaping.shaper import Shaper
from retrylab.shaping.stalls import StallMonitor


@dataclass(frozen=True)
class DeviceContext:
    shaper: Shaper
    pool: ConnectionPool
    player: ScenarioPlayer
    active_policy: ActivePolicy
    stalls: StallMonitor
    emit: Callable[[events.Event], None]
    attended: bool  # someone may yet restore the signal by hand
    recorder: MessageRecorder = field(default_factory=MessageRecorder)
    traffic: EarlierTraffic = field(default_factory=EarlierTraffic)
    retries_due_ms: dict[int, float] = field(default_factory=dict)  # by the call that waits
    _noted: set[str] = field(default_factory=set)

    def note_once(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self.emit(Note(self.shaper.clock.now_ms(), text))
