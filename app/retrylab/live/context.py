"""What a device's calls have in common."""

from collections.abc import Callable
from dataclasses import dataclass

from retrylab.live.active_policy import Guards
from retrylab.live.capture import Archive
from retrylab.record.model import events
from retrylab.shaping.player import Player
from retrylab.shaping.shaper import Radio


@dataclass(frozen=True)
class Surroundings:
    radio: Radio
    player: Player
    guards: Guards
    archive: Archive
    emit: Callable[[events.Event], None]
    attended: bool  # someone may yet restore the signal by hand
