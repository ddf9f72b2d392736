"""Holding what a target logged against what the engine does.

Each driver gives a list of flat events for a case. Their `type` is "attempt", "call", "breaker",
"request" (what reached the network) or "name", and a label ends with its call's number.
"""

import math
from uuid import UUID

from conformance.cases import TYPED_KEY
from conformance.reference import expected


def mismatches(cases, logs, names_origins=True):
    """A line for each case in which the target differs, naming the first difference.

    `names_origins` is whether the target's log says which host's breaker changed.
    """
    found = []
    for case, events in zip(cases, logs, strict=True):
        names = [event["name"] for event in events if event["type"] == "name"]
        wanted = {**expected(case), "names": [case.policy.name]}
        for change in () if names_origins else wanted["breaker"]:
            del change["origin"]
        got = {**transcript(case, events), "names": names}
        if difference := next(differences(wanted, got), None):
            found.append(f"{case.name}: {difference}")
    return found


def transcript(case, events):
    calls = [{"attempts": [], "keys": []} for _ in case.calls]
    changes, owners = [], {}
    for event in events:
        fields = {name: value for name, value in event.items() if name not in ("type", "label")}
        if event["type"] == "breaker":
            changes.append(fields)
        elif event["type"] != "name":
            index = int(event["label"].rpartition("/")[2])
            if event["type"] == "attempt":
                calls[index]["attempts"].append(fields)
            elif event["type"] == "request":
                calls[index]["keys"].append(_kind_of_key(event.get("key"), index, owners))
            else:
                calls[index].update(fields)
    # A target reports that a breaker half opened only when it next looks at that breaker.
    return {"calls": calls, "breaker": sorted(changes, key=lambda change: change["at_ms"])}


def _kind_of_key(key, index, owners):
    """A generated key is a UUID that belongs to one call, which has no other."""
    if key in (None, TYPED_KEY):
        return key
    is_own = owners.setdefault(key, index) == index and owners.setdefault(index, key) == key
    return "generated" if is_own and UUID(key).version == 4 else key


def differences(wanted, got, path=""):
    """Only what `wanted` names is compared. A field that is left out of `got` is null."""
    if isinstance(wanted, dict):
        for name, value in wanted.items():
            yield from differences(value, got.get(name), f"{path}.{name}")
    elif isinstance(wanted, list):
        for index, pair in enumerate(zip(wanted, got, strict=False)):
            yield from differences(*pair, f"{path}[{index}]")
        if len(wanted) != len(got):
            yield f"{path} has {len(got)} items, not {len(wanted)}"
    elif not _same(wanted, got, path):
        yield f"{path} is {got!r:.80}, not {wanted!r:.80}"


def _same(wanted, got, path):
    if path.endswith("_ms") and None not in (wanted, got):
        return math.isclose(wanted, got, rel_tol=0, abs_tol=1e-5)
    if path.endswith(("outcome", "reason", "error", "state")) and None not in (wanted, got):
        return wanted.lower() == got.replace("_", "").lower()  # Kotlin spells NOT_RETRYABLE
    return wanted == got
