"""Small Postman collections and OpenAPI descriptions, and importing them."""

import json

from retrylab.request.prepare import prepare
from retrylab.request.variables import Variables
from retrylab.suite.importing import import_file
from retrylab.suite.model import TestFile

SCHEMA = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"


def events(test="", before=""):
    scripts = {"prerequest": before, "test": test}
    return [
        {"listen": name, "script": {"exec": source.splitlines()}}
        for name, source in scripts.items()
        if source
    ]


def item(name, url="{{base}}/", method="GET", *, test="", before="", settings=None, **request):
    return {
        "name": name,
        "request": {"method": method, "url": url, **request},
        "event": events(test, before),
        "protocolProfileBehavior": settings or {},
    }


def rows(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def auth(kind, **values):
    return {"type": kind, kind: rows(**values)}


def collection(*items, variables=None, **fields):
    variable = rows(**{"base": "http://localhost", **(variables or {})})
    info = {"name": "Shop", "schema": SCHEMA}
    return {"info": info, "item": list(items), "variable": variable, **fields}


def imported(folder, source, environment=None):
    """Checks that the result is saved whole, and opens again."""
    path = folder / "source"
    path.write_text(source if isinstance(source, str) else json.dumps(source), encoding="utf-8")
    result = import_file(path, environment, folder)
    assert TestFile.from_json(result.test.to_json()) == result.test
    return result


def wire(result, index=0, **secrets):
    secrets = {**result.secret_values, **secrets}
    variables = Variables({**result.test.variables, **secrets}, frozenset(secrets))
    return prepare(result.test.steps[index].request, variables).for_call()


def notes(result):
    return "\n".join(f"{step}: {what}" for step, what in result.left_out)
