"""The scenarios and policies that the user has saved, which are offered beside the bundled ones."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Generic, Literal, NamedTuple, TypeVar, cast

from retrylab.formats.bundled import BundledDocuments
from retrylab.formats.document import Document
from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.formats.names import file_name
from retrylab.network.scenario import SCENARIOS, Scenario
from retrylab.policy.model import PRESETS, Policy
from retrylab.workbench.stored.remembered import Remembered

MAX_POLICY_FILES = 30
Named = TypeVar("Named", bound=Scenario | Policy)


class SavedDocuments(NamedTuple, Generic[Named]):
    by_path: dict[Path, Named]
    refusals: list[str]
    """Why each of the other files cannot be used. They are left as they are."""


class DocumentLibrary(Generic[Named]):
    """A folder inside the data folder. A file is read again only when it has changed."""

    def __init__(self, folder: str, kind: type[Named], bundled: BundledDocuments[Named]) -> None:
        self._folder_name = folder
        self._kind: type[Document] = kind
        self._bundled: BundledDocuments[Named] = bundled

    @property
    def folder(self) -> Path:
        return home() / self._folder_name

    def all(self) -> list[Named]:
        """Bundled, then saved."""
        return [*self._bundled.by_key.values(), *self.saved().by_path.values()]

    def saved(self, *others: Path) -> SavedDocuments[Named]:
        """Those in the folder and in `others`, in the order of their names."""
        found: dict[Path, Named] = {}
        refusals = []
        for path in (*sorted(self.folder.glob("*.[jJ][sS][oO][nN]")), *others):
            try:
                if path.is_file():
                    status = path.stat()
                    stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
                    found[path] = cast(Named, _load(self._kind, path, stamp))
            except (InputError, OSError) as error:
                refusals.append(str(error))
        by_name = sorted(found.items(), key=lambda each: each[1].name.casefold())
        return SavedDocuments(dict(by_name), refusals)

    def path_of(self, name: str) -> Path | None:
        """The file of the saved document that has this name."""
        saved = self.saved().by_path.items()
        return next((path for path, each in saved if _folded(each.name) == _folded(name)), None)

    def is_bundled(self, name: str) -> bool:
        return any(_folded(each.name) == _folded(name) for each in self._bundled.by_key.values())

    def unused_name(self, wanted: str) -> str:
        taken = {_folded(each.name) for each in self.all()}
        names = (wanted, *(f"{wanted} {number}" for number in range(2, len(taken) + 2)))
        return next(name for name in names if _folded(name) not in taken)

    def keep(self, document: Named, path: Path | None = None) -> Path:
        """Saves it over `path`, or else in a file of its own."""
        with suppress(OSError):  # the save then names the cause
            self.folder.mkdir(exist_ok=True)
        number = 1
        while path is None:
            suffix = ".json" if number == 1 else f"-{number}.json"
            free = self.folder / file_name(document.name, suffix)
            path, number = None if free.exists() else free, number + 1
        document.save(path)
        return path

    def delete(self, path: Path) -> None:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"{path} was not deleted: {error.strerror}") from None


SCENARIO_LIBRARY = DocumentLibrary("scenarios", Scenario, SCENARIOS)
POLICY_LIBRARY = DocumentLibrary("policies", Policy, PRESETS)


class PolicyFiles(Remembered):
    """The policy files that were exported to or imported from other folders, newest first."""

    file_name = "policy-files.json"

    format: Literal["retrylab.policy-files"] = "retrylab.policy-files"
    version: Literal[1] = 1
    paths: tuple[str, ...] = ()


def saved_policies() -> dict[Path, Policy]:
    """A file that only holds a preset is left out, since that is listed already."""
    found, _ = POLICY_LIBRARY.saved(*map(Path, PolicyFiles.remembered().paths))
    return {path: each for path, each in found.items() if each not in PRESETS.by_key.values()}


def remember_policy_file(path: Path) -> None:
    paths = dict.fromkeys((str(path.absolute()), *PolicyFiles.remembered().paths))
    PolicyFiles(paths=tuple(paths)[:MAX_POLICY_FILES]).remember()


def forget_policy_file(path: Path) -> None:
    paths = PolicyFiles.remembered().paths
    PolicyFiles(paths=tuple(each for each in paths if each != str(path))).remember()


@lru_cache(maxsize=256)
def _load(kind: type[Document], path: Path, _stamp: tuple[int, ...]) -> Document:
    return kind.load(path)


def _folded(name: str) -> str:
    return name.strip().casefold()
