"""The scenarios on offer: those that ship with RetryLab, and those that the user has saved."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.gui.widgets.dialogs import file_name
from retrylab.network.scenario import SCENARIOS, Scenario


class Saved(NamedTuple):
    by_path: dict[Path, Scenario]
    refusals: list[str]
    """Why each of the other files cannot be used. They are left as they are."""


def all_scenarios() -> list[Scenario]:
    """Bundled, then saved. A file is read again only when it has changed."""
    return [*SCENARIOS.by_key.values(), *saved_scenarios().by_path.values()]


def folder() -> Path:
    return home() / "scenarios"


def saved_scenarios() -> Saved:
    found, refusals = {}, []
    for path in sorted(folder().glob("*.[jJ][sS][oO][nN]")):
        try:
            if path.is_file():
                status = path.stat()
                found[path] = _load(path, (status.st_ino, status.st_mtime_ns, status.st_size))
        except (InputError, OSError) as error:
            refusals.append(str(error))
    return Saved(dict(sorted(found.items(), key=lambda each: each[1].name.casefold())), refusals)


def path_of(name: str) -> Path | None:
    """The file of the saved scenario that has this name."""
    for path, scenario in saved_scenarios().by_path.items():
        if _folded(scenario.name) == _folded(name):
            return path
    return None


def is_bundled(name: str) -> bool:
    return any(_folded(each.name) == _folded(name) for each in SCENARIOS.by_key.values())


def unused_name(wanted: str) -> str:
    taken = {_folded(each.name) for each in all_scenarios()}
    names = (wanted, *(f"{wanted} {number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if _folded(name) not in taken)


def keep(scenario: Scenario, path: Path | None = None) -> Path:
    """Saves it over `path`, or else in a file of its own."""
    with suppress(OSError):  # the save then names the cause
        folder().mkdir(exist_ok=True)
    number = 1
    while path is None:
        free = folder() / file_name(scenario.name, ".json" if number == 1 else f"-{number}.json")
        path, number = None if free.exists() else free, number + 1
    scenario.save(path)
    return path


def delete(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} was not deleted: {error.strerror}") from None


@lru_cache(maxsize=256)
def _load(path: Path, _version: tuple[int, ...]) -> Scenario:
    return Scenario.load(path)


def _folded(name: str) -> str:
    return name.strip().casefold()
