"""What devices count as they run.

All of it is whole numbers, so it adds up to the same however the devices are shared out.
"""

from collections import defaultdict
from dataclasses import astuple, dataclass, field, fields
from operator import add
from typing import Any, Self

from retrylab.fleet.simulator.server import ServerTotals
from retrylab.policy.call import Outcome, Reason
from retrylab.record.model.run import Run

GROUPS = 50  # devices are dealt into this many, which are compared in pairs between policies


@dataclass(slots=True)
class GroupTotals:
    devices: int = 0
    succeeded: int = 0
    attempts: int = 0
    duplicates: int = 0
    traffic_bytes: int = 0
    energy_mj: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(add, astuple(self), astuple(other)))


def _counts() -> defaultdict[Any, int]:
    return defaultdict(int)


@dataclass(slots=True)
class Tally:
    # Calls, by how they ended and the attempts that they made:
    endings: defaultdict[tuple[Outcome, Reason | None, int], int] = field(default_factory=_counts)
    answer_ms: defaultdict[int, int] = field(default_factory=_counts)
    # Devices, by their (successes, attempts, duplicates, bytes) and by their energy:
    devices: defaultdict[tuple[int, int, int, int], int] = field(default_factory=_counts)
    energy_mj: defaultdict[int, int] = field(default_factory=_counts)
    # By slice:
    requests: defaultdict[int, int] = field(default_factory=_counts)
    served: defaultdict[int, int] = field(default_factory=_counts)
    started: defaultdict[int, int] = field(default_factory=_counts)
    started_unserved: defaultdict[int, int] = field(default_factory=_counts)
    # Of calls that were held, retried or not served:
    troubled_ended: defaultdict[int, int] = field(default_factory=_counts)
    # Times from one good answer on a device to its next, if the fleet polls:
    gaps_ms: defaultdict[int, int] = field(default_factory=_counts)
    # Writes that the endpoint carried out more than once, by how many times:
    repeated_writes: defaultdict[int, int] = field(default_factory=_counts)
    groups: list[GroupTotals] = field(
        default_factory=lambda: [GroupTotals() for _ in range(GROUPS)]
    )
    server: ServerTotals = field(default_factory=ServerTotals)
    sample: Run | None = None

    def add(self, later: Self) -> None:
        self.groups = list(map(add, self.groups, later.groups))
        for name in (each.name for each in fields(self)):
            mine = getattr(self, name)
            if isinstance(mine, defaultdict):
                for key, count in getattr(later, name).items():
                    mine[key] += count
