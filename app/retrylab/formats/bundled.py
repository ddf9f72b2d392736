"""Documents that ship with RetryLab, found by name wherever a file is accepted."""

import os
import re
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Generic, TypeVar

from retrylab.formats.document import Document
from retrylab.formats.errors import InputError, quoted

SomeDocument = TypeVar("SomeDocument", bound=Document)


class BundledDocuments(Generic[SomeDocument]):
    """A folder of `NN-key.json` resources. The number only sets the order."""

    def __init__(self, folder: str, kind: type[SomeDocument]) -> None:
        self._folder = folder
        self._kind = kind

    @cached_property
    def by_key(self) -> dict[str, SomeDocument]:
        files = (resources.files("retrylab_resources") / self._folder).iterdir()
        return {
            file.name[3:].removesuffix(".json"): self._kind.from_json(file.read_bytes())
            for file in sorted(files, key=lambda file: file.name)
            if file.name.endswith(".json")
        }

    def resolve(self, file_or_name: str) -> SomeDocument:
        path = Path(file_or_name)
        # Unlike Path.is_file, this does not raise for a name that is too long.
        if path.name != file_or_name or os.path.isfile(path):  # noqa: PTH113
            return self._kind.load(path)
        for key, document in self.by_key.items():
            if _folded(file_or_name) in (_folded(key), _folded(getattr(document, "name", key))):
                return document
        if path.suffix:
            return self._kind.load(path)
        raise InputError(
            f"{quoted(file_or_name)} is neither a file nor one of the bundled {self._folder}: "
            + ", ".join(self.by_key)
        )


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
