"""Which requests a `server` or `loseResponses` condition hits, on one device."""

from retrylab.network.conditions import RequestShare
from retrylab.network.draws import draw


class Quota:
    """Made anew each time its condition is set."""

    __slots__ = ("_left", "_percent", "_purpose")

    def __init__(self, share: RequestShare | None, purpose: int) -> None:
        self._left = share.next if share else 0
        self._percent = share.percent if share else None
        self._purpose = purpose

    @property
    def used_up(self) -> bool:
        return self._left == 0

    def would_hit(self, key: int, attempt: int) -> bool:
        if self._percent is not None:
            return draw(key, self._purpose, attempt) * 100 < self._percent
        return self._left != 0

    def hits(self, key: int, attempt: int) -> bool:
        """Counts a request that got through."""
        hit = self.would_hit(key, attempt)
        if self._left:
            self._left -= 1
        return hit
