"""Writing a parameter's value in the style that the description asks for."""

from typing import Any

from retrylab.importers.openapi.references import References
from retrylab.importers.openapi.samples import NOTHING, Sampler, example_in
from retrylab.importers.source import Fields, fields_of, text_of

_SEPARATORS = {"ssv": " ", "spaceDelimited": " ", "pipes": "|", "pipeDelimited": "|", "tsv": "\t"}


def value_of_parameter(parameter: Fields, references: References) -> Any:
    # With `content`, the value is a document, such as JSON, and has no style.
    media = fields_of(next(iter(fields_of(parameter.get("content")).values()), None))
    holder = media or parameter
    value = example_in(holder, references)
    if value is NOTHING:
        # Version 2.0 has the schema's keys in the parameter itself.
        schema = holder.get("schema", {"type": "string"} | parameter)
        value = Sampler(references).sample(schema)
    return "" if value is NOTHING else text_of(value) if media else value


def joined_value(parameter: Fields, value: object) -> str:
    """One text, for a path or a header."""
    separator = _SEPARATORS.get(_style_of(parameter), ",")
    if isinstance(value, dict):
        joint = "=" if parameter.get("explode") else separator
        return separator.join(f"{key}{joint}{text_of(item)}" for key, item in value.items())
    return separator.join(map(text_of, value)) if isinstance(value, list) else text_of(value)


def form_fields(parameter: Fields, name: str, value: object) -> list[tuple[str, str]]:
    """Names and values, for a query or a form."""
    style = _style_of(parameter)
    if style == "deepObject" and isinstance(value, dict):
        inner = (form_fields(parameter, f"{name}[{key}]", item) for key, item in value.items())
        return [field for fields in inner for field in fields]
    if parameter.get("explode", style in ("form", "multi", "deepObject")):
        if isinstance(value, dict):
            return [(key, text_of(item)) for key, item in value.items()]
        if isinstance(value, list):
            return [(name, text_of(item)) for item in value]
    return [(name, joined_value(parameter, value))]


def _style_of(parameter: Fields) -> str:
    if "type" in parameter:
        return text_of(parameter.get("collectionFormat")) or "csv"
    return text_of(parameter.get("style")) or "form"
