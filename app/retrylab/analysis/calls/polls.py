"""Requests that an app repeats at a steady pace, whether or not the last one failed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from retrylab.analysis.calls.requests import RequestFacts

_SHORTEST_GAP_MS = 20  # quicker than this, it is a loop that waits for nothing
_SHORTEST_GAP_WITH_CURSOR_MS = 250  # quicker than this, it may be paging
_MAX_SERIES = 10_000


@dataclass(slots=True)
class _Series:
    starts_ms: list[float] = field(default_factory=list)  # of the last three good calls
    gap_ms: float | None = None

    def add(self, start_ms: float, shortest_ms: float) -> None:
        self.starts_ms = [*self.starts_ms[-2:], start_ms]
        gaps = [later - earlier for earlier, later in pairwise(self.starts_ms)]
        if len(gaps) == 2 and shortest_ms <= min(gaps) and max(gaps) <= 2 * min(gaps):
            self.gap_ms = sum(gaps) / 2


class PollTracker:
    """`known_gaps_ms` has the pace of operations that earlier runs showed to be polls."""

    def __init__(self, known_gaps_ms: Mapping[str, float]) -> None:
        self._known_gaps_ms = known_gaps_ms
        self._series: dict[object, _Series] = {}

    def add_good_call(self, request: RequestFacts, start_ms: float) -> None:
        if request.operation.is_stream:
            return
        if len(self._series) > _MAX_SERIES:
            self._series = {key: each for key, each in self._series.items() if each.gap_ms}
            self._series = self._series if len(self._series) < _MAX_SERIES // 2 else {}
        self._series_of(request.likeness).add(start_ms, _SHORTEST_GAP_MS)
        if not request.operation.writes:
            self._series_of(_endpoint(request)).add(start_ms, _SHORTEST_GAP_WITH_CURSOR_MS)

    def is_poll(self, request: RequestFacts) -> bool:
        return self._gap_ms(request) is not None

    def is_next_poll(
        self, request: RequestFacts, since_start_ms: float, since_end_ms: float
    ) -> bool:
        """Whether a request that follows a failed one keeps the poll's pace, and so is no retry."""
        if (gap_ms := self._gap_ms(request)) is None or since_start_ms < gap_ms / 2:
            return False
        exact = self._series.get(request.likeness)
        if exact and exact.gap_ms and not request.operation.writes:
            return True
        return since_end_ms <= 2 * gap_ms  # a resent write must not hide among earlier ones

    def _gap_ms(self, request: RequestFacts) -> float | None:
        for key in (request.likeness, _endpoint(request)):
            if (series := self._series.get(key)) and series.gap_ms:
                return series.gap_ms
        return self._known_gaps_ms.get(request.operation.name)

    def _series_of(self, key: object) -> _Series:
        return self._series.get(key) or self._series.setdefault(key, _Series())


def _endpoint(request: RequestFacts) -> object:
    """A poll may carry a cursor, which changes for as long as it succeeds."""
    return request.client, request.host, request.operation.name, request.path
