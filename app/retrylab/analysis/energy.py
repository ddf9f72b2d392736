"""An estimate of the energy that attempts cost a phone's radios.

The figures are AT&T Video Optimizer's. Its hardware is old, so use them only to compare.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass

from retrylab.network.profiles import Kind
from retrylab.record.model.run import Run


@dataclass(frozen=True, slots=True)
class RadioProfile:
    wake_mj: float
    active_w: float
    tail_ms: float
    tail_w: float


RADIOS: dict[Kind, RadioProfile] = {
    "cellular": RadioProfile(wake_mj=260 * 1.21, active_w=1.2, tail_ms=10_000.0, tail_w=1.06),
    "wifi": RadioProfile(wake_mj=0, active_w=0.403, tail_ms=250, tail_w=0.403),
}


class RadioMeter:
    """Tell it of attempts in time order. Those that overlap share it."""

    __slots__ = ("_active_since_ms", "_mj", "_profile", "_running", "_sleeps_at_ms")

    def __init__(self, kind: Kind) -> None:
        self._profile = RADIOS[kind]
        self._mj = 0.0
        self._running = 0
        self._active_since_ms = 0.0
        self._sleeps_at_ms = -math.inf

    @property
    def joules(self) -> float:
        """Up to the latest moment with no attempt running, with the whole of its tail."""
        return self._mj / 1000

    def start(self, at_ms: float) -> None:
        self._running += 1
        if self._running > 1:
            return
        self._active_since_ms = at_ms
        if at_ms >= self._sleeps_at_ms:
            self._mj += self._profile.wake_mj
        else:  # the tail was charged in full, and is cut short
            self._mj -= (self._sleeps_at_ms - at_ms) * self._profile.tail_w

    def spend(self, start_ms: float, stop_ms: float) -> None:
        """The same as `start` and then `stop`, to the last bit, but quicker."""
        if self._running:
            return
        radio, sleeps_at_ms = self._profile, self._sleeps_at_ms
        if start_ms >= sleeps_at_ms:
            mj = self._mj + radio.wake_mj
        else:
            mj = self._mj - (sleeps_at_ms - start_ms) * radio.tail_w
        self._mj = mj + ((stop_ms - start_ms) * radio.active_w + radio.tail_ms * radio.tail_w)
        self._sleeps_at_ms = stop_ms + radio.tail_ms

    def stop(self, at_ms: float) -> None:
        self._running -= 1
        if not self._running:
            radio, active_ms = self._profile, at_ms - self._active_since_ms
            self._mj += active_ms * radio.active_w + radio.tail_ms * radio.tail_w
            self._sleeps_at_ms = at_ms + radio.tail_ms


class EnergyMeter:
    """One device's radios. An attempt that starts while offline wakes none: leave it out."""

    __slots__ = ("_cellular", "_wifi")

    def __init__(self) -> None:
        self._cellular: RadioMeter | None = None
        self._wifi: RadioMeter | None = None

    @property
    def joules(self) -> float:
        cellular, wifi = self._cellular, self._wifi
        return (cellular.joules if cellular else 0) + (wifi.joules if wifi else 0)

    def start(self, at_ms: float, kind: Kind) -> RadioMeter:
        """Returns the radio to `stop` when the attempt ends, whatever the network is by then."""
        radio = self.radio(kind)
        radio.start(at_ms)
        return radio

    def radio(self, kind: Kind) -> RadioMeter:
        if kind == "wifi":
            radio = self._wifi = self._wifi or RadioMeter(kind)
        else:
            radio = self._cellular = self._cellular or RadioMeter(kind)
        return radio


def energy_joules(run: Run) -> float:
    """Of the attempts that have ended."""
    # Attempts are filed by their first second, because one long sort would hold up other threads.
    by_second: dict[int, list[tuple[float, float]]] = {}
    for call in run.calls:
        for attempt in call.attempts:
            if attempt.error != "offline" or attempt.sent or attempt.injected:
                span = attempt.start_ms, attempt.end_ms
                by_second.setdefault(int(attempt.start_ms // 1000), []).append(span)
    change_times = [change.at_ms for change in run.network]
    kinds = [
        None
        if change.switching or change.conditions.signal == "lost"
        else change.conditions.profile.kind
        for change in run.network
    ]
    meter = EnergyMeter()
    busy: dict[Kind, tuple[RadioMeter, float]] = {}
    for second in sorted(by_second):
        for start_ms, end_ms in sorted(by_second.pop(second)):
            if kind := kinds[max(0, bisect_right(change_times, start_ms) - 1)]:
                busy[kind] = _extended(busy.get(kind), meter, kind, start_ms, end_ms)
    for radio, until_ms in busy.values():
        radio.stop(until_ms)
    return meter.joules


def _extended(
    busy: tuple[RadioMeter, float] | None,
    meter: EnergyMeter,
    kind: Kind,
    start_ms: float,
    end_ms: float,
) -> tuple[RadioMeter, float]:
    if busy:
        radio, until_ms = busy
        if start_ms <= until_ms:
            return radio, max(until_ms, end_ms)
        radio.stop(until_ms)
    return meter.start(start_ms, kind), end_ms


def rough_energy(joules: float) -> str:
    return f"{joules:,.0f} J" if joules >= 100 else f"{joules:.3g} J"
