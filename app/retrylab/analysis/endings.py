"""How a call came out, in the words and the tone that every view gives it."""

from typing import Literal, NamedTuple

from retrylab.analysis.explain import caption
from retrylab.record.model.run import Run

EndingTone = Literal["plain", "good", "doubt", "alarm"]
PASSED, FAILED = "✓ Passed", "✗ Failed"


class EndingCaption(NamedTuple):
    text: str
    tone: EndingTone
    brief: str = ""  # what must still show where the text does not fit


_WRITE_ENDINGS: dict[str | None, EndingCaption] = {
    "repeated": EndingCaption("duplicate write", "alarm", "Duplicate write"),
    "keyIgnored": EndingCaption("duplicate write", "alarm", "Duplicate write"),
    "keyUnproven": EndingCaption("could not tell if duplicated", "doubt", "Could not tell"),
    "resendRefused": EndingCaption("though the write worked", "doubt", "False failure"),
    "unconfirmed": EndingCaption("write unconfirmed", "doubt", "Unconfirmed"),
}


def ending_at(run: Run, index: int) -> EndingCaption:
    """A success is good only if it duplicated no write and met its step's expectations."""
    call = run.calls[index]
    ending = EndingCaption(caption(call), "good" if call.outcome == "success" else "plain")
    if call.duplicate in _WRITE_ENDINGS:
        text, tone, short = _WRITE_ENDINGS[call.duplicate]
        ending = EndingCaption(f"{ending.text}, {text}", tone, short)
    if not call.checks:
        return ending
    if not all(check.passed for check in call.checks):
        return EndingCaption(f"{FAILED}: {ending.text}", "alarm", FAILED)
    tone = "good" if ending.tone == "plain" else ending.tone
    return EndingCaption(f"{PASSED}: {ending.text}", tone, ending.brief or PASSED)
