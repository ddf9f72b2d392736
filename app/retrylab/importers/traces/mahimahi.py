"""Mahimahi's traces. Each line is a millisecond in which one packet of 1,500 bytes can pass."""

import re
from bisect import bisect_right
from itertools import pairwise

from retrylab.formats.errors import InputError, quoted
from retrylab.formats.model import DAY_MS
from retrylab.importers.traces.spells import Spell

_PACKET_BITS = 1500 * 8
_SECOND_MS = 1000
_OUTAGE_MS = 500
_UPLINK = re.compile(r"(?:\.up|uplink.*)$", re.IGNORECASE)


def is_mahimahi(lines: list[str]) -> bool:
    return bool(lines) and all(line.isascii() and line.isdigit() for line in lines)


def read_mahimahi(text: str, file_name: str) -> list[Spell]:
    """A trace holds one direction. It is the download, unless the file's name says otherwise."""
    times = _times(text)
    # Each second begins just after a packet, so that only an outage can be without one.
    seconds = range(_SECOND_MS, times[-1], _SECOND_MS)
    edges = {0, times[-1], *(times[n - 1] for ms in seconds if (n := bisect_right(times, ms)))}
    for before, after in pairwise([0, *times]):
        if after - before > _OUTAGE_MS:
            edges |= {before, after - 1}
    spells, is_uplink = list[Spell](), bool(_UPLINK.search(file_name))
    for start_ms, end_ms in pairwise(sorted(edges)):
        packets = bisect_right(times, end_ms) - bisect_right(times, start_ms)
        kbps = packets * _PACKET_BITS / (end_ms - start_ms)
        down, up = (None, kbps) if is_uplink else (kbps, None)
        spells.append(Spell(start_ms, end_ms, down, up, dead=not packets))
    return spells


def _times(text: str) -> list[int]:
    times: list[int] = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line:
            continue
        if not (line.isascii() and line.isdigit() and len(line) < 15):
            raise InputError(f"line {number:,} must be a whole number (got {quoted(line)})")
        times.append(max(1, int(line)))
        if len(times) > 1 and times[-1] < times[-2]:
            raise InputError(
                f"goes back in time at line {number:,}. If its numbers are rates, put a header "
                "above them, such as down_kbps"
            )
    if times[-1] > DAY_MS:
        raise InputError("lasts over 24 hours, which is more than a scenario holds")
    return times
