"""Finding the test files in a folder."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from retrylab.formats.document import parse_json_object
from retrylab.formats.errors import InputError
from retrylab.suite.model import TestFile

_FORMAT = "retrylab.test"
_CLAIMS_TO_BE_A_TEST = re.compile(rb"(?i)format\W{1,20}retrylab\.test")


def files_among(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for each test file in and below it, in name order."""
    files: list[Path] = []
    for path in _with_wildcards_expanded(paths):
        if str(path) == "-" or not os.path.isdir(path):  # noqa: PTH112 - Path's raises if too long
            files.append(path)
        elif found := sorted(filter(_is_test_file, _json_files_in(path))):
            files += found
        else:
            raise InputError("holds no test file", str(path))
    return files


def _with_wildcards_expanded(paths: Iterable[Path]) -> Iterator[Path]:
    """The shells of Windows leave that to the program."""
    for path in paths:
        is_pattern = re.search(r"[*?]", str(path)) and not os.path.lexists(path)
        pattern = str(path).replace("[", "[[]")
        found = glob.glob(pattern, recursive=True) if is_pattern else []  # noqa: PTH207
        yield from sorted(map(Path, found)) or [path]


def _json_files_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", str(error.filename))

    for parent, _, names in os.walk(folder, onerror=refuse):
        # macOS leaves a ._NAME beside each file that it copies to another system.
        wanted = (name for name in names if name.lower().endswith(".json") and name[:2] != "._")
        yield from (path for name in wanted if (path := Path(parent, name)).is_file())


def _is_test_file(path: Path) -> bool:
    """A broken test counts too, so that loading it reports the fault."""
    try:
        with path.open("rb") as file:
            content = file.read(TestFile.max_bytes + 1)
    except OSError:
        return True
    try:
        fields = _lowered(parse_json_object(content))
    except InputError:
        claims = _CLAIMS_TO_BE_A_TEST.search(content.replace(b"\0", b""))  # also in UTF-16
        return bool(claims) or path.name.lower().endswith(".test.json")
    if "format" in fields:
        return str(fields["format"]).strip().lower().startswith(_FORMAT)
    # A test may leave its format out. Recorded traffic has a request too, beside its response.
    if "command" in fields and fields.keys() & {"proxy", "scenario", "explore", "expect"}:
        return True
    steps = fields.get("steps")
    holders = map(_lowered, steps) if isinstance(steps, list) else [fields]
    return any(
        "url" in _lowered(each.get("request")) and "response" not in each for each in holders
    )


def _lowered(value: object) -> dict[str, object]:
    items = value.items() if isinstance(value, dict) else ()
    return {key.strip().lower(): item for key, item in items}
