"""Policies side by side, on the same scenario and seed."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from pydantic.alias_generators import to_camel

from retrylab.fleet.comparison.measures import MeasureRow, rows_of
from retrylab.fleet.comparison.verdict import Verdict, verdict_on
from retrylab.fleet.runner import Runner
from retrylab.fleet.simulator.figures import Figures
from retrylab.fleet.simulator.model import SLICE_MS, Fleet
from retrylab.fleet.simulator.result import SimulationResult
from retrylab.fleet.simulator.schedule import LinkSchedule, Outage
from retrylab.fleet.simulator.simulation import simulate
from retrylab.policy.checker import check
from retrylab.policy.model import Policy


@dataclass(frozen=True)
class Comparison:
    fleet: Fleet
    names: list[str]  # the policies', told apart where they are the same
    results: list[SimulationResult]
    outages: list[Outage]  # to shade; none ends later than `end_ms`
    end_ms: float
    rows: list[MeasureRow]
    verdict: Verdict

    def to_json(self) -> str:
        """The simulation file."""
        fleet = self.fleet
        document = {
            "format": "retrylab.simulation",
            "version": 1,
            "seed": fleet.seed,
            "clients": fleet.devices,
            "calls": fleet.calls,
            "everyMs": fleet.every_ms,
            "spreadMs": fleet.spread_ms,
            "capacityRps": fleet.capacity_rps,
            "overload": fleet.overload,
            "scenario": fleet.scenario.model_dump(mode="json"),
            "verdict": {"winner": self.verdict.winner, "text": self.verdict.text},
            "results": [_result_json(result) for result in self.results],
        }
        return json.dumps(document, ensure_ascii=False, allow_nan=False) + "\n"


def compare(policies: Sequence[Policy], fleet: Fleet, runner: Runner | None = None) -> Comparison:
    """Raises InputError past a limit."""
    results = simulate(policies, fleet, runner)
    names = distinct_names(policies)
    figures = [result.figures for result in results]
    end_ms = max(result.end_ms for result in results)
    outages = [
        Outage(outage.start_ms, min(outage.end_ms, end_ms))
        for outage in LinkSchedule(fleet.scenario, fleet.exchange.target).outages()
        if outage.start_ms < end_ms
    ]
    verdict = _with_checkers_word(verdict_on(names, figures, fleet), names, policies, fleet)
    return Comparison(fleet, names, results, outages, end_ms, rows_of(figures), verdict)


def _with_checkers_word(
    verdict: Verdict, names: list[str], policies: Sequence[Policy], fleet: Fleet
) -> Verdict:
    """One scenario can flatter a policy whose risks it does not touch."""
    if verdict.winner is None:
        return verdict
    findings = check(policies[verdict.winner], fleet.exchange.method)
    risks = [each.title[0].lower() + each.title[1:] for each in findings if each.warns]
    if not risks:
        return verdict
    warning = f"The checker warns of {names[verdict.winner]}: {'; '.join(risks[:3])}."
    return replace(verdict, details=(*verdict.details, warning))


def distinct_names(policies: Sequence[Policy]) -> list[str]:
    names = [policy.name.strip() or "Untitled" for policy in policies]
    counts = Counter(names)
    return [
        f"{name} ({place})" if counts[name] > 1 else name for place, name in enumerate(names, 1)
    ]


def figures_json(figures: Figures) -> dict[str, Any]:
    """JSON has no infinity, so a recovery that never came is "never"."""
    written: dict[str, Any] = {}
    for name in (each.name for each in fields(figures)):
        estimate = getattr(figures, name)
        written[to_camel(name)] = estimate and {
            part: "never" if value == math.inf else round(value, 6)
            for part, value in estimate._asdict().items()
        }
    return written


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
