import copy
import json
import random

import pytest

from retrylab.formats.errors import InputError
from retrylab.suite.importing import import_file
from support.importing import auth, collection, imported, item, rows

ALIASES = "openapi: 3.0.0\na0: &a0 [1, 1]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)
)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (" \n", "is empty"),
        (
            "Dear reader",
            "is not a Postman collection, an OpenAPI description, a HAR file or a network trace",
        ),
        ("[1]", "is not a Postman"),
        ('{"info": {}, "item": [', "not valid JSON at line 1"),
        ("openapi: 3.0.0\n  a: [", "not valid YAML at line 2"),
        ("[" * 100_000, "nested too deeply"),
        ("[" * 300 + "]" * 300, "nested too deeply"),
        ("openapi: " + "[" * 100_000, "nested too deeply"),
        (ALIASES, "aliases are expanded"),
        ("openapi: &a [*a]", "nested too deeply"),
        ("openapi: *a", "undefined alias"),
        ("openapi: !!int a", "not valid YAML"),
        ("meta {\n  name: openapi\n}\n\nget {\n  url: http://a\n}", "Bruno.*Postman"),
        ({"name": "A", "version": "1", "items": [{"type": "http"}]}, "Bruno.*Postman"),
        ("opencollection: 1.0.0\ninfo:\n  name: openapi", "Bruno.*Postman"),
        ({"_type": "export", "__export_format": 4, "resources": []}, "Insomnia.*HAR"),
        ("type: collection.insomnia.rest/5.0\nname: swagger", "Insomnia.*HAR"),
        ("@a = 1\n### One\nGET {{base}}/openapi.json\nAccept: */*", r"\.http file.*cURL"),
        ("POST https://a.test/b HTTP/1.1\n\n{}", r"\.http file.*cURL"),
        ("swagger: '1.2'", "reads 2.0, 3.0 and 3.1"),
        ({"requests": [], "order": []}, "version 1"),
        ({"values": []}, "together with a collection"),
        ({"format": "retrylab.test"}, "needs no import"),
        ("curl localhost", "is a curl command"),
        (collection(), "holds no requests"),
        (collection(*[item("A")] * 2001), "2,001 requests"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_imported_is_refused_with_the_cause(tmp_path, source, cause):
    with pytest.raises(InputError, match=f"source: .*{cause}"):
        imported(tmp_path, source)


def test_a_file_over_the_limit_is_refused(tmp_path):
    with (path := tmp_path / "large.har").open("wb") as file:
        file.truncate(65 * 1024 * 1024)
    with pytest.raises(InputError, match="limit of 64 MiB"):
        import_file(path)


def test_a_bad_line_of_a_dotenv_file_is_named_but_not_shown(tmp_path):
    (path := tmp_path / ".env").write_text("A=1\n\nhunter2 'x\n")
    with pytest.raises(InputError, match=r"\.env: line 3 is not of the form NAME=value$"):
        imported(tmp_path, collection(item("A")), path)


SCHEMA = {
    "allOf": [{"properties": {"a": {"type": "array", "minItems": 2, "items": {"enum": [1]}}}}]
}
PARAMETER = {
    "name": "a",
    "in": "query",
    "required": True,
    "schema": {"type": "number", "minimum": 2},
}
SOURCES = [
    collection(
        item(
            "A",
            {"host": ["a"], "path": [":b"], "query": rows(c="d"), "variable": rows(b="1")},
            "POST",
            header=rows(A="b"),
            body={"mode": "formdata", "formdata": [{"key": "a", "type": "file", "src": "b"}]},
            auth=auth("apikey", key="a", value="b"),
            test="pm.response.to.be.ok",
        )
    ),
    {
        "openapi": "3.0.0",
        "servers": [{"url": "/{a}", "variables": {"a": {"default": "b"}}}],
        "security": [{"a": []}],
        "components": {"securitySchemes": {"a": {"type": "apiKey", "name": "b", "in": "query"}}},
        "paths": {
            "/{a}": {
                "parameters": [PARAMETER],
                "put": {"requestBody": {"content": {"multipart/form-data": {"schema": SCHEMA}}}},
            }
        },
    },
    {"log": {"entries": [{"request": {"url": "http://a", "postData": {"params": rows(a="b")}}}]}},
]
ODD_VALUES = [None, True, -1, 1e300, "", "\ud800{{", [], [[]], {}, {"$ref": "#"}, [{"": None}]]


def places_in(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places_in(value[key])


@pytest.mark.parametrize("source", SOURCES, ids=["postman", "openapi", "har"])
def test_a_value_of_the_wrong_type_gives_a_test_or_a_message(tmp_path, source):
    draws = random.Random(1)
    outcomes = set()
    for _ in range(250):
        damaged = copy.deepcopy(source)
        holder, key = draws.choice(list(places_in(damaged)))
        holder[key] = draws.choice(ODD_VALUES)
        try:
            outcomes.add(len(imported(tmp_path, json.dumps(damaged)).test.steps))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {1, "refused"}
