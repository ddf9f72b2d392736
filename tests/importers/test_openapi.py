import json

import pytest
from jsonschema import Draft202012Validator

from retrylab.importers.yaml_source import parse_yaml
from support.importing import imported, notes, wire


def description(operation, path="/a", method="post", **fields):
    servers = [{"url": "https://{stage}.test/v1/", "variables": {"stage": {"default": "api"}}}]
    return {"openapi": "3.1.0", "servers": servers, "paths": {path: {method: operation}}, **fields}


def with_body(media, content_type="application/json", **schemas):
    operation = {"requestBody": {"content": {content_type: media}}}
    return description(operation, components={"schemas": schemas})


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def body_of(tmp_path, media, **schemas):
    return json.loads(wire(imported(tmp_path, with_body(media, **schemas))).content)


def test_yaml_is_read_as_version_1_2():
    text = "a: &x {200: [NO, on, 12:30, 2024-01-01, 010, 0o10, 1e3, ~, True, '1']}\nb: {<<: *x}"
    values = ["NO", "on", "12:30", "2024-01-01", 10, 8, 1000.0, None, True, "1"]
    assert parse_yaml(text) == {"a": {"200": values}, "b": {"200": values}}


def test_an_example_goes_before_the_schema(tmp_path):
    schema = {"properties": {"a": {"type": "string", "examples": ["{{own}}"]}}}
    assert body_of(tmp_path, {"schema": schema, "examples": {"x": {"value": [1]}}}) == [1]
    assert body_of(tmp_path, {"schema": schema}) == {"a": "{{own}}"}


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "integer", "maximum": -3},
        {"type": ["null", "string"], "minLength": 9},
        {"type": "string", "maxLength": 2},
        {"type": "array", "minItems": 2, "items": {"enum": ["a", "b"]}},
        {"prefixItems": [{"const": 1}, {"type": "boolean"}], "type": "array"},
        {"anyOf": [{"type": "null"}, {"type": "string", "format": "email"}]},
        {"allOf": [{"required": ["a"]}, {"properties": {"a": {"type": "integer"}}}]},
    ],
)
def test_a_made_up_value_fits_its_schema(tmp_path, schema):
    value = body_of(tmp_path, {"schema": {"properties": {"v": schema}}})["v"]
    Draft202012Validator(schema).validate(value)


def test_cycles_end_and_read_only_fields_are_not_sent(tmp_path):
    base = {"properties": {"id": {"type": "integer", "readOnly": True}, "n": {"type": "integer"}}}
    links = {"parent": {"allOf": [ref("Node")]}, "children": {"items": ref("Node")}, "b": ref("B")}
    node = {"allOf": [ref("B"), {"properties": links}]}
    body = body_of(tmp_path, {"schema": ref("Node")}, Node=node, B=base)
    assert body == {"n": 1, "children": [], "b": {"n": 1}}


def test_schemas_that_all_refer_to_each_other_give_a_bounded_body(tmp_path):
    names = [f"s{number}" for number in range(30)]
    each = {"properties": {name: ref(name) for name in names}, "required": names}
    body = body_of(tmp_path, {"schema": ref("s0")}, **dict.fromkeys(names, each))
    assert 0 < len(json.dumps(body)) < 30_000


def test_another_file_is_named_and_not_read(tmp_path):
    result = imported(tmp_path, with_body({"schema": {"$ref": "other.yaml#/A"}}))
    assert "POST /a: The $ref 'other.yaml#/A' is left out" in notes(result)


def test_parameters_and_security_are_written_as_described(tmp_path):
    def parameter(name, place, example, **fields):
        return {"name": name, "in": place, "required": True, "example": example} | fields

    parameters = [
        parameter("id", "path", "a b"),
        parameter("tag", "query", ["x", "y&"]),
        parameter("ids", "query", [1, 2], explode=False),
        parameter("f", "query", {"on": True}, style="deepObject"),
        parameter("page", "query", 2, required=False),
        parameter("X-Shop", "header", 7),
    ]
    schemes = {
        "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "jwt": {"type": "http", "scheme": "Bearer"},
    }
    source = description(
        {"parameters": parameters},
        "/a/{id}",
        "get",
        security=[{"key": [], "jwt": []}],
        components={"securitySchemes": schemes},
    )
    result = imported(tmp_path, source)
    assert result.test.variables["base"] == "https://api.test/v1"
    assert set(result.test.secrets) == {"key", "token"}
    request = wire(result, key="k", token="t")
    assert request.url.raw_path == b"/v1/a/a%20b?tag=x&tag=y%26&ids=1,2&f%5Bon%5D=true"
    sent = [request.headers[name] for name in ("x-shop", "x-key", "authorization")]
    assert sent == ["7", "k", "Bearer t"]
    assert "'page'" in notes(result)


def test_version_2_has_its_server_bodies_and_forms(tmp_path):
    result = imported(
        tmp_path,
        """
swagger: 2.0
host: a.test
basePath: /v2/
schemes: [http]
paths:
  /b:
    put:
      parameters: [{in: body, name: b, schema: {$ref: '#/definitions/B'}}]
    post:
      parameters:
        - {in: formData, name: country, type: string, enum: [NO]}
        - {in: formData, name: n, type: array, items: {type: integer}}
definitions:
  B: {properties: {day: {type: string, example: 2024-02-03}}}
""",
    )
    put, post = wire(result), wire(result, 1)
    assert (put.method, put.url) == ("PUT", "http://a.test/v2/b")
    assert json.loads(put.content) == {"day": "2024-02-03"}
    assert post.content == b"country=NO&n=1"
