import json
from typing import Annotated, Literal

import pytest

from retrylab.formats import versions
from retrylab.formats.document import Document, validate
from retrylab.formats.errors import InputError
from retrylab.formats.model import Model, Whole
from retrylab.formats.versions import Since, since


class Part(Model):
    size: Whole = since(2, default=10, ge=1)
    kind: Annotated[Literal["old", "new"], Since(2, lambda kind: kind == "new")] = "old"


class Inner(Document):
    format: Literal["inner"] = "inner"
    version: Literal[1, 2] = 1
    parts: tuple[Part, ...] = ()


class Outer(Document):
    format: Literal["outer"] = "outer"
    version: Literal[1, 2] = 1
    inner: Inner = Inner()


def read(kind, **data):
    return kind.from_json(json.dumps(data))


def written(document):
    return json.loads(document.to_json())


def test_a_file_that_uses_nothing_new_is_written_as_version_1_without_the_new_fields():
    document = read(Inner, version=2, parts=[{"size": 10}])
    assert written(document) == {"format": "inner", "version": 1, "parts": [{"kind": "old"}]}


@pytest.mark.parametrize("part", [{"size": 3}, {"kind": "new"}])
def test_a_new_field_or_value_raises_the_version_of_every_document_around_it(part):
    document = read(Outer, inner={"parts": [part]})
    assert (document.version, document.inner.version) == (2, 2)
    assert Outer.from_json(document.to_json()) == document


@pytest.mark.parametrize("part", [{"size": 3}, {"size": 10}, {"kind": "new"}])
def test_a_version_1_file_with_a_newer_field_is_told_to_raise_its_version(part):
    with pytest.raises(InputError) as refusal:
        read(Outer, version=1, inner={"parts": [{}, part]})
    [key] = part
    assert str(refusal.value) == (
        f'inner.parts[1].{key}: needs version 2 of this format; raise "version" to 2'
    )


def test_a_document_inside_another_is_held_to_its_own_version():
    assert read(Outer, version=1, inner={"version": 2, "parts": [{"size": 3}]}).version == 2
    with pytest.raises(InputError, match=r"inner.parts\[0\].size: needs version 2"):
        read(Outer, version=2, inner={"version": 1, "parts": [{"size": 3}]})


def test_editing_moves_the_version_both_ways():
    edited = validate(Inner, {"version": 1, "parts": [{"size": 3}]})
    assert edited.version == 2
    assert edited.model_copy(update={"parts": ()}).version == 1


def test_a_newer_field_keeps_its_limits():
    with pytest.raises(InputError, match="at least 1"):
        read(Inner, parts=[{"size": 0}])


def test_a_migration_runs_on_older_files_only(monkeypatch):
    def rename(data):
        return {"parts": data["pieces"]}

    monkeypatch.setitem(versions.MIGRATIONS, ("inner", 1), rename)
    assert read(Inner, version=1, pieces=[{"size": 3}]).parts == (Part(size=3),)
    assert read(Inner, version=2, parts=[{"size": 3}]).parts == (Part(size=3),)
