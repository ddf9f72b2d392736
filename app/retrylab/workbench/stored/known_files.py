"""What this machine knows about test files. It stays out of the files, which are shared."""

from pathlib import Path
from typing import Literal

from retrylab.formats.model import Model
from retrylab.workbench.stored.remembered import Remembered

MAX_KNOWN_FILES = 200


class KnownFile(Model):
    path: str
    environment: str = ""
    """The environment that was chosen when the file was saved here."""


class KnownFiles(Remembered):
    file_name = "known-files.json"

    format: Literal["retrylab.known-files"] = "retrylab.known-files"
    version: Literal[1] = 1
    files: tuple[KnownFile, ...] = ()


def known_file(path: Path) -> KnownFile:
    name, files = str(path.absolute()), KnownFiles.remembered().files
    return next((each for each in files if each.path == name), KnownFile(path=name))


def remember_file(known: KnownFile) -> None:
    others = (each for each in KnownFiles.remembered().files if each.path != known.path)
    KnownFiles(files=(known, *others)[:MAX_KNOWN_FILES]).remember()
