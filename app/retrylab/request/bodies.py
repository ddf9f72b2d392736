"""Turning a body into the bytes that are sent."""

import base64
import json
import mimetypes
import re
from pathlib import Path
from typing import NamedTuple, NoReturn
from urllib.parse import quote, quote_plus, urlencode
from uuid import uuid4

import httpx

from retrylab.formats.errors import InputError
from retrylab.formats.storage import MIB, too_large
from retrylab.masking import MASK
from retrylab.request.files import find_file, read_file
from retrylab.request.filling import STILL_MASKED
from retrylab.request.model import Body, Part

LARGEST_BODY = 16 * MIB
FORM_TYPE = "application/x-www-form-urlencoded"
JSON_TYPE = "application/json"
BYTES_TYPE = "application/octet-stream"

_FORM = re.compile(r"[\w.%\[\]-]++=[^&\s]*+(?>&[^&\s]*+)*+")
_BOUNDARY = re.compile(r'boundary="?([^";]+)', re.IGNORECASE)


class Encoded(NamedTuple):
    content: bytes
    content_type: str | None


def encode_body(
    body: Body, typed_type: str | None, folder: Path, encoding: str = "usual"
) -> Encoded:
    """`typed_type` is the Content-Type header, which goes before the body's own."""
    if body.kind == "none":
        return Encoded(b"", typed_type)
    if body.kind == "multipart":
        encoded = _multipart(body.parts, typed_type or "multipart/form-data", folder)
    else:
        content = _form(body.parts, encoding) if body.kind == "form" else _content(body, folder)
        encoded = Encoded(content, usual_type(body) if typed_type is None else typed_type)
    if len(encoded.content) > LARGEST_BODY:
        raise too_large(LARGEST_BODY)
    return encoded


def usual_type(body: Body) -> str:
    if body.kind == "json" or (body.kind == "text" and is_json_document(body.text)):
        return JSON_TYPE
    if body.kind == "form" or (body.kind == "text" and _FORM.fullmatch(body.text)):
        return FORM_TYPE
    if body.kind == "text":
        return "text/plain; charset=utf-8"
    return _type_of_file(body.file.strip().strip('"'))


def is_json_document(text: str) -> bool:
    return text.lstrip().startswith(("{", "[")) and _json_fault(text) is None


def _content(body: Body, folder: Path) -> bytes:
    if body.kind == "file":
        try:
            content = read_file(find_file(body.file, folder), LARGEST_BODY)
        except InputError as error:
            raise InputError(str(error), "body.file") from None
        return content.translate(None, b"\r\n") if body.strip_line_breaks else content
    if body.kind == "base64":
        return _decoded(body.text)
    if body.kind == "text":
        return body.text.encode()
    text = body.text.removeprefix("\ufeff")
    if fault := _json_fault(text):
        raise InputError(f"{fault}; to send it as it is, choose a text body")
    return text.encode()


def _json_fault(text: str) -> str | None:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        json.loads(text, parse_int=str, parse_constant=refuse)
    except json.JSONDecodeError as error:
        return f"is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"
    except ValueError as error:
        return f"is not valid JSON: {error}"
    except RecursionError:
        return "is nested too deeply to check"
    return None


def _decoded(text: str) -> bytes:
    try:
        content = base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise InputError("is not valid base64") from None
    if MASK.encode() in content:
        raise InputError(STILL_MASKED)
    return content


def form_text(parts: tuple[Part, ...], encoding: str) -> str:
    fields = [(part.name, part.value) for part in parts if part.enabled]
    return urlencode(fields, quote_via=quote if encoding == "postman" else quote_plus)


def _form(parts: tuple[Part, ...], encoding: str) -> bytes:
    for index, part in enumerate(parts):
        if part.file.strip():
            raise InputError("is a file, which needs a multipart body", f"body.parts[{index}]")
    return form_text(parts, encoding).encode()


def _multipart(parts: tuple[Part, ...], content_type: str, folder: Path) -> Encoded:
    boundary = match[1] if (match := _BOUNDARY.search(content_type)) else uuid4().hex
    if not match:
        content_type = f"{content_type.rstrip('; ')}; boundary={boundary}"
    fields = []
    size = 0
    for index, part in enumerate(parts):
        if part.enabled:
            try:
                fields.append((part.name, field := _multipart_field(part, folder)))
            except InputError as error:
                raise InputError(str(error), f"body.parts[{index}]") from None
            if (size := size + len(field[1])) > LARGEST_BODY:
                raise too_large(LARGEST_BODY)
    if not boundary.isascii():
        raise InputError("needs a boundary of ASCII characters in its Content-Type")
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    content = httpx.Request("POST", "/", headers=headers, files=fields).read()
    return Encoded(content or f"--{boundary}--\r\n".encode(), content_type)


def _multipart_field(part: Part, folder: Path) -> tuple[str | None, bytes, str | None]:
    if not part.content_type.isprintable():
        raise InputError("has a line break or control character in its content type")
    content_type = part.content_type.strip() or None
    if not part.file.strip():
        return part.filename or None, part.value.encode(), content_type
    path = find_file(part.file, folder)
    filename = path.name if part.filename is None else part.filename or None
    return filename, read_file(path, LARGEST_BODY), content_type


def _type_of_file(name: str) -> str:
    content_type, compression = mimetypes.guess_type(Path(name).name)
    return content_type if content_type and not compression else BYTES_TYPE
