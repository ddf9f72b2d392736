"""What to call a run and each of its calls, in every view and report."""

from collections.abc import Iterable
from itertools import islice

from retrylab.formats.units import counted
from retrylab.protocols.messages import split_url
from retrylab.record.model.entries import CallRecord
from retrylab.record.model.run import Run

INFERRED_GROUPING = (
    "The grouping of attempts into calls is inferred. A request counts as a retry if it repeats "
    "one that had failed, or if it carries the same call ID or idempotency key."
)
_NAMES_IN_A_TITLE = 3


def call_name(call: CallRecord) -> str:
    """Its step, its operation (`POST /orders/{id}/refund`), or its host. Empty if none is known."""
    if call.step:
        return " ".join(call.step.split())
    return call.operation or call.host


def call_host(call: CallRecord) -> str:
    return split_url(call.request.url)[0] if call.request else call.host


def call_title(index: int, call: CallRecord, *, named: bool) -> str:
    """`Call 3`, or `Call 3, POST /orders` in a run whose rows are named."""
    name = call_name(call) if named else ""
    return f"Call {index + 1:,}, {name}" if name else f"Call {index + 1:,}"


def rows_are_named(run: Run) -> bool:
    """Whether calls are told apart by request or step. Calls of one request have numbers only."""
    if run.inferred or (run.calls and (run.calls[0].step or run.calls[-1].step)):
        return True
    return len({(send.request.method, send.request.url) for send in run.sends}) > 1


def run_title(run: Run) -> str:
    """Its one request, or else what its calls have in common."""
    if run.inferred:
        hosts = _distinct(map(call_host, run.calls))
        return f"Traffic to {_first_few(hosts, 'host')}" if hosts else "No traffic yet"
    if steps := _distinct(call.step for call in run.calls):
        return _first_few(steps, "step")
    if rows_are_named(run) and (names := _distinct(map(call_name, run.calls))):
        return _first_few(names, "request")
    return f"{run.request.method.upper()} {run.request.url}" if run.request else "A run"


def run_set_up(run: Run) -> str:
    """Who decided the retries, and under which conditions."""
    scenario = f"scenario {run.scenario.name}" if run.scenario else "no scenario"
    return f"{decided_by(run)}, {scenario}, seed {run.seed}"


def decided_by(run: Run) -> str:
    if run.policy is None:
        return "The app's own retries" if run.inferred else "Policy unknown"
    others = {change.policy.name for change in run.policy_changes}
    others |= {policy.name for policy in run.step_policies}
    more = len(others - {run.policy.name})
    return f"Policy {run.policy.name}" + (f" and {counted(more, 'other')}" if more else "")


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))


def _first_few(names: list[str], noun: str) -> str:
    shown = ", ".join(islice(names, _NAMES_IN_A_TITLE))
    more = len(names) - _NAMES_IN_A_TITLE
    return f"{shown} and {counted(more, f'more {noun}')}" if more > 0 else shown
