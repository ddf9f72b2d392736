"""A value that fits a schema: its example where it has one, and else a made-up one."""

import math
from typing import Any

from retrylab.importers.openapi.references import References
from retrylab.importers.source import Fields, fields_of, list_of, text_of

NOTHING: Any = object()
MAX_DEPTH = 20
# Schemas that refer to each other widely would give a body of any size.
MAX_VALUES_WITH_OPTIONAL = 200
MAX_VALUES = 1_000
LONGEST_TEXT = 1_000

_BY_FORMAT = {
    "date": "2024-01-31",
    "date-time": "2024-01-31T12:00:00Z",
    "time": "12:00:00Z",
    "duration": "PT1H",
    "email": "user@example.com",
    "idn-email": "user@example.com",
    "hostname": "example.com",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "uri-reference": "/",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": "3f2b8c1e-5d4a-4b6f-9a7e-0c1d2e3f4a5b",
    "byte": "c3RyaW5n",
    "int32": "1",
    "int64": "1",
}


def example_in(holder: Fields, references: References) -> Any:
    """The example of a parameter, a media type or a schema, or NOTHING."""
    for key in ("example", "x-example"):
        if holder.get(key) is not None:
            return holder[key]
    examples = holder.get("examples")
    for example in fields_of(examples).values():
        fields = references.resolve(example)
        if (value := fields.get("value", fields.get("dataValue"))) is not None:
            return value
    return next(iter(list_of(examples)), NOTHING)


class Sampler:
    """Makes one value."""

    def __init__(self, references: References) -> None:
        self._references = references
        self._count = 0
        self._open: list[str] = []

    def sample(self, node: object, depth: int = 0) -> Any:
        """NOTHING if the schema holds itself, so that whoever holds it can leave it out."""
        self._count += 1
        if depth > MAX_DEPTH or self._count > MAX_VALUES:
            return NOTHING
        opened = len(self._open)
        try:
            schema = self._merged(node, depth)
            return NOTHING if schema is None else self._value(schema, depth)
        finally:
            del self._open[opened:]

    def schema(self, node: object) -> Fields:
        """With its `$ref`, `allOf` and first choice written out."""
        return self._merged(node, 0) or {}

    def _merged(self, node: object, depth: int, *, is_base: bool = False) -> Fields | None:
        address = text_of(fields_of(node).get("$ref"))
        self._count += is_base
        if depth > MAX_DEPTH or self._count > MAX_VALUES or address in self._open:
            return None
        if address:
            self._open.append(address)
        schema = self._references.resolve(node)
        merged: Fields = {}
        for part in list_of(schema.get("allOf")):
            opened = len(self._open)
            base = self._merged(part, depth + 1, is_base=True)
            # A lone allOf only wraps a $ref. Otherwise a property may share a base with its owner.
            if len(schema["allOf"]) > 1 or "properties" in schema:
                del self._open[opened:]
            elif base is None:
                return None
            merged = _joined(merged, base or {})
        choice = self._first_choice(schema, depth)
        return None if choice is None else _joined(_joined(merged, schema), choice)

    def _first_choice(self, schema: Fields, depth: int) -> Fields | None:
        choices = list_of(schema.get("oneOf") or schema.get("anyOf"))
        for choice in choices:
            merged = self._merged(choice, depth + 1, is_base=True)
            if merged is not None and merged.get("type") != "null":
                return _joined(merged, _discriminated(schema, choice))
        return None if choices else {}

    def _value(self, schema: Fields, depth: int) -> Any:
        if "const" in schema:
            return schema["const"]
        if (example := example_in(schema, self._references)) is not NOTHING:
            return example
        listed = (schema.get("default"), *list_of(schema.get("enum")))
        if (given := next((value for value in listed if value is not None), None)) is not None:
            return given
        match _type_of(schema):
            case "object":
                return self._object(schema, depth)
            case "array":
                return self._array(schema, depth)
            case "integer" | "number" as kind:
                return _number(schema, whole=kind == "integer")
            case "boolean":
                return True
            case "null":
                return None
        if "pattern" in schema:
            self._references.left_out.append("A made-up text may not fit its schema's pattern.")
        return _text(schema)

    def _object(self, schema: Fields, depth: int) -> Fields:
        properties = fields_of(schema.get("properties"))
        required = set(map(text_of, list_of(schema.get("required"))))
        values = {}
        for name in sorted(properties, key=lambda name: name not in required):
            if name not in required and self._count > MAX_VALUES_WITH_OPTIONAL:
                self._references.left_out.append(
                    "Some optional fields of a large body are left out."
                )
                break
            if not self._is_read_only(properties[name]):
                values[name] = self.sample(properties[name], depth + 1)
        return {
            name: values[name] for name in properties if values.get(name, NOTHING) is not NOTHING
        }

    def _is_read_only(self, node: object) -> bool:
        schema = self._references.resolve(node)
        parts = (schema, *map(self._references.resolve, list_of(schema.get("allOf"))))
        return any(part.get("readOnly") is True for part in parts)

    def _array(self, schema: Fields, depth: int) -> list[Any]:
        count = min(max(_limit(schema, "minItems", 1), 1), _limit(schema, "maxItems", 20), 20)
        items = list_of(schema.get("prefixItems")) or [schema.get("items")] * int(max(count, 0))
        values = (self.sample(item, depth + 1) for item in items)
        return [value for value in values if value is not NOTHING]


def _joined(first: Fields, second: Fields) -> Fields:
    if not first or not second:
        return first or second
    joined = first | second
    mine, theirs = fields_of(first.get("properties")), fields_of(second.get("properties"))
    if mine or theirs:
        shared = mine.keys() & theirs.keys()
        both = {name: fields_of(mine[name]) | fields_of(theirs[name]) for name in shared}
        joined["properties"] = mine | theirs | both
    joined["required"] = list_of(first.get("required")) + list_of(second.get("required"))
    if mine and theirs and "example" not in second:
        joined.pop("example", None)  # a base's example lacks what was added to it
    return joined


def _discriminated(schema: Fields, choice: object) -> Fields:
    """The property that tells the server which of the choices this is."""
    discriminator = fields_of(schema.get("discriminator"))
    address = text_of(fields_of(choice).get("$ref"))
    if not (address and (name := text_of(discriminator.get("propertyName")))):
        return {}
    mapped = (key for key, to in fields_of(discriminator.get("mapping")).items() if to == address)
    return {"properties": {name: {"default": next(mapped, address.rpartition("/")[2])}}}


def _type_of(schema: Fields) -> str:
    declared = schema.get("type")
    if isinstance(declared, list):
        declared = next((each for each in declared if each != "null"), "null")
    if isinstance(declared, str):
        return declared
    if "items" in schema:
        return "array"
    return "string" if schema.keys() & {"format", "pattern", "minLength", "maxLength"} else "object"


def _limit(schema: Fields, key: str, default: float) -> float:
    value = schema.get(key)
    is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e30
    return value if is_number else default  # type: ignore[return-value]


def _number(schema: Fields, *, whole: bool) -> float:
    low = _limit(schema, "exclusiveMinimum", _limit(schema, "minimum", -math.inf))
    high = _limit(schema, "exclusiveMaximum", _limit(schema, "maximum", math.inf))
    # The flags of version 3.0 became the limits themselves in 3.1.
    excluded = [
        limit
        for limit, key in ((low, "exclusiveMinimum"), (high, "exclusiveMaximum"))
        if schema.get(key, False) is not False
    ]
    step = _limit(schema, "multipleOf", 1)
    step = step if step > 1e-9 else 1
    nearest = math.ceil(min(max(1, low), high) / step)
    for value in (nearest * step, (nearest + 1) * step, (nearest - 1) * step):
        if low <= value <= high and value not in excluded:
            return int(value) if whole or value == int(value) else round(value, 9)
    middle = (low + high) / 2
    return middle if math.isfinite(middle) else 1


def _text(schema: Fields) -> str:
    if known := _BY_FORMAT.get(text_of(schema.get("format"))):
        return known
    shortest = int(min(_limit(schema, "minLength", 0), LONGEST_TEXT))
    return "string".ljust(shortest, "x")[: int(max(_limit(schema, "maxLength", LONGEST_TEXT), 0))]
