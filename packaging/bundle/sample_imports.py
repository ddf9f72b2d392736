"""Small files of other tools, for the self-test to import."""

import json
from pathlib import Path
from typing import Any

from checks import expect

from retrylab.suite.importing import ImportedTest, import_file

OPENAPI = """
openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /orders:
    get: {summary: List the orders}
"""


def import_samples(folder: Path) -> ImportedTest:
    """Returns the Postman collection's test, which logs in to the sandbox's shop and orders."""
    description = folder / "shop.yaml"
    description.write_text(OPENAPI, encoding="utf-8")
    expect(import_file(description).test.steps, "the OpenAPI description gave no step")

    collection, environment = folder / "shop.json", folder / ".env"
    collection.write_text(json.dumps(_collection()), encoding="utf-8")
    environment.write_text("base={{sandbox}}/shop\n", encoding="utf-8")
    imported = import_file(collection, environment)
    expect("token" in imported.test.steps[0].capture, "the Postman script gave no capture")
    return imported


def _collection() -> dict[str, Any]:
    keep_token = "pm.environment.set('token', pm.response.json().accessToken)"
    return {
        "info": {"name": "Shop", "schema": "v2.1.0"},
        "item": [
            _item("POST", "login", f"pm.response.to.have.status(200); {keep_token}"),
            _item("POST", "orders", "pm.response.to.have.status(201)"),
            _item("GET", "orders", "pm.expect(pm.response.json().count).to.eql(1)"),
        ],
    }


def _item(method: str, path: str, script: str) -> dict[str, Any]:
    headers = [] if path == "login" else [{"key": "Authorization", "value": "Bearer {{token}}"}]
    return {
        "name": f"{method} {path}",
        "request": {"method": method, "url": "{{base}}/" + path, "header": headers},
        "event": [{"listen": "test", "script": {"exec": [script]}}],
    }
