"""What is simulated: the devices, their calls and the server, and the limits on them."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from retrylab.fleet.simulator.messages import SimulatedRequest
from retrylab.fleet.simulator.schedule import LinkSchedule
from retrylab.formats.errors import InputError
from retrylab.formats.model import DAY_MS
from retrylab.formats.units import rough_duration
from retrylab.network.draws import MAX_SEED
from retrylab.network.scenario import Load, Scenario
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import Policy

Overload = Literal["shed", "queue"]

SLICE_MS = 100
MAX_DEVICES = 1_000_000
MAX_CALLS_EACH = 10_000
MAX_CALLS = 10_000_000
MAX_CALLS_WITH_CAPACITY = 2_000_000  # these devices are all in memory at once
MAX_CAPACITY_RPS = 1e9
LONGEST_MS = 2 * DAY_MS
MIN_SCALED_DEVICES = 200  # fewer would not behave like a crowd


@dataclass(frozen=True)
class Fleet:
    """Everything about a simulation but the policy. Raises InputError past a limit."""

    scenario: Scenario = field(default_factory=lambda: Scenario(name="Direct"))
    devices: int = 1000
    calls: int = 1  # on each device
    every_ms: float = 0
    spread_ms: float = 0
    capacity_rps: float | None = None
    overload: Overload = "shed"
    seed: int = 0
    exchange: SimulatedRequest = field(default_factory=SimulatedRequest)
    queue_ms: float | None = None  # if set, `overload` is unused
    shed_retry_after_s: int | None = None
    warm_up_ms: float = 0

    def __post_init__(self) -> None:
        _check_range("clients", self.devices, 1, MAX_DEVICES)
        _check_range("calls", self.calls, 1, MAX_CALLS_EACH)
        _check_range("every", self.every_ms, 0, DAY_MS, " ms")
        _check_range("spread", self.spread_ms, 0, DAY_MS, " ms")
        _check_range("seed", self.seed, 0, MAX_SEED)
        if self.capacity_rps is not None and not 0 < self.capacity_rps <= MAX_CAPACITY_RPS:
            raise InputError(
                f"must be above 0 and at most {MAX_CAPACITY_RPS:,.0f} requests a second "
                f"(got {self.capacity_rps:g})",
                "capacity",
            )
        self._check_server()
        self._check_size()

    @property
    def total_calls(self) -> int:
        return self.devices * self.calls

    @property
    def most_calls(self) -> int:
        return MAX_CALLS if self.capacity_rps is None else MAX_CALLS_WITH_CAPACITY

    @property
    def last_start_ms(self) -> float:
        return self.spread_ms + (self.calls - 1) * self.every_ms

    @property
    def polls(self) -> bool:
        """Whether each device reads at a steady interval, so that its data can grow stale."""
        return self.calls > 1 and self.every_ms > 0 and not self.exchange.writes

    @property
    def sheds_by_slice(self) -> bool:
        return self.capacity_rps is not None and self.overload == "shed" and self.queue_ms is None

    def schedule(self) -> LinkSchedule:
        return LinkSchedule(self.scenario, self.exchange.target)

    def scaled_down(self, most_calls: int) -> Self:
        """A fleet of about this many calls at most, with its server scaled down to match."""
        devices = max(MIN_SCALED_DEVICES, most_calls // self.calls)
        if devices >= self.devices:
            return self
        capacity_rps = self.capacity_rps and self.capacity_rps * devices / self.devices
        return replace(self, devices=devices, capacity_rps=capacity_rps)

    def without_capacity(self) -> Self:
        return replace(
            self, capacity_rps=None, queue_ms=None, shed_retry_after_s=None, warm_up_ms=0
        )

    def with_suggested_calls(self) -> Self:
        load = self.scenario.suggests or Load()
        return replace(self, calls=load.calls, every_ms=load.every_ms)

    def check_fits(self, policy: Policy) -> None:
        """Raises InputError if the policy's waits could run past the limit on simulated time."""
        waits_ms = sum(wait.most_ms for wait in wait_ranges(policy.retry))
        longest_ms = self.last_start_ms + min(waits_ms, policy.timeouts.total_ms or math.inf)
        if longest_ms > LONGEST_MS:
            raise too_long(f"the waits of {policy.name!r} could last until", longest_ms)

    def _check_server(self) -> None:
        _check_range("warm-up", self.warm_up_ms, 0, DAY_MS, " ms")
        _check_range("queue-ms", self.queue_ms or 0, 0, DAY_MS, " ms")
        _check_range("shed-retry-after", self.shed_retry_after_s or 0, 0, DAY_MS // 1000, " s")
        given = {
            "queue-ms": self.queue_ms is not None,
            "shed-retry-after": self.shed_retry_after_s is not None,
            "warm-up": self.warm_up_ms > 0,
        }
        for name, is_given in given.items():
            if is_given and self.capacity_rps is None:
                raise InputError("applies only to a server that has a capacity", name)
        if given["shed-retry-after"] and self.overload == "queue" and self.queue_ms is None:
            cause = "does nothing here, because a queue with no limit sheds no request"
            raise InputError(cause, "shed-retry-after")

    def _check_size(self) -> None:
        shared = self.capacity_rps is not None
        if self.total_calls > self.most_calls:
            raise InputError(
                f"{self.devices:,} devices × {self.calls:,} calls is {self.total_calls:,} calls, "
                f"and the limit{' with a capacity' if shared else ''} is {self.most_calls:,}"
            )
        if self.last_start_ms > LONGEST_MS:
            raise too_long("the last call would start at", self.last_start_ms)


def too_long(what: str, ms: float) -> InputError:
    return InputError(
        f"{what} {rough_duration(ms)}, "
        f"and the limit on simulated time is {rough_duration(LONGEST_MS)}"
    )


def _check_range(name: str, value: float, least: int, most: int, unit: str = "") -> None:
    if not least <= value <= most:
        raise InputError(
            f"must be from {least} to the limit of {most:,}{unit} (got {value:,})", name
        )
