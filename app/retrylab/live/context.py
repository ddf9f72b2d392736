"""The link, connections, policy and event sink that one device's calls share."""

from collections.abc import Callable
from dataclasses import dataclass

from retrylab.live.active_policy import ActivePolicy
from retrylab.live.capture import MessageRecorder
from retrylab.live.pool import ConnectionPool
from retrylab.record.model import events
from retrylab.shaping.player import ScenarioPlayer
from retrylab.shaping.shaper import Shaper


@dataclass(frozen=True)
class DeviceContext:
    shaper: Shaper
    pool: ConnectionPool
    player: ScenarioPlayer
    active_policy: ActivePolicy
    recorder: MessageRecorder
    emit: Callable[[events.Event], None]
    attended: bool  # someone may yet restore the signal by hand
