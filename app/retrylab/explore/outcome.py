"""Turning the cells of a plan into the grid and the findings."""

from collections.abc import Mapping, Sequence

from retrylab.analysis.calls.findings import FINDING_KINDS, names_of
from retrylab.analysis.explain import explain, summed_up
from retrylab.explore.faults import FAULTS, FaultPair
from retrylab.explore.model import ExploredOperation, ExploreFinding
from retrylab.explore.plan import Result
from retrylab.explore.reading import Reading, Sign
from retrylab.explore.reference import JourneyOperation
from retrylab.formats.units import listed
from retrylab.protocols.rules import Rules

_STEPS_BEFORE = 3


def grid_of(
    operations: Sequence[JourneyOperation], results: Mapping[FaultPair, Result | None]
) -> tuple[ExploredOperation, ...]:
    """Writes come first."""
    rows = (
        ExploredOperation(
            name=each.name,
            host=each.host,
            writes=each.writes,
            results={
                f: results[FaultPair(each, f)] for f in FAULTS if FaultPair(each, f) in results
            },
        )
        for each in sorted(operations, key=lambda each: not each.writes)
    )
    return tuple(row for row in rows if row.results)


def finding_of(sign: Sign, reading: Reading, rules: Rules) -> ExploreFinding:
    call, pair = reading.journey.run.calls[sign.call], reading.pair
    journey = reading.reference.operations
    before = [each.name for each in journey[: journey.index(pair.operation)] if each.writes]
    after = f", after {listed(before[-_STEPS_BEFORE:])}" if before else ""
    return ExploreFinding(
        code=sign.code,
        severity="warning" if sign.is_warning else FINDING_KINDS[sign.code].severity,
        operation=call.operation,
        accepted=sign.code in (rules.for_names(names_of(call)).accept or ()),
        faults=(pair.fault,),
        summary=sign.symptom.summary,
        faulted=pair.operation.name,
        steps=(f"Use the app until it sends {pair.operation.name}{after}.", pair.what_happens),
        attempts=tuple(line.text for line in summed_up(call, explain(call, None))),
        evidence=sign.symptom.evidence,
        output=reading.journey.output,
    )
