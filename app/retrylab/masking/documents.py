"""Credentials whose names only a parser can tie to their values: in XML and in multipart bodies."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from email.parser import HeaderParser
from email.utils import collapse_rfc2231_value
from xml.parsers import expat

from retrylab.masking.names import is_credential
from retrylab.masking.spans import Found

_XML_START = re.compile(r"\s*+\??\s*+(?=<)(?!<!doctype html|<html)", re.IGNORECASE)
# Only positions are wanted. With these replaced, a character is a byte, and no entity expands.
_NOT_PLAIN = re.compile(r"[^\t\n\r -~]|&")
_TAG = re.compile(r"""<[^\s/>]++(?>\s++[^\s=/>]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'))*+""")
_ATTRIBUTE = re.compile(r"""([^\s=]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_DESCRIBING_ATTRIBUTE = re.compile(r"xmlns|.*(?:type|encoding|nil|algorithm)$", re.IGNORECASE)
_NAMING = frozenset({"name", "key", "attributename", "parametername"})
_LOGIN_METHOD = re.compile(r"log[io]n|auth|^(?:wp|blogger|metaweblog|mt)\.|^execute", re.IGNORECASE)

_BOUNDARY = re.compile(r"^(--[^\r\n]{1,200}+)\r?\n(?=[\w-]++:)", re.MULTILINE)
_PART_HEAD = re.compile(r"[ \t]*+\r?\n((?>[^\r\n]++\r?\n){1,20}+)\r?\n")


@dataclass(slots=True)
class _Element:
    tag: str
    tag_start: int
    first_value: int
    """Its values and those of its children are a slice of the document's."""
    last_value: int | None = None
    text: str = ""
    is_secret: bool = False
    children: list["_Element"] = field(default_factory=list)


class _XmlReader:
    """Notes each text and attribute value, as far as the document is well formed."""

    def __init__(self, text: str, offset: int) -> None:
        self.values: list[tuple[int, int]] = []
        self.elements = [_Element("", 0, 0)]
        self._open = self.elements[:]
        self._text, self._offset = text, offset
        self._text_start: int | None = None
        self._parser = parser = expat.ParserCreate("us-ascii")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = self._end_text
        with suppress(expat.ExpatError):
            parser.Parse(_NOT_PLAIN.sub("x", text[offset:]).encode())
        if self._text_start is not None:  # the body was cut short
            self.values.append((self._text_start, len(text)))

    def _position(self) -> int:
        return self._offset + self._parser.CurrentByteIndex

    def _start(self, name: str, _attributes: object) -> None:
        self._end_text()
        tag = name.rpartition(":")[2]
        element = _Element(tag.lower(), self._position() + 1, len(self.values))
        element.is_secret = is_credential(tag)
        self._open[-1].children.append(element)
        self._open.append(element)
        self.elements.append(element)
        whole = _TAG.match(self._text, self._position())
        for each in _ATTRIBUTE.finditer(self._text, *whole.span()) if whole else ():
            group = each.lastindex or 0
            if each[1].rpartition(":")[2].lower() in _NAMING and is_credential(each[group]):
                element.is_secret = True
            elif each[group] and not _DESCRIBING_ATTRIBUTE.match(each[1]):
                self.values.append(each.span(group))

    def _end(self, _name: str) -> None:
        self._end_text()
        self._open.pop().last_value = len(self.values)

    def _characters(self, _data: str) -> None:
        if self._text_start is None:
            self._text_start = self._position()

    def _end_text(self) -> None:
        if self._text_start is not None:
            start, end, self._text_start = self._text_start, self._position(), None
            if content := self._text[start:end].strip():
                self._open[-1].text = content
                self.values.append((start, end))


def xml_credentials(text: str) -> Iterator[Found]:
    """All that is inside an element which its tag, an attribute or its neighbour names."""
    if not (start := _XML_START.match(text[:100].replace("\ufeff", "?"))):
        return
    reader, done = _XmlReader(text, start.end()), 0
    for element in reader.elements:
        _mark_named_children(element.children)
        if element.is_secret and element.first_value >= done:
            values = reader.values[element.first_value : element.last_value]
            done = element.first_value + len(values)
            name_start = element.tag_start if len(values) == 1 else -1
            yield from (Found(*span, name_start=name_start) for span in values)


def _mark_named_children(children: list[_Element]) -> None:
    """A plist's value follows its key, and XML-RPC's stands beside its name."""
    for index, child in enumerate(children):
        names_secret = child.tag in _NAMING and is_credential(child.text)
        # XML-RPC's parameters have no names, so none of a login's is kept.
        if names_secret or (child.tag == "methodname" and _LOGIN_METHOD.search(child.text)):
            near = (*children[index + 1 : index + 4], *children[max(0, index - 1) : index])
            values = [each for each in near if each.tag.endswith("value")]
            for value in (values or children[index + 1 : index + 2])[:1]:
                value.is_secret = True


def multipart_fields(text: str) -> Iterator[tuple[str, Found]]:
    """Each part's name, and where its content is."""
    if not (first := _BOUNDARY.search(text)):
        return
    delimiter, start = "\n" + first[1].rstrip(), first.end(1)
    while start < len(text):
        end = found if (found := text.find(delimiter, start)) >= 0 else len(text)
        if head := _PART_HEAD.match(text, start, end):
            name = HeaderParser().parsestr(head[1]).get_param("name", "", "content-disposition")
            content = Found(head.end(), end - text.endswith("\r", head.end(), end))
            yield collapse_rfc2231_value(name), content._replace(name_start=head.start(1))
        start = end + len(delimiter)
