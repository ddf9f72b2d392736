"""Path segments that vary between runs of one journey, though they do not look like IDs."""

from collections.abc import Iterable, Sequence
from typing import Self

ID = "{id}"


class PathTemplates:
    def __init__(self, names: Iterable[str] = ()) -> None:
        """`names` are those of the operations that the journey is known to have."""
        self._names = set(names)
        with_ids = sorted((name for name in self._names if ID in name), key=lambda n: n.count(ID))
        self._templates = [name.split("/") for name in with_ids]

    @classmethod
    def between(cls, first: Sequence[str], second: Sequence[str]) -> Self:
        """Pairs each name that only one run has with the most alike of the other's."""
        shared = set(first) & set(second)
        known, merged = cls(shared), list[str]()
        ours, theirs = (
            [name for name in dict.fromkeys(names) if known.name_of(name) not in shared]
            for names in (first, second)
        )
        for name in ours:
            pairs = [(template, other) for other in theirs if (template := _merged(name, other))]
            if pairs:
                template, other = min(pairs, key=lambda pair: pair[0].count(ID))
                theirs.remove(other)
                merged.append(template)
        return cls([*shared, *merged])

    def name_of(self, name: str) -> str:
        if not self._templates or name in self._names:
            return name
        parts = name.split("/")
        return next(("/".join(each) for each in self._templates if _fits(each, parts)), name)


def _fits(template: list[str], parts: list[str]) -> bool:
    return len(template) == len(parts) and all(
        wanted == part or (wanted == ID and part)
        for wanted, part in zip(template, parts, strict=True)
    )


def varying_segments(name: str, other: str) -> list[int]:
    """Where two names differ. The first segment names what is asked for, so it must be the same."""
    ours, theirs = name.split("/"), other.split("/")
    if len(ours) != len(theirs) or ours[:2] != theirs[:2]:
        return []
    return [index for index, part in enumerate(ours) if part != theirs[index]]


def _merged(name: str, other: str) -> str | None:
    parts, varying = name.split("/"), varying_segments(name, other)
    if not (varying and parts[0].endswith(" ")):
        return None
    return "/".join(ID if index in varying else part for index, part in enumerate(parts))
