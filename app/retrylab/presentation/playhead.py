"""Where a replay stands. It is told how much time has passed, and never waits."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)
READING_MS = 1300
_LONGEST_SKIP = 0.25  # of the run
_SHORTEST_SKIP = 0.01
_JUST_PASSED_MS = 800  # on the room's clock: skipping back again so soon goes one further


@dataclass
class Playhead:
    end_ms: float = 0
    speed: float = 1
    now_ms: float = 0
    playing: bool = False
    growing: bool = False  # the run is still going on
    following: bool = False  # it shows the present, and is no replay

    @property
    def at_end(self) -> bool:
        return self.now_ms >= self.end_ms

    @property
    def at_start(self) -> bool:
        return self._seen_ms <= 0

    @property
    def moving(self) -> bool:
        return self.growing if self.following else self.playing

    @property
    def reading_ms(self) -> float:
        """How much of the run passes while the room reads a caption."""
        return READING_MS * (1 if self.following else self.speed)

    @property
    def _seen_ms(self) -> float:
        """Where the presenter took it to be, on pressing a key."""
        return self.now_ms - (_JUST_PASSED_MS * self.speed if self.playing else 0)

    def grow(self, end_ms: float, growing: bool) -> None:
        self.end_ms, self.growing = end_ms, growing
        self.now_ms = end_ms if self.following else min(self.now_ms, end_ms)

    def advance(self, elapsed_ms: float) -> None:
        if self.playing:
            self.seek(self.now_ms + elapsed_ms * self.speed)

    def seek(self, at_ms: float) -> None:
        """At the end of a run that is still going on, the replay turns live."""
        was_moving = self.moving
        self.now_ms = min(max(at_ms, 0), self.end_ms)
        self.following = self.at_end and (self.following or (self.growing and was_moving))
        self.playing = was_moving and not self.at_end

    def follow(self) -> None:
        self.now_ms, self.following, self.playing = self.end_ms, True, False

    def pause(self) -> None:
        self.playing = self.following = False

    def play(self) -> None:
        """From the start, if there is nothing left to play."""
        if self.at_end and (self.growing or not self.end_ms):
            self.follow()
        else:
            self.now_ms = 0 if self.at_end else self.now_ms
            self.playing, self.following = True, False

    def change_speed(self, steps: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + steps, 0), len(SPEEDS) - 1)]

    def next_stop(self, turns_ms: Sequence[float]) -> float:
        """The next of these sorted moments, unless that would skip much of the run."""
        later = bisect_right(turns_ms, self.now_ms + self.end_ms * _SHORTEST_SKIP)
        return min([*turns_ms[later : later + 1], self.now_ms + self.end_ms * _LONGEST_SKIP])

    def previous_stop(self, turns_ms: Sequence[float]) -> float:
        from_ms = self._seen_ms
        earlier = bisect_left(turns_ms, from_ms - self.end_ms * _SHORTEST_SKIP)
        nearest = turns_ms[max(0, earlier - 1) : earlier]
        return max([*nearest, from_ms - self.end_ms * _LONGEST_SKIP, 0])
