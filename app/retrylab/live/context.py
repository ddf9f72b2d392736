"""What a device's calls have in common."""

from collections.abc import Callable
from dataclasses import dataclass

from retrylab.live.active_policy import ActivePolicy
from retrylab.live.capture import MessageRecorder
from retrylab.record.model import events
from retrylab.shaping.player import ScenarioPlayer
from retrylab.shaping.shaper import Shaper


@dataclass(frozen=True)
class DeviceContext:
    shaper: Shaper
    player: ScenarioPlayer
    active_policy: ActivePolicy
    recorder: MessageRecorder
    emit: Callable[[events.Event], None]
    attended: bool  # someone may yet restore the signal by hand
