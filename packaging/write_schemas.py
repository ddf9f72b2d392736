"""Rewrites the shipped JSON Schemas from the models. Run it after changing a file's fields."""

from pathlib import Path

from retrylab.formats.document import Document
from retrylab.formats.schema import schema_json
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.protocols.rules import Rules
from retrylab.suite.model import TestFile

FOLDER = Path(__file__).resolve().parent.parent / "resources" / "retrylab_resources" / "schemas"
KINDS: dict[str, type[Document]] = {
    "policy": Policy,
    "scenario": Scenario,
    "test": TestFile,
    "rules": Rules,
}

if __name__ == "__main__":
    for name, kind in KINDS.items():
        (FOLDER / f"{name}.schema.json").write_bytes(schema_json(kind).encode())
