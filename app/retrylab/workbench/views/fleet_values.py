"""Converting a fleet to the flat values of its form, and back."""

from collections.abc import Mapping
from typing import Any

from retrylab.fleet.simulator.messages import SimulatedRequest
from retrylab.fleet.simulator.model import Fleet
from retrylab.formats.errors import InputError
from retrylab.network.scenario import Scenario
from retrylab.request.model import Request
from retrylab.workbench.editing.document import Workbench
from retrylab.workbench.stored.compare_settings import FleetSettings
from retrylab.workbench.stored.libraries import SCENARIO_LIBRARY

_SETTINGS = {  # the field of FleetSettings for each row that holds it as it is
    "clients": "clients",
    "calls": "calls",
    "every": "every_ms",
    "spread": "spread_ms",
    "method": "method",
    "capacity": "capacity_rps",
    "overload": "overload",
    "queue-ms": "queue_ms",
    "seed": "seed",
}


def values_of(settings: FleetSettings) -> dict[str, Any]:
    """By the keys of the rows."""
    values = {key: getattr(settings, name) for key, name in _SETTINGS.items()}
    seconds = settings.shed_retry_after_s
    return values | {
        "shed-retry-after": seconds and seconds * 1000,
        "warm-up": settings.warm_up_ms or None,
    }


def settings_of(values: Mapping[str, Any]) -> FleetSettings:
    """The values must have passed `fleet_of`."""
    retry_after_ms = values["shed-retry-after"]
    return FleetSettings(
        **{name: values[key] for key, name in _SETTINGS.items()},
        shed_retry_after_s=None if retry_after_ms is None else int(retry_after_ms // 1000),
        warm_up_ms=values["warm-up"] or 0,
    )


def fleet_of(scenario: Scenario, values: Mapping[str, Any]) -> Fleet:
    """Raises InputError past a limit. Its fields are the keys of the rows."""
    method = values["method"]
    return Fleet(
        scenario,
        devices=values["clients"],
        calls=values["calls"],
        every_ms=float(values["every"]),
        spread_ms=float(values["spread"]),
        seed=values["seed"],
        exchange=SimulatedRequest()
        if method == "GET"
        else SimulatedRequest.of(Request(method=method)),
        **({} if values["capacity"] is None else _server_of(values)),
    )


def _server_of(values: Mapping[str, Any]) -> dict[str, Any]:
    overload = values["overload"]
    retry_after_ms = None if overload == "queue" else values["shed-retry-after"]
    if retry_after_ms and retry_after_ms % 1000:
        raise InputError("must be a whole number of seconds", "shed-retry-after")
    return {
        "capacity_rps": float(values["capacity"]),
        "overload": "shed" if overload == "shed" else "queue",
        "queue_ms": float(values["queue-ms"]) if overload == "bounded" else None,
        "shed_retry_after_s": None if retry_after_ms is None else int(retry_after_ms // 1000),
        "warm_up_ms": float(values["warm-up"] or 0),
    }


def scenarios_on_offer(workbench: Workbench) -> dict[str, Scenario]:
    """By title. The Live view's own comes first, if it is none of the others."""
    listed, own = SCENARIO_LIBRARY.all(), workbench.draft.scenario
    offered = {} if own is None or own in listed else {f"Live: {own.name}": own}
    for scenario in listed:
        title, number = scenario.name, 1
        while title in offered:
            title = f"{scenario.name} ({(number := number + 1)})"
        offered[title] = scenario
    return offered


def title_among(offered: dict[str, Scenario], scenario: Scenario) -> str:
    """Adds the scenario to those on offer, if it is not one of them."""
    title = next((title for title, each in offered.items() if each == scenario), None)
    if title is None:
        title = f"{scenario.name} (as last used)" if scenario.name in offered else scenario.name
        offered[title] = scenario
    return title
