"""Headers that ask for a wait: Retry-After (RFC 9110, sections 10.2.3 and 5.6.7) and its kin."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from retrylab.policy.model import DEFAULT_WAIT_HEADERS, Retry

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?P<month>{'|'.join(_MONTHS)})"
_TIME = r"(?P<hour>[01]\d|2[0-3]):(?P<minute>[0-5]\d):(?P<second>[0-5]\d|60)"
# Not email.utils, which also takes zones and forms that HTTP does not, nor strptime, whose
# month names follow the user's locale.
_DATE_FORMS = [
    re.compile(form, re.ASCII | re.IGNORECASE)
    for form in (
        rf"[a-z]{{3}}, (?P<day>\d\d) {_MONTH} (?P<year>\d{{4}}) {_TIME} GMT",
        rf"[a-z]{{3,6}}day, (?P<day>\d\d)-{_MONTH}-(?P<year>\d\d) {_TIME} GMT",
        rf"[a-z]{{3}} {_MONTH} (?P<day>[ \d]\d) {_TIME} (?P<year>\d{{4}})",
    )
]
# Far past any policy's limit, yet finite, so that it can be written as JSON.
_LONGEST_S = 1e12
_DECIMAL = re.compile(r"[0-9]+(\.[0-9]+)?")
_UNIX_TIME_ABOVE_S = 1e9


class AskedWait(NamedTuple):
    header: str
    ms: float

    @property
    def unusual_header(self) -> str:
        """The header's name, or "" for Retry-After."""
        return "" if self.header.lower() == "retry-after" else self.header


def wait_headers(retry: Retry) -> tuple[str, ...]:
    """A policy that honours none still has Retry-After read, so that a run can say so."""
    return retry.retry_after.headers if retry.retry_after else DEFAULT_WAIT_HEADERS


def reads_retry_after(retry: Retry) -> bool:
    """Whether the standard header is among those that are read."""
    return "retry-after" in map(str.lower, wait_headers(retry))


def asked_wait(
    retry: Retry, header_value: Callable[[str], str | None], now: datetime
) -> AskedWait | None:
    """The wait in the first of the policy's headers that is present and readable."""
    for name in wait_headers(retry):
        if (value := header_value(name)) and (ms := header_wait_ms(name, value, now)) is not None:
            return AskedWait(name, ms)
    return None


def has_own_unit(name: str) -> bool:
    """Whether the header holds a decimal number, and not what Retry-After holds."""
    return name.lower().endswith(("-ms", "-reset"))


def header_wait_ms(name: str, value: str, now: datetime) -> float | None:
    """The wait that one header asks for, or None if it is unreadable. Its name gives its unit."""
    text = value.strip()
    if not has_own_unit(name):
        return retry_after_ms(text, now)
    if not _DECIMAL.fullmatch(text):
        return None
    if name.lower().endswith("-ms"):
        return min(float(text), _LONGEST_S * 1000)
    seconds = min(float(text), _LONGEST_S)
    if seconds > _UNIX_TIME_ABOVE_S:
        return max(0.0, seconds * 1000 - now.timestamp() * 1000)
    return seconds * 1000


def retry_after_ms(value: str, now: datetime) -> float | None:
    """The wait that the header asks for, or None if it is neither seconds nor an HTTP date."""
    text = value.strip()
    if text.isascii() and text.isdigit():
        return min(float(text), _LONGEST_S) * 1000
    for form in _DATE_FORMS:
        if (match := form.fullmatch(text)) and (date := _date(match, now)):
            return max(0.0, (date - now) / timedelta(milliseconds=1))
    return None


def _date(match: re.Match[str], now: datetime) -> datetime | None:
    year = int(match["year"])
    if len(match["year"]) == 2:
        latest = now.year + 50
        year = latest - (latest - year) % 100
    try:
        day = datetime(
            year, _MONTHS.index(match["month"].lower()) + 1, int(match["day"]), tzinfo=UTC
        )
        return day + timedelta(
            hours=int(match["hour"]), minutes=int(match["minute"]), seconds=int(match["second"])
        )
    except (ValueError, OverflowError):
        return None
