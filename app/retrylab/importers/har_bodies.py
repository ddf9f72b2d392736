"""The bytes of a request in a HAR file. Tools write them in many ways, and its length tells."""

import base64
import re
from contextlib import suppress
from urllib.parse import parse_qsl, unquote_plus, urlencode

import httpx

from retrylab.formats.content_coding import UndecodableError, decompress
from retrylab.importers.source import Fields, body_of_text, fields_of, rows_of, text_of
from retrylab.masking import is_masked
from retrylab.request.bodies import FORM_TYPE, LARGEST_BODY
from retrylab.request.model import Body, Part
from retrylab.request.variables import as_literal

_CODING = re.compile(r"gzip|deflate|br|zstd", re.IGNORECASE)
_DATA_URL = re.compile(r"\Adata:[^,]{0,300};base64,")
_FEWEST_BYTES_AROUND_A_PART = 50


class HarBody:
    """`headers` says what to send under some of the recorded headers' names. None drops one."""

    def __init__(self, request: Fields, recorded: dict[str, str], tool: str) -> None:
        self.left_out: list[str] = []
        self.headers: dict[str, str | None] = {}
        self._posted = fields_of(request.get("postData"))
        self._is_from_charles = "charles" in tool.lower()
        self._type = recorded.get("content-type", text_of(self._posted.get("mimeType")))
        self._coding = recorded.get("content-encoding", "")
        lengths = recorded.get("content-length", "").strip(), text_of(request.get("bodySize"))
        self._length = next((int(n) for n in lengths if re.fullmatch(r"[0-9]{1,15}", n)), 0)
        self.body = self._read()
        if self.body.kind == "multipart":
            self.headers["Content-Type"] = None
        elif self.body.kind != "none" and "content-type" not in recorded:
            self.headers.setdefault("Content-Type", self._type)

    def _read(self) -> Body:
        text, params = text_of(self._posted.get("text")), rows_of(self._posted.get("params"))
        is_packed = bool(_CODING.search(self._coding))
        if is_packed:
            self.headers["Content-Encoding"] = None
        exact = self._exact_bytes(text)
        if is_packed and text:
            with suppress(UndecodableError):  # most tools have unpacked it already
                exact = decompress(exact or b"", self._coding, LARGEST_BODY + 1)
            self.left_out.append("Its body is sent unpacked, with no Content-Encoding.")
        if exact:
            return self._of_bytes(exact)
        if params and self._type.lower().startswith("multipart/"):
            return self._multipart(params)
        if params and not text:
            fields = ((text_of(row.get("name")), text_of(row.get("value"))) for row in params)
            return _form([(unquote_plus(name), unquote_plus(value)) for name, value in fields])
        return self._of_unproven_text(text, is_packed=is_packed)

    def _exact_bytes(self, text: str) -> bytes | None:
        """As UTF-8, with a character for each byte as Firefox writes them, or in base64."""
        if _says_base64(self._posted):
            return _from_base64(text)
        readings = [text.encode(), _from_base64(text)]
        with suppress(UnicodeEncodeError):
            readings.append(text.encode("latin-1"))
            if text.startswith("\x1f\x8b"):  # the start of gzip
                return readings[-1]
        return next((each for each in readings if each and len(each) == self._length), None)

    def _of_unproven_text(self, text: str, *, is_packed: bool) -> Body:
        was_cut = text_of(self._posted.get("comment")).startswith("Only the first")  # by RetryLab
        if was_cut or "\N{REPLACEMENT CHARACTER}" in text or (self._length and not text):
            size = f" of {self._length:,} bytes" if self._length else ""
            self.left_out = [f"Its body{size} is left out, because the HAR file does not hold it."]
            return Body()
        if self._length and not (is_packed or is_masked(text)):
            self.left_out.append(
                f"Its body had {self._length:,} bytes. The HAR file holds "
                f"{len(text.encode()):,}, and those are sent."
            )
        return self._of_bytes(text.encode()) if text else Body()

    def _of_bytes(self, content: bytes) -> Body:
        if (text := _as_utf8(content)) is None:
            return Body(kind="base64", text=base64.b64encode(content).decode())
        if self._type.startswith(FORM_TYPE) and text.isascii():
            fields = parse_qsl(text, keep_blank_values=True)
            if fields and urlencode(fields) == text:
                return _form(fields)
        return body_of_text(as_literal(text), self._type)

    def _multipart(self, params: list[Fields]) -> Body:
        written = sum(len(text_of(row.get("value")).encode()) for row in params)
        is_too_long = 0 < self._length < written + _FEWEST_BYTES_AROUND_A_PART * len(params)
        fields = [self._field(row, self._is_from_charles or is_too_long) for row in params]
        if all(_as_utf8(content) is not None for _, (_, content, _) in fields):
            parts = tuple(
                Part(
                    name=as_literal(name),
                    value=as_literal(content.decode()),
                    filename=filename,
                    content_type=content_type or "",
                )
                for name, (filename, content, content_type) in fields
            )
            return Body(kind="multipart", parts=parts)
        encoded = httpx.Request("POST", "/", files=fields)  # a part can hold only text
        self.headers["Content-Type"] = encoded.headers["content-type"]
        return self._of_bytes(encoded.read())

    def _field(
        self, row: Fields, files_are_base64: bool
    ) -> tuple[str, tuple[str | None, bytes, str | None]]:
        filename, value = text_of(row.get("fileName")), text_of(row.get("value"))
        content = value.encode()
        if value == "(binary)" or (filename and (not value or "\ufffd" in value)):
            content = b""
            self.left_out.append(
                "An uploaded file is sent empty, because the HAR file does not hold it."
            )
        elif _says_base64(row) or (filename and (files_are_base64 or _DATA_URL.match(value))):
            content = _from_base64(_DATA_URL.sub("", value)) or content
        content_type = text_of(row.get("contentType")) or None
        return text_of(row.get("name")), (filename or None, content, content_type)


def _says_base64(fields: Fields) -> bool:
    return "base64" in (fields.get("encoding"), fields.get("_encoding"))


def _from_base64(text: str) -> bytes | None:
    with suppress(ValueError):
        return base64.b64decode("".join(text.splitlines()), validate=True)
    return None


def _as_utf8(content: bytes) -> str | None:
    with suppress(UnicodeDecodeError):
        return None if b"\0" in content else content.decode()
    return None


def _form(fields: list[tuple[str, str]]) -> Body:
    parts = (Part(name=as_literal(name), value=as_literal(value)) for name, value in fields)
    return Body(kind="form", parts=tuple(parts))
