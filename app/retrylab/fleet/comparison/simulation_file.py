"""A comparison or a sweep as JSON. A field for an option is written only if the option is used."""

import json
import math
from dataclasses import asdict
from typing import Any

from pydantic.alias_generators import to_camel

from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.comparison.sweep import SweepComparison
from retrylab.fleet.comparison.verdict import Verdict
from retrylab.fleet.simulator.figures import FIGURE_NAMES, Figures
from retrylab.fleet.simulator.model import SLICE_MS, Fleet
from retrylab.fleet.simulator.result import SimulationResult


def comparison_json(comparison: Comparison) -> str:
    results = [_result_json(result) for result in comparison.results]
    return _document(comparison.fleet, comparison.verdict, results)


def sweep_json(swept: SweepComparison) -> str:
    results = [
        {**_result_json(result), "sweep": {"field": swept.sweep.field, "value": value}}
        for by_value in swept.results
        for value, result in zip(swept.sweep.values, by_value, strict=True)
    ]
    return _document(swept.fleet, swept.verdict, results)


def figures_json(figures: Figures) -> dict[str, Any]:
    """JSON has no infinity, so a recovery that never came is "never"."""
    written: dict[str, Any] = {}
    for name in FIGURE_NAMES:
        estimate = getattr(figures, name)
        written[to_camel(name)] = estimate and {
            part: "never" if value == math.inf else round(value, 6)
            for part, value in estimate._asdict().items()
        }
    return written


def _document(fleet: Fleet, verdict: Verdict, results: list[dict[str, Any]]) -> str:
    server_options = {
        "queueMs": fleet.queue_ms,
        "shedRetryAfterS": fleet.shed_retry_after_s,
        "warmUpMs": fleet.warm_up_ms or None,
    }
    document = {
        "format": "retrylab.simulation",
        "version": 1,
        "seed": fleet.seed,
        "clients": fleet.devices,
        "calls": fleet.calls,
        "everyMs": fleet.every_ms,
        "spreadMs": fleet.spread_ms,
        "capacityRps": fleet.capacity_rps,
        "overload": fleet.overload if fleet.queue_ms is None else "queue",
        **{key: value for key, value in server_options.items() if value is not None},
        "scenario": fleet.scenario.model_dump(mode="json"),
        "verdict": {"winner": verdict.winner, "text": verdict.text},
        "results": results,
    }
    return json.dumps(document, ensure_ascii=False, allow_nan=False) + "\n"


def _result_json(result: SimulationResult) -> dict[str, Any]:
    return {
        "policy": result.policy.model_dump(mode="json"),
        "metrics": {to_camel(name): count for name, count in asdict(result.metrics).items()},
        "reasons": result.reasons,
        "figures": figures_json(result.figures),
        "load": {"sliceMs": SLICE_MS, "requests": result.requests},
        "served": {"sliceMs": SLICE_MS, "calls": result.served},
        "overloadedUntilMs": result.overloaded_until_ms and round(result.overloaded_until_ms, 3),
        "sample": result.sample.model_dump(mode="json", include={"calls", "breaker"}),
    }
