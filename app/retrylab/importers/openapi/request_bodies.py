"""An operation's body, from its example or else from its schema."""

import json
from typing import NamedTuple

from retrylab.formats.errors import quoted
from retrylab.importers.openapi.parameters import form_fields, value_of_parameter
from retrylab.importers.openapi.references import References
from retrylab.importers.openapi.samples import NOTHING, Sampler, example_in
from retrylab.importers.source import Fields, fields_of, text_of
from retrylab.request.bodies import BYTES_TYPE, FORM_TYPE, JSON_TYPE, is_json_document
from retrylab.request.model import Body, Part
from retrylab.request.variables import as_literal

_MULTIPART = "multipart/form-data"


class TypedBody(NamedTuple):
    body: Body = Body()
    content_type: str = ""


def preferred_type(content_types: list[str]) -> str:
    def rank(content_type: str) -> int:
        fits = ("json" in content_type, FORM_TYPE in content_type, _MULTIPART in content_type, True)
        return fits.index(True)

    return min(content_types, key=rank, default="")


def body_from_content(content: Fields, references: References) -> TypedBody:
    """`content` has a media type object for each content type, as in version 3."""
    if not content:
        return TypedBody()
    content_type = preferred_type(list(content))
    media = fields_of(content[content_type])
    if "*" in content_type:
        content_type = JSON_TYPE if "json" in content_type or content_type[0] == "*" else BYTES_TYPE
    value = example_in(media, references)
    if value is NOTHING:
        value = Sampler(references).sample(media.get("schema"))
    if value is NOTHING:
        value = {}
    if "json" in content_type:
        is_written_out = isinstance(value, str) and is_json_document(value)
        text = value if is_written_out else json.dumps(value, indent=2, ensure_ascii=False)
        return TypedBody(Body(kind="json", text=as_literal(text_of(text))), content_type)
    if isinstance(value, dict) and content_type.startswith((FORM_TYPE, _MULTIPART)):
        return _form(media, value, content_type, references)
    if isinstance(value, dict | list):
        references.left_out.append(
            f"Its body is left out: the description has no example of {quoted(content_type)}."
        )
        return TypedBody()
    return TypedBody(Body.raw(as_literal(text_of(value))), content_type)


def body_from_form_data(
    parameters: list[Fields], consumes: list[str], references: References
) -> TypedBody:
    """Version 2.0 lists a form's fields among the parameters."""
    has_file = any(parameter.get("type") == "file" for parameter in parameters)
    is_multipart = has_file or preferred_type(consumes).startswith(_MULTIPART)
    parts = []
    for parameter in parameters:
        name, value = text_of(parameter.get("name")), value_of_parameter(parameter, references)
        is_file = parameter.get("type") == "file"
        parts += (
            [_file(name, references)] if is_file else _parts(form_fields(parameter, name, value))
        )
    return TypedBody(Body(kind="multipart" if is_multipart else "form", parts=tuple(parts)))


def _form(media: Fields, values: Fields, content_type: str, references: References) -> TypedBody:
    is_multipart = content_type.startswith(_MULTIPART)
    properties = fields_of(Sampler(references).schema(media.get("schema")).get("properties"))
    parts = []
    for name, value in values.items():
        encoding = fields_of(fields_of(media.get("encoding")).get(name))
        if is_multipart and _is_file(references.resolve(properties.get(name)), references):
            parts.append(_file(name, references))
        elif is_multipart and isinstance(value, dict):
            parts.append(Part(name=name, value=as_literal(text_of(value)), content_type=JSON_TYPE))
        else:
            parts += _parts(form_fields(encoding, name, value))
    return TypedBody(Body(kind="multipart" if is_multipart else "form", parts=tuple(parts)))


def _is_file(schema: Fields, references: References) -> bool:
    schema = references.resolve(schema.get("items", schema))
    return schema.get("format") == "binary" or "contentMediaType" in schema


def _file(name: str, references: References) -> Part:
    references.left_out.append(f"The file for {quoted(name)} is a short text; choose a real one.")
    return Part(name=name, value="string", filename="file.txt", content_type=BYTES_TYPE)


def _parts(fields: list[tuple[str, str]]) -> list[Part]:
    return [Part(name=as_literal(text_of(name)), value=as_literal(value)) for name, value in fields]
