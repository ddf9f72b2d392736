"""A table with a header, as people and spreadsheets write it."""

import csv
import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from retrylab.formats.errors import InputError, quoted
from retrylab.formats.model import DAY_MS
from retrylab.formats.units import listed
from retrylab.importers.traces.spells import Spell

_RATE_UNIT = re.compile(
    r"(?<![a-zA-Z])([kKmMgG]?)(bytes?|bits?|[bB])(?:ps|[/_ ]s(?:ec)?)\b|(?<=[a-z])([KMG])([bB])ps$",
    re.IGNORECASE,
)
_RATE_WORDS = {"throughput", "tput", "rate", "bitrate", "bandwidth", "bw", "capacity", "goodput"}
_DOWN_WORDS = {"down", "download", "downlink", "dl", "rx"}
_UP_WORDS = {"up", "upload", "uplink", "ul", "tx"}
_RTT_WORDS = {"rtt", "latency", "ping", "delay", "roundtrip", "trip"}
_TIME_WORDS = {
    "time",
    "timestamp",
    "t",
    "ts",
    "elapsed",
    "seconds",
    "second",
    "sec",
    "datetime",
    "at",
    "offset",
}
_OTHER_WORDS = {"loss", "error", "jitter", "min", "max", "std", "bytes"}
_MS_PER_UNIT = {"us": 0.001, "µs": 0.001, "ms": 1, "msec": 1, "millis": 1, "milliseconds": 1}
_MS_PER_UNIT |= dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1000)
_KILO_PER_PREFIX = {"": 0.001, "k": 1, "m": 1000, "g": 1_000_000}
_CELL = re.compile(r"([-+]?[\d.,]*\d(?:[eE][-+]?\d{1,2})?)\s*([^\d\s].*)?")
_CLOCK = re.compile(r"(?:(\d+):)?(\d\d?):(\d\d(?:[.,]\d+)?)")
_NO_REPLY = {"timeout", "timed out", "lost", "loss", "inf", "-1"}
_BLANK = {"", "-", "na", "n/a", "nan", "null", "none"}
_SECOND_MS = 1000


class _Column(NamedTuple):
    place: int
    name: str
    scale: float | None  # to kbit/s or to milliseconds. None if its name has no unit


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def text(self, column: _Column) -> str:
        return self.cells[column.place].strip() if column.place < len(self.cells) else ""


def is_table(lines: list[str]) -> bool:
    rows = list(_rows("\n".join(lines)))
    has_numbers = len(rows) > 1 and any(_CELL.fullmatch(cell.strip()) for cell in rows[1].cells)
    return has_numbers and any(_role_of(name) in ("down", "up", "rtt") for name in rows[0].cells)


def read_table(text: str) -> list[Spell]:
    header, *rows = _rows(text) or [_Row(1, [])]
    columns = _columns(header.cells)
    if not rows:
        raise InputError("has a header but no rows")
    decimal_comma = _delimiter(text) != ","
    starts = _starts_ms(rows, columns.get("time"), decimal_comma)
    gap_ms = median([b - a for a, b in pairwise(starts) if b > a] or [_SECOND_MS])
    # A log of replies has no row while none came.
    logs_replies = columns.keys() == {"time", "rtt"} and len(rows) >= 50 and gap_ms <= 1500
    spells: list[Spell] = []
    last: dict[str, float] = {}
    for row, start_ms, end_ms in zip(rows, starts, [*starts[1:], starts[-1] + gap_ms], strict=True):
        found = {
            role: _value(row, columns[role], role, decimal_comma)
            for role in columns.keys() - {"time"}
        }
        rates = [value for role, value in found.items() if role != "rtt" and value is not None]
        no_reply = "rtt" in found and (found["rtt"] == math.inf or found["rtt"] is None)
        dead = not any(rates) or found.get("down") == 0 if rates else no_reply
        last |= {role: value for role, value in found.items() if value and value < math.inf}
        silent_ms = (
            start_ms + gap_ms
            if logs_replies and end_ms - start_ms > max(2000, 3 * gap_ms)
            else end_ms
        )
        spells.append(
            Spell(start_ms, silent_ms, last.get("down"), last.get("up"), last.get("rtt"), dead)
        )
        spells.append(Spell(silent_ms, end_ms, dead=True))
    return spells


def _delimiter(text: str) -> str:
    header = next((line for line in text[:100_000].splitlines() if _is_content(line)), "")
    named = [mark for mark in "\t;," if mark in header]
    return named[0] if named else " "


def _is_content(line: str) -> bool:
    return bool(line.strip(" \t,;")) and not line.lstrip().lower().startswith(("#", "sep="))


def _rows(text: str) -> list[_Row]:
    return list(_each_row(text, _delimiter(text)))


def _each_row(text: str, delimiter: str) -> Iterator[_Row]:
    for number, line in enumerate(text.splitlines(), 1):
        if not _is_content(line):
            continue
        if delimiter == " ":  # a unit belongs to the word or number before it
            joined = re.sub(
                r" (?=[(\[]|(?:[kKmMgG]?[bB]\w*[p/]s|ms)\b)", "_", line.strip()[:10_000]
            )
            yield _Row(number, joined.split())
        else:
            yield _Row(
                number,
                next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)),
            )


def _words(name: str) -> list[str]:
    return re.findall(r"[a-zµ]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())


def _role_of(name: str) -> str | None:
    words, has_unit = set(_words(name)), _rate_scale(name) is not None
    if words & _OTHER_WORDS - ({"bytes"} if has_unit else set()):
        return None
    if words & _RTT_WORDS and not has_unit:
        return "rtt"
    if (
        has_unit
        or words & _RATE_WORDS
        or words - {"speed"} in [{w} for w in _DOWN_WORDS | _UP_WORDS]
    ):
        return "up" if words & _UP_WORDS else "down"
    return "time" if words & _TIME_WORDS or words in ({"ms"}, {"s"}) else None


def _rate_scale(text: str) -> float | None:
    """A capital B means bytes, unless the whole unit is in capitals."""
    if not (found := _RATE_UNIT.search(text.replace("_", " "))):
        return None
    prefix, unit = (found[1], found[2]) if found[2] else (found[3], found[4])
    is_bytes = unit.lower().startswith("byte") or (unit == "B" and not found[0].isupper())
    return _KILO_PER_PREFIX[prefix.lower()] * (8 if is_bytes else 1)


def _time_scale(text: str) -> float | None:
    return next(
        (_MS_PER_UNIT[word] for word in reversed(_words(text)) if word in _MS_PER_UNIT), None
    )


def _columns(names: list[str]) -> dict[str, _Column]:
    by_role: dict[str, list[_Column]] = {}
    for index, name in enumerate(map(str.strip, names)):
        if role := _role_of(name):
            scale = _rate_scale(name) if role in ("down", "up") else _time_scale(name)
            by_role.setdefault(role, []).append(_Column(index, name, scale))
    if not by_role.keys() - {"time"}:
        raise InputError(
            "needs a header that names a rate or a round trip, such as time_s,down_kbps,rtt_ms"
        )
    for role, found in by_role.items():
        if len(found) > 1 and role != "time":
            which = listed(quoted(each.name) for each in found)
            raise InputError(f"has the columns {which}, which seem to say the same; keep one")
    return {role: found[0] for role, found in by_role.items()}


def _number(row: _Row, column: _Column, decimal_comma: bool) -> tuple[float, str]:
    """The number in a cell, and any unit after it."""
    text = row.text(column).replace("_", " ")
    if found := _CELL.fullmatch(text):
        digits = found[1]
        if decimal_comma and re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
            raise InputError(
                f"line {row.line:,}: {quoted(digits)} could have a decimal comma or a thousands "
                "separator; write it with a decimal point, or with no separator"
            )
        if "," in digits and (re.fullmatch(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?", digits)):
            digits = digits.replace(",", "")
        elif "," in digits:
            digits = digits.replace(".", "").replace(",", ".")
        if digits.count(".") < 2 and 0 <= (value := float(digits)) < math.inf:
            return value, found[2] or ""
    cause = f"{quoted(column.name)} must be a number that is not negative (got {quoted(text)})"
    raise InputError(f"line {row.line:,}: {cause}")


def _value(row: _Row, column: _Column, role: str, decimal_comma: bool) -> float | None:
    """None for an empty cell, and infinity for a ping that got no reply."""
    text = row.text(column).lower()
    if text in _BLANK or (role == "rtt" and text in _NO_REPLY):
        return math.inf if text in _NO_REPLY else None
    value, unit = _number(row, column, decimal_comma)
    if role == "rtt":
        scale = (_time_scale(unit) if unit else column.scale) or (1 if value >= 1 else None)
    else:
        scale = _rate_scale(unit) if unit else column.scale
    if scale is None and value:
        example = "ms" if role == "rtt" else "kbps or Mbps"
        raise InputError(
            f"the column {quoted(column.name)} has no unit; add one, such as {example}"
        )
    return value * (scale or 1)


def _starts_ms(rows: list[_Row], column: _Column | None, decimal_comma: bool) -> list[float]:
    if column is None:
        return [index * _SECOND_MS for index in range(len(rows))]
    if re.search(r"\d[:/_-]\d", rows[0].text(column)):
        starts = list(accumulate((_moment_ms(row, column) for row in rows), _on_or_after))
    else:
        numbers = [_number(row, column, decimal_comma) for row in rows]
        scale = (
            _time_scale(numbers[-1][1])
            or column.scale
            or _scale_by_size(column, [n for n, _ in numbers])
        )
        starts = [number * scale for number, _ in numbers]
    for row, (before, after) in zip(rows[1:], pairwise(starts), strict=True):
        if after < before:
            raise InputError(f"line {row.line:,}: the time goes backwards")
    return starts


def _scale_by_size(column: _Column, times: list[float]) -> float:
    if times[0] > 1e9:  # since 1970
        return _SECOND_MS if times[0] < 1e11 else 1 if times[0] < 1e14 else 0.001
    if median([b - a for a, b in pairwise(times)] or [1]) <= 10:
        return _SECOND_MS
    raise InputError(f"the column {quoted(column.name)} has no unit; add s or ms to its name")


def _moment_ms(row: _Row, column: _Column) -> float:
    text = row.text(column)
    if found := _CLOCK.fullmatch(text):
        seconds = float(found[3].replace(",", "."))
        return _SECOND_MS * (3600 * int(found[1] or 0) + 60 * int(found[2]) + seconds)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        cause = f"must be a time such as 12:30:05 or 2025-01-31 12:30:05 (got {quoted(text)})"
        raise InputError(f"line {row.line:,}: {quoted(column.name)} {cause}") from None
    return _SECOND_MS * moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _on_or_after(before_ms: float, clock_ms: float) -> float:
    """A clock's time with no date starts again at midnight."""
    return clock_ms + DAY_MS * round((before_ms - clock_ms) / DAY_MS) * (clock_ms < DAY_MS)
