"""The rows that describe a fleet."""

import re
from collections.abc import Mapping
from typing import Any

from retrylab.formats.errors import InputError, Problem, quoted
from retrylab.gui.widgets.form import Form, FormRow
from retrylab.gui.widgets.inputs import Choice, Field, duration_field, number_field

CALLS_HELP = "How many calls each device makes."
INTERVAL_HELP = "The time from the start of one call to the start of the next."
_WHOLE = re.compile(r"[0-9]{1,20}|[0-9]{1,3}(?:[, _'\u00a0\u202f][0-9]{3}){1,6}")
_METHODS = (
    ("GET", "GET, a read"),
    ("POST", "POST, a write"),
    ("PUT", "PUT"),
    ("PATCH", "PATCH"),
    ("DELETE", "DELETE"),
)
_OVERLOADS = (
    ("bounded", "Queue, then 503"),
    ("shed", "503 at once"),
    ("queue", "Always queue"),
)


def whole_field(*, grouped: bool = True, empty: str = "") -> Field[int | None]:
    """No fraction fits here, so a comma can only be grouping thousands.

    With `empty`, which is its placeholder, it may also be left empty.
    """

    def parse(text: str) -> int | None:
        if empty and not text.strip():
            return None
        if not _WHOLE.fullmatch(text.strip()):
            raise InputError(f"must be a whole number (got {quoted(text)})")
        return int(re.sub("[^0-9]", "", text))

    def write(count: int | None) -> str:
        return "" if count is None else f"{count:,}" if grouped else str(count)

    field = Field[int | None](parse, write)
    field.setPlaceholderText(empty)
    return field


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
        Choice(_OVERLOADS),
        "A server that queues also works on requests whose client has given up.",
    )
    form.add(
        "queue-ms",
        "Queue length",
        duration_field(),
        "Requests queue until this much work is waiting. The rest get a 503.",
    )
    form.add(
        "shed-retry-after",
        "Retry-After",
        duration_field(empty="None"),
        "The wait that the server asks for when it sheds a request, in whole seconds.",
    )
    form.add(
        "warm-up",
        "Warm-up time",
        duration_field(empty="None"),
        "After a server outage, capacity climbs from a tenth to full over this time.",
    )


def show_server_rows(rows: Mapping[str, FormRow], values: Mapping[str, Any]) -> None:
    """Only the options that apply to this server are shown."""
    limited = values.get("capacity", 0) is not None
    rows["overload"].widget.setEnabled(limited)
    rows["queue-ms"].set_visible(limited and values["overload"] == "bounded")
    rows["shed-retry-after"].set_visible(limited and values["overload"] != "queue")
    rows["warm-up"].set_visible(limited)


def add_seed(form: Form) -> None:
    help_text = "The same seed gives the same result. Another shows how much is chance."
    form.add("seed", "Seed", whole_field(grouped=False), help_text)


def sentence(problem: Problem, rows: Mapping[str, FormRow]) -> str:
    known = rows.get(problem.field)
    text = f"{known.title} {problem.cause}" if known else str(problem)
    return f"{text[:1].upper()}{text[1:]}."
