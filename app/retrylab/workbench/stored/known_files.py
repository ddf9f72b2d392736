"""What this machine knows about test files. It stays out of the files, which are shared."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from retrylab.formats.document import Document
from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.formats.model import Model

MAX_KNOWN_FILES = 200


class KnownFile(Model):
    path: str
    environment: str = ""
    """The environment that was chosen when the file was saved here."""


class KnownFiles(Document):
    format: Literal["retrylab.known-files"] = "retrylab.known-files"
    version: Literal[1] = 1
    files: tuple[KnownFile, ...] = ()


def known_file(path: Path) -> KnownFile:
    name = str(path.absolute())
    return next((each for each in _load() if each.path == name), KnownFile(path=name))


def remember_file(known: KnownFile) -> None:
    others = (each for each in _load() if each.path != known.path)
    with suppress(InputError):  # the test is saved, and the window can ask again
        KnownFiles(files=(known, *others)[:MAX_KNOWN_FILES]).save(_path())


def _load() -> tuple[KnownFile, ...]:
    try:
        return KnownFiles.load(_path()).files
    except InputError:
        return ()


def _path() -> Path:
    return home() / "known-files.json"
