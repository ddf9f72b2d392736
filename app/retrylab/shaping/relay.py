"""Two byte streams joined across the modelled link, for traffic that has no requests to time."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from typing import Protocol

from retrylab.network.draws import DOWN_LOSS, UP_LOSS
from retrylab.network.timing import EXCHANGE, round_trip_ms, stalls_ms
from retrylab.shaping.pipe import SEND_BUFFER_BYTES, QueuedBytes
from retrylab.shaping.shaper import Shaper
from retrylab.shaping.transfer import Transfer

_MAX_CATCH_UP_MS = 5  # a late wake-up is made good, but a slow reader earns no burst

OnRead = Callable[[bytes, bool], None]  # what was read, and whether it came from the device


class ByteStream(Protocol):
    closed: bool

    async def read(self) -> bytes:
        """Empty once the peer has closed its side. Raises OSError if the connection broke."""

    async def wait_for_room(self) -> None: ...
    def write(self, data: bytes) -> None: ...
    def write_eof(self) -> None: ...


class Relay:
    """Each direction holds up to `window_bytes`. The bytes are counted in `transfer`."""

    def __init__(
        self, shaper: Shaper, transfer: Transfer, window_bytes: int, on_read: OnRead | None = None
    ) -> None:
        self._on_read = on_read
        self._up = _DelayLine(shaper, transfer, window_bytes, up=True)
        self._down = _DelayLine(shaper, transfer, window_bytes, up=False)

    @property
    def looks_idle(self) -> bool:
        """Nothing is crossing, and the device is not waiting for a reply to what it last sent."""
        up, down = self._up, self._down
        return not (up.queued_bytes or down.queued_bytes or up.last_read_ms > down.last_read_ms)

    async def run(self, device: ByteStream, server: ByteStream) -> None:
        """Returns when both sides have closed, and raises OSError if one broke."""
        readers = [
            asyncio.create_task(self._up.fill(device, self._on_read)),
            asyncio.create_task(self._down.fill(server, self._on_read)),
        ]
        writers = [
            asyncio.create_task(self._up.deliver(server)),
            asyncio.create_task(self._down.deliver(device)),
        ]
        pending = {*readers, *writers}
        try:
            while not all(writer.done() for writer in writers):
                done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
                if errors := [error for task in done if (error := task.exception())]:
                    raise errors[0]
        finally:
            for task in pending:
                task.cancel()


class _DelayLine:
    """One direction. Bytes keep the time at which they came, so they all cross side by side."""

    def __init__(self, shaper: Shaper, transfer: Transfer, window_bytes: int, *, up: bool) -> None:
        self.queued_bytes = 0
        self.last_read_ms = -math.inf
        self._shaper = shaper
        self._link = shaper.link
        self._transfer = transfer
        self._window_bytes = window_bytes
        self._up = up
        self._pipe = shaper.up if up else shaper.down
        self._queue: deque[tuple[float, bytes]] = deque()  # an empty one stands for the end
        self._source_ended = False
        self._error: OSError | None = None
        self._filled, self._drained = asyncio.Event(), asyncio.Event()
        self._due_ms = 0.0

    async def fill(self, source: ByteStream, on_read: OnRead | None) -> None:
        while not self._source_ended:
            while self._is_full:
                self._drained.clear()
                await self._drained.wait()
            try:
                data = await source.read()
            except OSError as error:
                data, self._error = b"", error
            if on_read:
                on_read(data, self._up)
            self._source_ended, self.last_read_ms = not data, self._shaper.clock.now_ms()
            self._queue.append((self._now_ms(), data))
            self.queued_bytes += len(data)
            self._filled.set()
        self._give_up_if_abandoned()

    async def deliver(self, sink: ByteStream) -> None:
        while not sink.closed:
            while not self._queue:
                self._filled.clear()
                await self._filled.wait()
            came_ms, data = self._queue.popleft()
            one_way_ms = round_trip_ms(self._link.profile, self._transfer.key, 1, EXCHANGE) / 2
            arrives_ms = await self._reach(QueuedBytes(came_ms + one_way_ms))
            if not data:
                if self._error:
                    raise self._error
                sink.write_eof()
                return
            await self._carry(data, arrives_ms, sink)

    async def _carry(self, data: bytes, arrives_ms: float, sink: ByteStream) -> None:
        transfer, done = self._transfer, 0
        while done < len(data):
            part = data[done : done + transfer.slice_bytes(up=self._up)]
            await sink.wait_for_room()
            ready_ms = max(arrives_ms, self._due_ms, self._now_ms() - _MAX_CATCH_UP_MS)
            with self._pipe.queue(ready_ms, len(part)) as queued:
                self._due_ms = await self._reach(queued, self._count(len(part)))
            sink.write(part)
            done += len(part)
            self.queued_bytes -= len(part)
            self._drained.set()

    def _count(self, size: int) -> float:
        """Adds the bytes to the transfer, and returns how long their lost packets stall it."""
        transfer, profile = self._transfer, self._link.profile
        if self._up:
            transfer.bytes_up += size
            return stalls_ms(profile, transfer.key, UP_LOSS, 1, transfer.bytes_up - size, size)
        transfer.bytes_down += size
        return stalls_ms(profile, transfer.key, DOWN_LOSS, 1, transfer.bytes_down - size, size)

    @property
    def _is_full(self) -> bool:
        """A device is read no further ahead than the link holds, so that it feels the rate."""
        window_bytes, profile = self._window_bytes, self._link.profile
        if self._up and profile.up_kbps:
            crossing_bytes = profile.up_kbps / 8 * (profile.rtt_ms + profile.jitter_ms) / 2
            window_bytes = min(window_bytes, int(crossing_bytes) + SEND_BUFFER_BYTES)
        return self.queued_bytes >= window_bytes

    async def _reach(self, queued: QueuedBytes, stall_ms: float = 0) -> float:
        while True:
            self._give_up_if_abandoned()
            due_ms = queued.crossed_ms + stall_ms
            at_ms = math.inf if self._transfer.hung else self._link.reaches_at_ms(due_ms)
            if self._shaper.clock.now_ms() >= at_ms:
                return due_ms
            await self._shaper.next_change(at_ms)

    def _give_up_if_abandoned(self) -> None:
        """What a device wrote while nothing moved is never delivered once it has hung up."""
        stuck = self._transfer.hung or (self._link.stalled and self.queued_bytes > 0)
        if self._up and self._source_ended and stuck:
            raise ConnectionAbortedError

    def _now_ms(self) -> float:
        return self._link.link_ms(self._shaper.clock.now_ms())
