"""Captions at a pace that a room can read."""

import math

from retrylab.formats.units import counted
from retrylab.presentation.captions import caption_of, latest_news_ms
from retrylab.presentation.event_index import EventIndex

BURST_MS = 500  # in a still picture, events this close to the latest are told with it
STALLED_MS = 1000


class CaptionPacer:
    """A caption stays up for its reading time, and the next one sums up what it held back."""

    def __init__(self, event_index: EventIndex) -> None:
        self._event_index = event_index
        self._text = ""
        self._shown_at_ms = self._told_until_ms = -math.inf

    def caption(self, now_ms: float, reading_ms: float = 0) -> str:
        """With no reading time, as after a jump or in a pause, it depends on the moment alone."""
        latest_ms = latest_news_ms(self._event_index, now_ms)
        if not reading_ms or now_ms < self._shown_at_ms:
            self._tell(now_ms, latest_ms, latest_ms - BURST_MS)
        elif now_ms - self._shown_at_ms < reading_ms:
            return self._text
        elif latest_ms > self._told_until_ms:
            self._tell(now_ms, latest_ms, self._told_until_ms)
        return self._stall(now_ms, latest_ms, reading_ms) or self._text

    def _tell(self, now_ms: float, until_ms: float, after_ms: float) -> None:
        self._text = caption_of(self._event_index, until_ms, after_ms)
        self._told_until_ms = until_ms
        self._shown_at_ms = now_ms if self._text else -math.inf

    def _stall(self, now_ms: float, latest_ms: float, reading_ms: float) -> str:
        """When nothing happens because attempts hang, that is the news."""
        count, since_ms = self._event_index.count, now_ms - max(STALLED_MS, reading_ms)
        ended = count("attemptEnd", now_ms)
        if latest_ms > since_ms or count("attempt", since_ms) <= ended:
            return ""
        hanging = count("attempt", now_ms) - ended
        return f"{counted(hanging, 'attempt has', 'attempts have')} had no answer yet."
