"""Values to start a sweep with, chosen around what is set now."""

from collections.abc import Iterable

from retrylab.fleet.comparison.sweep_fields import Sweep, longest_outage
from retrylab.fleet.simulator.model import MAX_DEVICES, Fleet

_FIXED = {
    "retry.maxRetries": (0, 1, 2, 3, 4, 6, 10),
    "retry.baseDelayMs": (100, 250, 500, 1000, 2000, 4000, 8000),
    "timeouts.attemptMs": (1000, 2000, 5000, 10_000, 20_000, 30_000),
}


def suggested_sweep(field: str, fleet: Fleet) -> Sweep:
    if field == "clients":
        most = min(MAX_DEVICES, fleet.most_calls // fleet.calls)
        counts = (max(1, round(fleet.devices * factor)) for factor in (0.25, 0.5, 1, 2, 4, 8))
        return _sweep(field, (count for count in counts if count <= most))
    if field == "capacity":
        usual_rps = fleet.devices * 1000 / max(fleet.every_ms, fleet.spread_ms, 1000)
        factors = (0.5, 0.75, 1, 1.25, 1.5, 2, 4)
        return _sweep(field, (float(f"{usual_rps * factor:.2g}") for factor in factors))
    if field == "outage":
        start_ms, end_ms = longest_outage(fleet) or (0, 10_000)
        return _sweep(field, ((end_ms - start_ms) * each for each in (0.25, 0.5, 1, 1.5, 2, 4)))
    return _sweep(field, _FIXED[field])


def _sweep(field: str, values: Iterable[float]) -> Sweep:
    return Sweep(field, tuple(dict.fromkeys(values)))
