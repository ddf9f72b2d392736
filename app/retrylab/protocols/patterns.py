"""Patterns that pick operations by name."""


def matches(pattern: str, name: str) -> bool:
    """In any letter case, and `*` stands for any text. It never backtracks."""
    first, *rest = " ".join(pattern.casefold().split()).split("*")
    name = name.casefold()
    if not rest:
        return name == first
    if not name.startswith(first):
        return False
    at = len(first)
    for part in rest[:-1]:
        if (at := name.find(part, at)) < 0:
            return False
        at += len(part)
    return name[at:].endswith(rest[-1])
