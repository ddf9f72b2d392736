"""The rows that describe a fleet, and turning what they hold into one."""

import re
from collections.abc import Mapping
from typing import Any

from retrylab.fleet.simulator.messages import SimulatedRequest
from retrylab.fleet.simulator.model import Fleet
from retrylab.formats.errors import InputError, Problem, quoted
from retrylab.gui.widgets.form import Form, FormRow
from retrylab.gui.widgets.inputs import Choice, Field, duration_field, number_field
from retrylab.gui.workspace import Workspace
from retrylab.network.scenario import Scenario
from retrylab.request.model import Request
from retrylab.workbench.libraries import SCENARIO_LIBRARY

_WHOLE = re.compile(r"[0-9]{1,20}|[0-9]{1,3}(?:[, _'\u00a0\u202f][0-9]{3}){1,6}")
_METHODS = (
    ("GET", "GET, a read"),
    ("POST", "POST, a write"),
    ("PUT", "PUT"),
    ("PATCH", "PATCH"),
    ("DELETE", "DELETE"),
)


def whole_field(*, grouped: bool = True) -> Field[int]:
    """No fraction fits here, so a comma can only be grouping thousands."""

    def parse(text: str) -> int:
        if not _WHOLE.fullmatch(text.strip()):
            raise InputError(f"must be a whole number (got {quoted(text)})")
        return int(re.sub("[^0-9]", "", text))

    return Field(parse, "{:,}".format if grouped else str)


def add_devices(form: Form) -> None:
    form.add("clients", "Devices", whole_field(), "How many phones go through the scenario.")


def add_spread_and_server(form: Form) -> None:
    form.add(
        "spread",
        "Start within",
        duration_field(),
        "Each device starts at a random time within this. With 0, all start together.",
    )
    form.add(
        "method",
        "Method",
        Choice(_METHODS),
        "A POST or PATCH that is sent twice may be carried out twice.",
    )
    form.add(
        "capacity",
        "Server capacity",
        number_field("requests/s", empty="No limit"),
        "The most requests that the server can serve in a second.",
    )
    form.add(
        "overload",
        "Past capacity",
        Choice((("shed", "Shed: answer 503"), ("queue", "Queue the rest"))),
        "A server that queues also works on requests whose client has given up.",
    )


def add_seed(form: Form) -> None:
    help_text = "The same seed gives the same result. Another shows how much is chance."
    form.add("seed", "Seed", whole_field(grouped=False), help_text)


def fleet_of(scenario: Scenario, values: dict[str, Any]) -> Fleet:
    """Raises InputError past a limit. Its fields are the keys of the rows."""
    method, capacity = values["method"], values["capacity"]
    return Fleet(
        scenario,
        devices=values["clients"],
        calls=values["calls"],
        every_ms=float(values["every"]),
        spread_ms=float(values["spread"]),
        capacity_rps=None if capacity is None else float(capacity),
        overload=values["overload"],
        seed=values["seed"],
        exchange=SimulatedRequest()
        if method == "GET"
        else SimulatedRequest.of(Request(method=method)),
    )


def sentence(problem: Problem, rows: Mapping[str, FormRow]) -> str:
    known = rows.get(problem.field)
    text = f"{known.title} {problem.cause}" if known else str(problem)
    return f"{text[:1].upper()}{text[1:]}."


def scenarios_on_offer(workspace: Workspace) -> dict[str, Scenario]:
    """By title. The Live view's own comes first, if it is none of the others."""
    listed, own = SCENARIO_LIBRARY.all(), workspace.draft.scenario
    offered = {} if own is None or own in listed else {f"Live: {own.name}": own}
    for scenario in listed:
        title, number = scenario.name, 1
        while title in offered:
            title = f"{scenario.name} ({(number := number + 1)})"
        offered[title] = scenario
    return offered
