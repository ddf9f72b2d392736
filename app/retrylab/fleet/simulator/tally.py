"""What devices count as they run.

All of it is whole numbers, so it adds up to the same however the devices are shared out.
"""

from collections import defaultdict
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from retrylab.policy.call import Outcome, Reason
from retrylab.record.model.run import Run


class DeviceTotals(NamedTuple):
    succeeded: int
    attempts: int
    duplicates: int
    traffic_bytes: int


def _counts() -> defaultdict[Any, int]:
    return defaultdict(int)


@dataclass(slots=True)
class Tally:
    # Calls, by how they ended and the attempts that they made:
    endings: defaultdict[tuple[Outcome, Reason | None, int], int] = field(default_factory=_counts)
    answer_ms: defaultdict[int, int] = field(default_factory=_counts)
    # Devices, by their DeviceTotals and by their energy:
    devices: defaultdict[tuple[int, int, int, int], int] = field(default_factory=_counts)
    energy_mj: defaultdict[int, int] = field(default_factory=_counts)
    # By slice:
    requests: defaultdict[int, int] = field(default_factory=_counts)
    served: defaultdict[int, int] = field(default_factory=_counts)
    started: defaultdict[int, int] = field(default_factory=_counts)
    started_unserved: defaultdict[int, int] = field(default_factory=_counts)
    # Of calls that were held, retried or not served:
    troubled_ended: defaultdict[int, int] = field(default_factory=_counts)
    overloaded_until_ms: float | None = None
    sample: Run | None = None

    def add(self, later: Self) -> None:
        for name in (each.name for each in fields(self)):
            mine = getattr(self, name)
            if isinstance(mine, defaultdict):
                for key, count in getattr(later, name).items():
                    mine[key] += count
