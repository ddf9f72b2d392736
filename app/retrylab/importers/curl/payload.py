"""The body that curl's -d, --json, -F and -T options describe."""

import base64
import re
from pathlib import PureWindowsPath
from urllib.parse import parse_qsl, quote_plus, urlencode

from retrylab.formats.errors import InputError, quoted
from retrylab.importers.curl.options import Options
from retrylab.importers.curl.words import MARKED, RAW_BYTE, FieldText, Notes, marked
from retrylab.request.bodies import BYTES_TYPE, FORM_TYPE, is_json_document
from retrylab.request.model import Body, Part

DATA_OPTIONS = ("data", "data-ascii", "data-binary", "data-raw", "data-urlencode", "json")
FORM_OPTIONS = ("form", "form-string")
MAX_FORM_ROWS = 200

_QUOTED_OR_PLAIN = r'\s*+(?:"((?>[^"\\]++|\\.)*+)"[^;]*+|([^;]*+))'
_FORM_CONTENT = re.compile(_QUOTED_OR_PLAIN, re.DOTALL)
_FORM_SETTING = re.compile(
    rf";\s*+(?:(type|filename|headers|encoder)=)?{_QUOTED_OR_PLAIN}", re.DOTALL | re.IGNORECASE
)
# curl's own table, so that the result does not depend on this machine's.
_TYPE_BY_SUFFIX = {
    ".gif": "image/gif",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".htm": "text/html",
    ".html": "text/html",
    ".pdf": "application/pdf",
    ".xml": "application/xml",
}


class Payload:
    def __init__(self, options: Options, text: FieldText, notes: Notes) -> None:
        self._text = text
        self._notes = notes
        self.data = options.each(*DATA_OPTIONS)
        self.form = options.each(*FORM_OPTIONS)
        self.upload = options.last("upload-file")
        if bool(self.data) + bool(self.form) + bool(self.upload) > 1:
            raise InputError("mixes -d, -F and -T, of which curl takes only one")

    def body(self, content_type: str) -> Body:
        if self.upload:
            return Body(kind="file", file=self._file(self.upload))
        if self.form:
            return Body(kind="multipart", parts=tuple(self._part(*item) for item in self.form))
        if not self.data:
            return Body()
        if len(self.data) == 1 and self._names_a_file(*self.data[0]):
            return self._file_body(*self.data[0])
        if content_type == FORM_TYPE and (rows := self._form_rows()):
            parts = (Part(name=self._text(name), value=self._text(value)) for name, value in rows)
            return Body(kind="form", parts=tuple(parts))
        return self._text_body(self.joined_data(), content_type)

    def joined_data(self) -> str:
        pieces: list[str] = []
        for option, value in self.data:
            if self._names_a_file(option, value):
                raise InputError(
                    f"mixes a file into other data with --{option}; paste the file's content there"
                )
            piece = url_encoded(value) if option == "data-urlencode" else value
            if pieces and option != "json":
                pieces.append("&")
            pieces += [piece] if piece else []
        return "".join(pieces)

    @staticmethod
    def _names_a_file(option: str, value: str) -> bool:
        return value.startswith("@") and option not in ("data-raw", "data-urlencode")

    def _file_body(self, option: str, value: str) -> Body:
        strips = option in ("data", "data-ascii")
        return Body(kind="file", file=self._file(value[1:]), strip_line_breaks=strips)

    def _form_rows(self) -> list[tuple[str, str]]:
        """The data as a table, if that gives the very same bytes."""
        rows: list[tuple[str, str]] = []
        for option, value in self.data:
            name, equals, content = value.partition("=")
            if RAW_BYTE.search(value) or len(rows) + value.count("&") > MAX_FORM_ROWS:
                return []
            if option == "data-urlencode" and equals and re.fullmatch(r"[\w.~-]+", name, re.ASCII):
                rows.append((name, content))
            elif option != "data-urlencode" and option != "json" and (plain := _rows_of(value)):
                rows += plain
            else:
                return []
        return rows

    def _text_body(self, data: str, content_type: str) -> Body:
        if RAW_BYTE.search(data) and not re.search("[\ud800\ud801]", data):
            content = data.encode(errors="surrogateescape")
            return Body(kind="base64", text=base64.b64encode(content).decode())
        is_json = "json" in content_type.lower() and is_json_document(data)
        return Body(kind="json" if is_json else "text", text=self._text(data))

    def _part(self, option: str, field: str) -> Part:
        name, equals, content = field.partition("=")
        if not equals:
            raise InputError(f"has a --{option} field without the = between name and value")
        if option == "form-string":
            return Part(name=self._text(name), value=self._text(content))
        source = content[0] if content.startswith(("@", "<")) else ""
        value, settings = self._value_and_settings(content[len(source) :])
        filename = settings.get("filename", "" if source == "<" else None)
        shown_name = filename or (value if source == "@" else "")
        usual_type = _TYPE_BY_SUFFIX.get(PureWindowsPath(shown_name[-20:]).suffix.lower())
        content_type = settings.get("type") or usual_type or (BYTES_TYPE if source == "@" else "")
        return Part(
            name=self._text(name),
            value="" if source else self._text(value),
            file=self._file(value) if source else "",
            filename=filename and self._text(filename),
            content_type=self._text(content_type),
        )

    def _value_and_settings(self, content: str) -> tuple[str, dict[str, str]]:
        first = _FORM_CONTENT.match(content)
        assert first is not None
        settings: dict[str, list[str]] = {}
        key = ""
        for setting in _FORM_SETTING.finditer(content, first.end()):
            value = _unquoted(setting[2], setting[3])
            if not setting[1] and key == "type":
                settings[key].append(setting[0])
            elif (key := (setting[1] or "").lower()) in ("type", "filename"):
                settings[key] = [value]
            elif key:
                raise InputError(f"has ;{key}= in a -F field, which RetryLab cannot send")
            elif value:
                self._notes.add("In a -F field, text after a semicolon is left out, as by curl.")
        return _unquoted(*first.groups()), {key: "".join(text) for key, text in settings.items()}

    def _file(self, name: str) -> str:
        if name in ("-", ".", "/dev/stdin"):
            raise InputError("reads its body from standard input; paste it in with --data-raw")
        return local_file(self._text(name), "sends", self._notes)


def local_file(name: str, use: str, notes: Notes) -> str:
    notes.insist(f"The request {use} the local file {quoted(name, 200)}.")
    return name


def url_encoded(item: str) -> str:
    """One argument of --data-urlencode or --url-query."""
    name, equals, content = item.partition("=")
    if not equals and "@" in item:
        raise InputError("has curl URL-encode a file; paste the file's content there")
    pieces = MARKED.split(content if equals else item)
    encoded = "".join(
        marked(piece) if index % 2 else _plus_encoded(piece) for index, piece in enumerate(pieces)
    )
    return f"{name}={encoded}" if equals and name else encoded


def _plus_encoded(text: str) -> str:
    return quote_plus(re.sub("[\ud800\ud801]", "", text), errors="surrogateescape")


def _rows_of(data: str) -> list[tuple[str, str]]:
    rows = parse_qsl(data, keep_blank_values=True) if data.isascii() else []
    return rows if all(name.strip() for name, _ in rows) and urlencode(rows) == data else []


def _unquoted(in_quotes: str | None, plain: str | None) -> str:
    return (plain or "").rstrip() if in_quotes is None else re.sub(r'\\(["\\])', r"\1", in_quotes)
