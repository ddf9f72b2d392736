"""Values as literals of the target languages. A user's text reaches code only through these."""

from collections.abc import Callable, Iterable

LARGEST_INT32 = 2**31 - 1
# A JVM constant holds 65,535 bytes, and a character takes up to six.
LONGEST_JVM_STRING = 10_000
ITEMS_IN_A_LINE = 12


def kotlin_string(text: str) -> str:
    if len(text) <= LONGEST_JVM_STRING:
        return _quoted(text, '"\\$', _kotlin_escape)
    starts = range(0, len(text), LONGEST_JVM_STRING)
    pieces = (kotlin_string(text[start : start + LONGEST_JVM_STRING]) for start in starts)
    return f'listOf({", ".join(pieces)}).joinToString("")'


def _kotlin_escape(character: str) -> str:
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    return "".join(f"\\u{unit}" for unit in units)


def java_string(text: str) -> str:
    """Also safe in a comment. Java undoes Unicode escapes first, so a line break is octal."""
    return "".join(map(_java_ascii, _quoted(text, '"\\', _java_escape)))


def _java_escape(character: str) -> str:
    return f"\\{ord(character):03o}" if character.isascii() else character


def _java_ascii(character: str) -> str:
    return character if character.isascii() else _kotlin_escape(character)


def swift_string(text: str) -> str:
    return _quoted(text, '"\\', lambda character: f"\\u{{{ord(character):x}}}")


def _quoted(text: str, special: str, escape: Callable[[str], str]) -> str:
    """Line breaks and invisible characters are escaped, so a reviewer sees what compiles."""
    pieces = (
        f"\\{character}"
        if character in special
        else (character if character.isprintable() else escape(character))
        for character in text
    )
    return f'"{"".join(pieces)}"'


def double(number: float) -> str:
    """Reads back as the same value in Kotlin and in Swift."""
    return repr(float(number))


def int32(number: int) -> int:
    return min(number, LARGEST_INT32)


def listed(items: Iterable[object], prefix: str = "") -> str:
    """What goes between the brackets of a field that is indented once."""
    words = [f"{prefix}{item}" for item in items]
    if len(words) <= ITEMS_IN_A_LINE:
        return ", ".join(words)
    rows = (words[at : at + ITEMS_IN_A_LINE] for at in range(0, len(words), ITEMS_IN_A_LINE))
    return "".join(f"\n        {', '.join(row)}," for row in rows) + "\n    "


def python_value(value: object, indent: str = "") -> str:
    """JSON data, with a line for each key."""
    inner = indent + "    "
    if isinstance(value, dict) and value:
        lines = (f"{python_value(key)}: {python_value(item, inner)}" for key, item in value.items())
        return "{\n" + "".join(f"{inner}{line},\n" for line in lines) + indent + "}"
    if isinstance(value, list):
        return f"[{', '.join(python_value(item, indent) for item in value)}]"
    if isinstance(value, str):
        return _quoted(value, '"\\', lambda character: ascii(character)[1:-1])
    return repr(value)
