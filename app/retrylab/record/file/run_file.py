"""The run file, written and read an entry at a time.

The window does both on a worker thread, which must never hold the interpreter for long.
"""

import io
import json
from collections.abc import Iterator
from functools import cache
from types import GenericAlias
from typing import Any, BinaryIO

from pydantic import TypeAdapter, ValidationError

from retrylab.formats.document import check_header, input_error
from retrylab.formats.errors import InputError, Problem
from retrylab.formats.model import Model, respell
from retrylab.policy.model import Policy
from retrylab.record.file.json_stream import JsonStream
from retrylab.record.model import entries
from retrylab.record.model.fields import RunFields
from retrylab.runtime import collector

FORMAT, VERSION = "retrylab.run", 2
# The fields that grow with a run: their names in Python and their entries, by their keys.
LISTS: dict[str, tuple[str, type]] = {
    "notes": ("notes", entries.Note),
    "sends": ("sends", entries.Send),
    "policyChanges": ("policy_changes", entries.PolicyChange),
    "stepPolicies": ("step_policies", Policy),
    "tunnels": ("tunnels", entries.UnreadHost),
    "network": ("network", entries.NetworkChange),
    "breaker": ("breaker", entries.BreakerChange),
    "calls": ("calls", entries.CallRecord),
}
_WRITTEN_ONLY_IF_USED = ("stepPolicies", "tunnels")  # version 1 does not have them
_MAX_SHARED = 256


def warm_up() -> None:
    """Builds the writers now, which a closing window would otherwise have to wait for."""
    for key in LISTS:
        _adapter(key).dump_json([])


def chunks_of(run: RunFields) -> Iterator[bytes]:
    """One line per entry, which suits grep and diff."""
    head = run.model_dump(mode="json", exclude={name for name, _ in LISTS.values()})
    head["version"] = run.lowest_version()
    yield json.dumps(head, indent=2).removesuffix("\n}").encode()
    for key, (name, _) in LISTS.items():
        dump, items = _adapter(key).dump_json, getattr(run, name)
        if not items and key in _WRITTEN_ONLY_IF_USED:
            continue
        yield f',\n  "{key}": ['.encode()
        for index, item in enumerate(items):
            yield (b",\n    " if index else b"\n    ") + dump([item])[1:-1]
        yield b"\n  ]" if items else b"]"
    yield b"\n}\n"


def read_fields(file: BinaryIO) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The small fields as plain data, and the lists as checked entries, by their Python names."""
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    head: dict[str, Any] = {}
    lists: dict[str, list[Any]] = {}
    try:
        with collector.exempting(), io.TextIOWrapper(file, encoding) as text:
            stream = JsonStream(text)
            for typed_key in stream.keys():  # noqa: SIM118 - not a dict
                if (key := respell(typed_key, LISTS)) in LISTS and stream.peek() == "[":
                    lists[LISTS[key][0]] = _read_list(stream, key)
                else:
                    head[key], _ = stream.value()
                    check_header({key: head[key]}, FORMAT, VERSION)
    except UnicodeError:
        raise InputError("is not UTF-8 text; save it as UTF-8") from None
    return head, lists


def _read_list(stream: JsonStream, key: str) -> list[Any]:
    adapter = _adapter(key)
    shared: dict[object, object] = {}
    items: list[Any] = []
    for data, text in stream.items():
        try:
            if key == "calls":
                [item] = adapter.validate_json(f"[{text}]", strict=True, by_name=False)
                _share_repeats(item, shared)
            else:
                [item] = adapter.validate_python([data], by_name=False)
        except ValidationError as error:
            place = f"{key}[{len(items)}]"
            problems = input_error(error).problems
            raise InputError.of(
                [Problem(place + field.removeprefix("[0]"), cause) for field, cause in problems]
            ) from None
        items.append(item)
        # Otherwise the collector walks all that was read, again and again, with every thread held.
        collector.exempt_existing_objects()
    return items


def _share_repeats(call: entries.CallRecord, shared: dict[object, Any]) -> None:
    """As a live run does, so that an opened run takes no more memory than it did."""
    if len(shared) > _MAX_SHARED:
        shared.clear()
    call.request = shared.setdefault(call.request, call.request)
    for attempt in call.attempts:
        if response := attempt.response:
            object.__setattr__(response, "body", shared.setdefault(response.body, response.body))
            object.__setattr__(attempt, "response", shared.setdefault(response, response))


@cache
def _adapter(key: str) -> TypeAdapter[list[Any]]:
    # A list, because a bare dataclass cannot be given the files' naming rules.
    entry_list: Any = GenericAlias(list, LISTS[key][1])
    return TypeAdapter(entry_list, config=Model.model_config)
