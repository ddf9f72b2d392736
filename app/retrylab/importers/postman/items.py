"""A collection's requests in the order in which newman runs them, with what each inherits."""

import re
from collections import ChainMap
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from retrylab.formats.errors import InputError, quoted
from retrylab.importers.collection import Collection, ImportedCall, VariableSet, check_count
from retrylab.importers.names import renaming_note
from retrylab.importers.postman.requests import RequestReader
from retrylab.importers.postman.scripts.effects import ScriptEffects
from retrylab.importers.postman.scripts.statements import ScriptReader
from retrylab.importers.postman.templates import (
    BACKSLASH,
    names_as_typed,
    resolved,
    template_of,
)
from retrylab.importers.postman.variables import postman_variables
from retrylab.importers.source import Fields, fields_of, list_of, rows_of, text_of
from retrylab.masking import is_credential_parameter
from retrylab.request.model import Pair
from retrylab.request.variables import as_literal, reference

_UUID = re.compile(r"\{\{\$(?:guid|randomUUID)\}\}")


class _Item(NamedTuple):
    fields: Fields
    parents: tuple[Fields, ...]
    """The collection, then each folder around the item."""


def is_postman(data: object) -> bool:
    fields = _unwrapped(data)
    is_version_1 = isinstance(fields.get("requests"), list) and "order" in fields
    return is_version_1 or (isinstance(fields.get("item"), list) and "info" in fields)


def read_postman(data: Fields, name: str, environment: VariableSet) -> Collection:
    fields = _unwrapped(data)
    if "item" not in fields:
        raise InputError("is a Postman collection of version 1; export it as version 2.1")
    items = list(_items(fields, ()))
    check_count(len(items))
    name = text_of(fields_of(fields.get("info")).get("name")) or name
    collection = Collection(name, variables=postman_variables(fields.get("variable")))
    reader = _CollectionReader(collection, environment, items)
    collection.calls = [reader.call(item) for item in items]
    return collection


def _unwrapped(data: object) -> Fields:
    """Postman's API puts the collection inside another object."""
    return fields_of(fields_of(data).get("collection", data))


def _items(folder: Fields, parents: tuple[Fields, ...]) -> Iterator[_Item]:
    for fields in rows_of(folder.get("item")):
        if "item" in fields:
            yield from _items(fields, (*parents, folder))
        elif fields.get("request") is not None:
            yield _Item(fields, (*parents, folder))


class _CollectionReader:
    def __init__(
        self, collection: Collection, environment: VariableSet, items: list[_Item]
    ) -> None:
        self._collection = collection
        self._values = ChainMap(environment.values, collection.variables.values)
        self._scripts = ScriptReader()
        self._set_so_far: dict[str, str] = {}
        """What scripts have set, as a reference to itself: its value is not known here."""
        self._set_by_scripts: set[str] = set()
        self._pending: dict[str, str] = {}
        """What a test script set for the requests after its own."""
        for item in items:
            self._run_scripts(item, ImportedCall(""), [])
        self._set_by_scripts = set(self._set_so_far)
        self._set_so_far, self._pending = {}, {}
        collection.left_out.clear()

    def call(self, item: _Item) -> ImportedCall:
        folder = text_of(item.parents[-1].get("name"))
        call = ImportedCall(text_of(item.fields.get("name")), folder=folder)
        added: list[Pair] = []
        call.assignments, self._pending = self._pending, {}
        self._read_scripts(item, "prerequest", call, added)
        request = item.fields["request"]
        fields = fields_of(request) or {"url": request}
        settings: Fields = {}
        for holder in (*item.parents, item.fields):
            settings |= fields_of(holder.get("protocolProfileBehavior"))
        auths = (fields_of(holder.get("auth")) for holder in (fields, *reversed(item.parents)))
        auth = next((each for each in auths if each.get("type") not in (None, "inherit")), {})
        uuids = count()

        def template(text: str) -> str:
            # RetryLab gives every {{$guid}} of a call one value, and Postman a new one to each.
            text = self._template(text)
            return _UUID.sub(lambda uuid: reference("$newUuid") if next(uuids) else uuid[0], text)

        call.request = RequestReader(template, self._known, call.left_out).read(
            fields, auth, settings, added
        )
        self._read_scripts(item, "test", call, added)
        return call

    def _template(self, text: str) -> str:
        if "{{" not in text:
            return text
        variables = self._collection.variables
        if "\\{{" in text:
            variables.values[BACKSLASH] = "\\"
        for name in names_as_typed(text):
            self._collection.left_out += renaming_note(name)
        text = template_of(text, self._values)
        for name in names_as_typed(text):
            is_early = name in self._set_by_scripts and name not in self._set_so_far
            if is_early and name not in self._values:
                # Until a later answer gives it a value, Postman sends the braces as they are.
                variables.values[name] = as_literal(reference(name))
        return text

    def _known(self, template: str) -> str:
        """An empty credential that no script sets counts as set: the user will give its value."""
        given_later = {
            name: reference(name)
            for name in names_as_typed(template)
            if not self._values.get(name)
            and name not in self._set_by_scripts
            and is_credential_parameter(name)
        }
        return resolved(template, ChainMap(given_later, self._set_so_far, self._values))

    def _run_scripts(self, item: _Item, call: ImportedCall, added: list[Pair]) -> None:
        for event in ("prerequest", "test"):
            self._read_scripts(item, event, call, added)

    def _read_scripts(self, item: _Item, event: str, call: ImportedCall, added: list[Pair]) -> None:
        assignments = call.assignments if event == "prerequest" else self._pending
        values = ChainMap(self._set_so_far, self._values)
        effects = ScriptEffects(call, assignments, added, values, is_before=event == "prerequest")
        for holder in (*item.parents, item.fields):
            for source in _sources(holder, event):
                notes = self._scripts.read(source, effects)
                kind = "pre-request script" if event == "prerequest" else "test script"
                if holder is item.fields:
                    call.left_out += (f"In its {kind}, {note}" for note in notes)
                else:
                    name = quoted(text_of(holder.get("name")))
                    owner = "the collection" if holder is item.parents[0] else f"the folder {name}"
                    self._collection.left_out += (f"In the {kind} of {owner}, {n}" for n in notes)
        self._set_so_far |= {name: reference(name) for name in (*assignments, *call.captures)}


def _sources(holder: Fields, event: str) -> Iterator[str]:
    for fields in rows_of(holder.get("event")):
        if fields.get("listen") == event and not fields.get("disabled"):
            script = fields.get("script")
            lines = fields_of(script).get("exec") if isinstance(script, dict) else script
            if source := "\n".join(map(text_of, list_of(lines) or [lines or ""])).strip("\t "):
                yield source
