"""What came of one policy on one fleet."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Self

from retrylab.analysis.calls.saved_runs import judged
from retrylab.fleet.simulator.figures import SLICES_PER_SECOND, Figures, figures_of
from retrylab.fleet.simulator.model import LONGEST_MS, SLICE_MS, Fleet, too_long
from retrylab.fleet.simulator.server import ServerTotals
from retrylab.fleet.simulator.tally import Tally
from retrylab.policy.call import Reason
from retrylab.policy.model import Policy
from retrylab.record.model.metrics import Metrics
from retrylab.record.model.run import Run


@dataclass(frozen=True)
class SimulationResult:
    """Its lists have one entry for each slice of SLICE_MS, from 0."""

    policy: Policy
    metrics: Metrics
    reasons: dict[Reason, int]  # why calls failed
    figures: Figures
    requests: list[int]  # that reached the server, or the answer given in its place
    served: list[int]  # calls that succeeded
    started: list[int]
    end_ms: float  # of the slice in which the last call ended
    sample: Run  # the first device
    server: ServerTotals = field(compare=False)
    tipping_rates: tuple[float, float] | None = None
    """The lowest and highest success rates seen, if small changes make them swing widely."""

    @classmethod
    def of(cls, tally: Tally, policy: Policy, fleet: Fleet) -> Self:
        assert tally.sample
        end_ms = (max(tally.served.keys() | tally.troubled_ended.keys()) + 1) * SLICE_MS
        if end_ms > LONGEST_MS + SLICE_MS:
            raise too_long(f"the calls of {policy.name!r} went on until", end_ms)
        reasons: Counter[Reason] = Counter()
        for (_, reason, _), count in tally.endings.items():
            if reason:
                reasons[reason] += count
        return cls(
            policy=policy,
            metrics=_metrics(tally),
            reasons=dict(sorted(reasons.items())),
            figures=figures_of(tally, policy, fleet),
            requests=_series(tally.requests),
            served=_series(tally.served),
            started=_series(tally.started),
            end_ms=end_ms,
            sample=judged(tally.sample),
            server=tally.server,
        )

    @property
    def overloaded_until_ms(self) -> float | None:
        """None if the server never was overloaded."""
        return self.server.overloaded_until_ms

    def scaled(self, factor: float) -> Self:
        """As it would be for a fleet and a server that are this many times as large."""
        counts = {name: round(getattr(self.metrics, name) * factor) for name in Metrics.__slots__}
        return replace(
            self,
            metrics=Metrics(**counts),
            reasons={reason: round(count * factor) for reason, count in self.reasons.items()},
            figures=self.figures.scaled(factor),
            requests=_scaled(self.requests, factor),
            served=_scaled(self.served, factor),
            started=_scaled(self.started, factor),
        )

    def load_rps(self, slices: int = SLICES_PER_SECOND) -> list[float]:
        """For each slice up to `end_ms`, the rate over that many slices that end with it."""
        totals = [*[0] * slices, *self._running_total(self.requests)]
        scale = SLICES_PER_SECOND / slices
        return [(now - then) * scale for then, now in zip(totals, totals[slices:], strict=False)]

    def served_share(self) -> list[float]:
        """For each slice up to `end_ms`, the share of all calls that had succeeded by its end."""
        return [total / self.metrics.calls for total in self._running_total(self.served)]

    def started_share(self) -> list[float]:
        """What `served_share` would be if every call succeeded at once."""
        return [total / self.metrics.calls for total in self._running_total(self.started)]

    def _running_total(self, counts: list[int]) -> list[int]:
        padding = [0] * (int(self.end_ms // SLICE_MS) - len(counts))
        return list(accumulate(counts + padding))


def _scaled(counts: list[int], factor: float) -> list[int]:
    """The running total is rounded, so that the errors do not add up."""
    totals = [0, *(round(total * factor) for total in accumulate(counts))]
    return [later - earlier for earlier, later in pairwise(totals)]


def _series(by_slice: Mapping[int, int]) -> list[int]:
    series = [0] * (max(by_slice, default=-1) + 1)
    for number, count in by_slice.items():
        series[number] = count
    return series


def _metrics(tally: Tally) -> Metrics:
    metrics = Metrics()
    for (outcome, _, attempts), count in tally.endings.items():
        one = Metrics(calls=1, attempts=attempts, retries=max(0, attempts - 1))
        one.count_outcome(outcome, attempts > 1)
        for name in Metrics.__slots__:
            setattr(metrics, name, getattr(metrics, name) + count * getattr(one, name))
    return metrics
