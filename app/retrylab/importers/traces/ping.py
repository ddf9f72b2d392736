"""The output of ping, from Linux, Android, macOS or Windows."""

import re
from itertools import pairwise
from statistics import median

from retrylab.formats.errors import InputError
from retrylab.importers.traces.spells import Spell

_REPLY = re.compile(r"[=<] ?(\d{1,9}(?:[.,]\d+)?) ?ms\b")
_IS_REPLY = re.compile(r"(?i)ttl=|hlim=|seq=|^\w+ \w+ [\da-f:]*:[\da-f:%]*: \w+[=<]")
_NUMBER = re.compile(r"seq[= ](\d{1,9})")
_STAMP = re.compile(r"\[(\d{9,11}\.\d+)\]")
_SENT = re.compile(r"(\d{1,9}) packets transmitted(?:.*time (\d{1,12}) ?ms)?")
_START = re.compile(r"(?i)ping(?:ing|6)?\b.*(?:bytes|octets)")
_WRAPS_AT = 1 << 16
_INTERVAL_MS = 1000
_WINDOWS_TIMEOUT_MS = 5000  # it waits for 4 s, and then for its interval
_TIMED_OUT = re.compile(r"(?i)timed out|zeit.berschreitung|d.lai d.attente|tiempo de espera")
_MAX_PINGS = 1_000_000


def is_ping(lines: list[str]) -> bool:
    replies = (line for line in lines if _IS_REPLY.search(line) and _REPLY.search(line))
    return bool(lines) and (any(replies) or bool(_START.match(lines[0])))


def read_ping(text: str) -> list[Spell]:
    lines = [line.strip()[:500] for line in text.splitlines() if line.strip()]
    return _numbered(lines) if any(map(_NUMBER.search, lines)) else _from_windows(lines)


def _numbered(lines: list[str]) -> list[Spell]:
    """A lost ping may leave no line, only a gap in the numbers."""
    rtts: dict[int, float | None] = {}
    sent_ms: dict[int, float] = {}
    latest = 0
    for line in lines:
        if not (found := _NUMBER.search(line)):
            continue
        number = int(found[1]) + _WRAPS_AT * round((latest - int(found[1])) / _WRAPS_AT) * bool(
            rtts
        )
        latest, rtt = max(latest, number), _rtt_ms(line)
        if rtts.get(number) is None:
            rtts[number] = rtt
            if rtt is not None and (stamp := _STAMP.match(line)):
                sent_ms[number] = float(stamp[1]) * 1000 - rtt
    if sum(map(bool, map(_START.match, lines))) > 1:
        raise InputError("holds several runs of ping; put each in a file of its own")
    first, total = min(rtts), next(filter(None, map(_SENT.search, lines)), None)
    first = min(first, 1) if _START.match(lines[0]) else first
    count = max(latest - first + 1, int(total[1]) if total and first <= 1 else 0)
    if count > _MAX_PINGS:
        raise InputError(f"holds over {_MAX_PINGS:,} pings")
    gaps = [(sent_ms[b] - sent_ms[a]) / (b - a) for a, b in pairwise(sorted(sent_ms))]
    whole_ms = int(total[2] or 0) / (count - 1) if total and count > 1 else 0
    # ping's own clock drifts by a little, and people choose round intervals.
    interval_ms = float(f"{median(gaps) if gaps else whole_ms or _INTERVAL_MS:.2g}")
    return [
        Spell(n * interval_ms, (n + 1) * interval_ms, rtt_ms=rtt, dead=rtt is None)
        for n, rtt in enumerate(map(rtts.get, range(first, first + count)))
    ]


def _from_windows(lines: list[str]) -> list[Spell]:
    """There is a line for each ping, between the first line and the statistics."""
    spells, at_ms = [], 0.0
    for line in lines[bool(_START.match(lines[0])) :]:
        if re.search(r"(?i)statisti|estad.stica", line):
            break
        rtt = _rtt_ms(line)
        took_ms = _WINDOWS_TIMEOUT_MS if _TIMED_OUT.search(line) else _INTERVAL_MS
        spells.append(Spell(at_ms, at_ms + took_ms, rtt_ms=rtt, dead=rtt is None))
        at_ms += took_ms
    return spells


def _rtt_ms(line: str) -> float | None:
    found = _REPLY.search(line)
    return float(found[1].replace(",", ".")) if found else None
