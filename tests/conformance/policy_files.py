"""Policy files, good and bad, on which an export's `fromJson` has to agree with RetryLab."""

import codecs
import json
import re
from base64 import b64encode
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from conformance.rule_cases import RULE_CASES
from conformance.version_2_cases import VERSION_2_CASES
from retrylab.codegen.literals import LARGEST_INT32
from retrylab.formats.errors import InputError
from retrylab.policy.model import PRESETS, Policy

RELEASED = Path(__file__).parents[1] / "released" / "samples" / "6fda10a" / "files"
EVERY_FIELD = {
    "name": "Caf\u00e9 \U0001f6dc",
    "retry": {
        "backoff": "list",
        "delaysMs": [100, 2500.5],
        "onBody": ['"$code" \\(x)'],
        "retryAfter": {"headers": ["Retry-After-Ms"]},
    },
    "breaker": {"failurePercent": 12.5, "minResults": 4, "windowMs": 9000, "per": "host"},
    "budget": {},
}
VALUES = [
    *(None, True, "", " ", "3", "x y", " Host ", " X-Key ", "é" * 1001, {}, {"other": 1}),
    *(-1, 0, 0.5, 1, 2.0, 3, 100, 101, 1001, 86_400_000, 86_400_001, 1e9, 1e9 + 1),
    *(" FIXED", "List", "add", "Decorrelated", "keyed ", "WAIT", "continue", "attempts", "HOST"),
    *([], [None], [[]], [0], [-1], [399], [599.0, 400], [600], [86_400_001], [503] * 101),
    *([" "], ["X-A", " TLS"], ["Reset", "dns"], ["a"] * 101, ["🛜" * 1000], ["é" * 1001]),
]
TEXTS = [
    *("", " \r\n", "[]", "null", "3", "{", "{}", "{} {}", "{,}", '{"name"}', '{"name": "a",}'),
    *("{'name': 'a'}", '{name: "a"}', '{"name": "a"} // note', '{"name": "a\nb"}', '{"name": "a'),
    *(r'{"name": "\x41"}', r'{"name": "\u00"}', r'{"name": "\ud83d"}', '{"name": "a\\'),
    r'{"name": "\" \\ \/ \b \f \n \r \t \u00E9 \ud83d\udedc \u0000"}',
    *('{"name": "a", "name": "b"}', '{"name": "a", " NAME": "b"}', '{"nam": "a"}', '{"": 1}'),
    *('{"retry": {"max_retries": 1}}', '{"retry": {"$schema": ""}}', '{"$schema": [{"a": false}]}'),
    *('{"retry": {"onStatus": [503,]}}', '{"retry": {"onStatus": [,503]}}', "[" * 100_000),
    *(
        f'{{"retry": {{"multiplier": {number}}}}}'
        for number in "02 +2 2. .2e1 2e 0x2 2E+1 20e-1 1e400 NaN Infinity -0 2f tru".split()  # noqa: SIM905
    ),
    *('{"format": "retrylab.scenario"}', '{" Format": "RetryLab.Policy "}', '{"format": null}'),
    *(f'{{"version": {version}}}' for version in ("0", "1.0", "1.5", "3", '"1"', "true", "null")),
    '{"version": 3, "newField": 1}',
    '{"retry": {"jitter": {"KIND": " Add", "maxms": 5}}}',
    '{"retry": {"jitter": {"kind": "decorrelated", "min": 1}}}',
    '{"retry": {"backoff": "list"}}',
    '{"version": 1, "retry": {"backoff": "list", "delaysMs": [1]}}',
    '{"version": 1, "breaker": {"per": "device"}}',
    '{"version": 1, "breaker": {"failurePercent": null}}',
    '{"breaker": {"window": 2}}',
    '{"breaker": {"window": 2, "failurePercent": 50}}',
    '{"breaker": {"window": 2, "failurePercent": 50, "minResults": 2}}',
    '{"breaker": {"failureThreshold": 1099511627776}}',
    "{}".ljust(2**20),
    '{"name": "' + "é" * 2**19 + '"}',
]


@cache
def literal_policies():
    """The tests also compile these, as an export writes them."""
    chosen = [
        case.policy for case in RULE_CASES if case.name.startswith(("awk", "every", "counts"))
    ]
    chosen += [case.policy for case in VERSION_2_CASES if "rate" in case.name.split()]
    samples = [Policy.load(path) for path in sorted(RELEASED.glob("policy*.json"))]
    every_field = Policy.from_json(json.dumps(EVERY_FIELD))
    return [*PRESETS.by_key.values(), *samples, every_field, *chosen]


def _in_full(value):
    """Unlike a saved file, this names every field, so it depends on no default."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        return {fields[name].alias: _in_full(item) for name, item in value if name != "version"}
    return min(value, LARGEST_INT32) if type(value) is int else value


def _paths(data, above=()):
    for key, value in data.items():
        yield (*above, key)
        if isinstance(value, dict):
            yield from _paths(value, (*above, key))


def _with(data, path, value):
    first, *rest = path
    return data | {first: _with(data.get(first) or {}, rest, value) if rest else value}


def _files():
    text = json.dumps(EVERY_FIELD, indent=2, ensure_ascii=False)
    paths = list(_paths(_in_full(Policy.from_json(text))))
    for path in paths:
        for value in VALUES:
            yield json.dumps(_with({}, path, value)).encode()
            yield json.dumps(_with(EVERY_FIELD, path, value)).encode()
        yield json.dumps(_with({"version": 1}, path, _value_at(path, text))).encode()
    yield from (each.encode() for each in TEXTS)
    yield from (path.read_bytes() for path in sorted(RELEASED.glob("*.json")))
    yield from (text.encode(encoding) for encoding in ("utf-8-sig", "utf-16"))
    yield codecs.BOM_UTF16_BE + text.encode("utf-16-be")
    yield text.encode("latin-1", "replace")
    yield text.replace("\n", "\r\n").replace("  ", "\t").encode()
    yield json.dumps(EVERY_FIELD, ensure_ascii=False).upper().encode()


def _value_at(path, text):
    value = _in_full(Policy.from_json(text))
    for key in path:
        value = value[key]
    return value


@cache
def loading_inputs():
    """What a driver is given. `fields` are those that RetryLab names as it refuses the file."""
    inputs = []
    for content in _files():
        try:
            verdict = {"in_full": json.dumps(_in_full(Policy.from_json(content)))}
        except InputError as error:
            verdict = {"fields": [problem.field for problem in error.problems]}
        inputs.append(_input(content, verdict))
    for index, policy in enumerate(literal_policies()):
        inputs.append(_input(policy.to_json().encode(), {"literal": index}))
    return inputs


def _input(content, verdict):
    return {"content": b64encode(content).decode(), "shown": repr(content[:400]), **verdict}


def disagreements(results):
    """An export may name a field inside the one that RetryLab names.

    It may also call NaN or half a surrogate pair invalid JSON, where Python's parser lets it by.
    """
    found = []
    for given, result in zip(loading_inputs(), results, strict=True):
        if "fields" in given:
            agrees = "field" in result and result["field"].startswith(tuple(given["fields"]))
            if re.search(r'NaN|Infinity|ud83d"', given["shown"]):
                agrees |= "is not valid JSON" in result.get("message", "")
        else:
            agrees = result.get("same")
        if not agrees:
            found.append(f"{given['shown']}: {result}, not {given.get('fields', 'the same')}")
    return found
