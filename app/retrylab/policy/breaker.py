"""The three-state circuit breaker."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from retrylab.policy.model import BreakerSettings

BreakerState = Literal["closed", "open", "halfOpen"]
OnChange = Callable[[float, BreakerState], None]
STATES_WORST_FIRST: tuple[BreakerState, ...] = ("open", "halfOpen", "closed")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class _SlidingWindow:
    """The latest results, for a breaker with `failurePercent` or `windowMs`.

    A result's position is its time in a window of time, and its number in a window of results.
    """

    __slots__ = ("_count", "_failures", "_results")

    def __init__(self) -> None:
        self._count = 0
        self._results: list[float] = []
        self._failures: list[float] = []

    def trips(self, settings: BreakerSettings, failed: bool, now_ms: float) -> bool:
        self._count += 1
        position = now_ms if settings.window_ms else self._count
        results, failures = self._results, self._failures
        expired = position - (settings.window_ms or settings.window or 0)
        del results[: bisect_right(results, expired)]
        del failures[: bisect_right(failures, expired)]
        results.append(position)
        if failed:
            failures.append(position)
        if settings.failure_percent is None:
            return len(failures) >= settings.failure_threshold
        enough = len(results) >= settings.min_results
        return enough and 100 * len(failures) >= settings.failure_percent * len(results)


class Breaker:
    """Hands a ticket to whatever it lets through.

    A ticket is the number of state changes so far, so that a result from before the latest
    change can be told apart and ignored.
    """

    __slots__ = (
        "_changes",
        "_failures",
        "_on_change",
        "_probes_out",
        "_probes_passed",
        "_results",
        "_window",
        "half_opens_at_ms",
        "settings",
        "state",
    )

    def __init__(self, settings: BreakerSettings, on_change: OnChange | None = None) -> None:
        self.settings = settings
        self.state: BreakerState = "closed"
        self.half_opens_at_ms = 0.0
        self._on_change = on_change
        self._changes = 0
        self._results = 0
        self._failures: tuple[int, ...] = ()  # the numbers of the failed results that still count
        self._window: _SlidingWindow | None = None
        self._probes_out = 0
        self._probes_passed = 0

    def advance(self, now_ms: float) -> None:
        if self.state == "open" and now_ms >= self.half_opens_at_ms:
            self._enter("halfOpen", self.half_opens_at_ms)

    def ask(self, now_ms: float) -> int | None:
        """A ticket, or None for a refusal."""
        if self.state == "closed":
            return self._changes
        self.advance(now_ms)
        if self.state == "open" or self._probes_out >= self.settings.probes:
            return None
        self._probes_out += 1
        return self._changes

    def give_back(self, ticket: int) -> None:
        """What was let through ended with no result."""
        if ticket == self._changes and self.state == "halfOpen":
            self._probes_out -= 1

    def report(self, ticket: int, failed: bool, now_ms: float) -> BreakerState | None:
        """Count a result. Returns the new state if it caused one."""
        if ticket != self._changes:
            return None
        if self.state == "closed":
            return self._enter("open", now_ms) if self._trips(failed, now_ms) else None
        if failed:
            return self._enter("open", now_ms)
        self._probes_passed += 1
        if self._probes_passed == self.settings.probes:
            return self._enter("closed", now_ms)
        return None

    def _trips(self, failed: bool, now_ms: float) -> bool:
        settings = self.settings
        if settings.failure_percent or settings.window_ms:
            self._window = self._window or _SlidingWindow()
            return self._window.trips(settings, failed, now_ms)
        # A count of failures needs no list of results, which matters to a million devices.
        self._results += 1
        if not failed:
            return False
        threshold = settings.failure_threshold
        # "In a row" is a window with no room for a success.
        oldest = self._results - (settings.window or threshold)
        self._failures = (*self._failures, self._results)[-threshold:]
        return len(self._failures) == threshold and self._failures[0] > oldest

    def _enter(self, state: BreakerState, at_ms: float) -> BreakerState:
        self.state = state
        self.half_opens_at_ms = at_ms + self.settings.open_ms
        self._changes += 1
        self._failures = ()
        self._window = None
        self._probes_out = self._probes_passed = 0
        if self._on_change:
            self._on_change(at_ms, state)
        return state


def origin_of(scheme: str, host: str, port: int | None) -> str:
    """The name of a host's breaker, such as "https://example.com", with no default port."""
    scheme, host = scheme.lower(), host.lower()
    name = f"{scheme}://[{host}]" if ":" in host else f"{scheme}://{host}"
    return name if port in (None, _DEFAULT_PORTS.get(scheme)) else f"{name}:{port}"


class DeviceBreakers:
    """A device's one breaker, or with `per: "host"` one for each origin that it has called.

    `on_change` is given the origin first, which is "" for the device's one breaker. It hears of
    all the breakers' changes in the order of their times.
    """

    def __init__(
        self, settings: BreakerSettings, on_change: Callable[[str, float, BreakerState], None]
    ) -> None:
        self.settings = settings
        self._on_change = on_change
        self._by_origin: dict[str, Breaker] = {}

    def __iter__(self) -> Iterator[Breaker]:
        return iter(list(self._by_origin.values()))

    def scope_of(self, origin: str) -> str:
        """The name of the breaker that guards calls to `origin`."""
        return origin if self.settings.per == "host" else ""

    def for_origin(self, origin: str) -> Breaker:
        scope = self.scope_of(origin)
        if scope not in self._by_origin:
            self._by_origin[scope] = Breaker(self.settings, partial(self._announce, scope))
        return self._by_origin[scope]

    def advance(self, now_ms: float) -> None:
        """Half opens those that are due, in the order of their times."""
        for breaker in sorted(self, key=lambda breaker: breaker.half_opens_at_ms):
            breaker.advance(now_ms)

    def _announce(self, scope: str, at_ms: float, state: BreakerState) -> None:
        # A breaker half opens only when it is looked at, so another may be due before this one.
        for breaker in sorted(self, key=lambda breaker: breaker.half_opens_at_ms):
            if breaker.half_opens_at_ms < at_ms:
                breaker.advance(at_ms)
        self._on_change(scope, at_ms, state)
