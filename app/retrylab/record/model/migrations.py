"""Bringing the calls of an older run file up to date."""

import re
from dataclasses import replace

from retrylab.record.model.entries import CallRecord, Redirect

_REDIRECT_NOTE = re.compile(r"It followed a (3\d\d) to (.*)\.")


def with_typed_redirects(call: CallRecord) -> CallRecord:
    """Before version 3, a redirect was recorded as one of the attempt's notes."""
    for index, attempt in enumerate(call.attempts):
        if found := list(filter(None, map(_REDIRECT_NOTE.fullmatch, attempt.notes))):
            call.attempts[index] = replace(
                attempt,
                redirects=tuple(Redirect(int(each[1]), each[2]) for each in found),
                notes=tuple(note for note in attempt.notes if not _REDIRECT_NOTE.fullmatch(note)),
            )
    return call
