"""WebSockets, event streams and RPC streams that break while they are open."""

from typing import Any

from pydantic import Field

from retrylab.formats.model import Model
from retrylab.network.conditions.definition import Condition, ConnectionEffect, LinkChange
from retrylab.network.faults.action import STREAM_DROPPED


class StreamDrop(Model):
    """Breaks the streams that are open at this moment."""

    silent: bool = Field(default=False, description="They go quiet, and are not reset.")


class DropStreamsCondition(Condition):
    key = "drop_streams"
    title = "Drop streams"
    help_text = "The WebSockets, event streams and gRPC streams that are open break or go quiet."
    momentary = True
    position = 85

    @property
    def field(self) -> tuple[Any, Any]:
        return StreamDrop | None, Field(default=None)

    def step_text(self, value: StreamDrop | None) -> str:
        if value is None:
            return "Streams stay open"
        return "Streams go quiet" if value.silent else "Streams drop"

    def effect_of(self, change: LinkChange) -> ConnectionEffect | None:
        drop = change.after.drop_streams
        return ConnectionEffect(streams="hang" if drop.silent else STREAM_DROPPED) if drop else None


CONDITION = DropStreamsCondition()
