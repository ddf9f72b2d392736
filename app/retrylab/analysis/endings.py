"""How a call came out, in the words and the tone that every view gives it."""

from typing import Literal, NamedTuple

from retrylab.analysis.duplicates import duplicate_at
from retrylab.analysis.explain import caption
from retrylab.record.model.run import Run

EndingTone = Literal["plain", "good", "doubt", "alarm"]
PASSED, FAILED = "✓ Passed", "✗ Failed"


class EndingCaption(NamedTuple):
    text: str
    tone: EndingTone
    brief: str = ""  # what must still show where the text does not fit


def ending_at(run: Run, index: int) -> EndingCaption:
    """A success is good only if it duplicated no write and met its step's expectations."""
    call = run.calls[index]
    ending = EndingCaption(caption(call), "good" if call.outcome == "success" else "plain")
    if (duplicate := duplicate_at(run, index)) and duplicate.undecided:
        ending = EndingCaption(
            f"{ending.text}, could not tell if duplicated", "doubt", "Could not tell"
        )
    elif duplicate and duplicate.verdict == "unconfirmed":
        ending = EndingCaption(f"{ending.text}, yet the write arrived", "alarm", "Write arrived")
    elif duplicate and not duplicate.harmless:
        ending = EndingCaption(f"{ending.text}, duplicate write", "alarm", "Duplicate write")
    if not call.checks:
        return ending
    if not all(check.passed for check in call.checks):
        return EndingCaption(f"{FAILED}: {ending.text}", "alarm", FAILED)
    tone = "good" if ending.tone == "plain" else ending.tone
    return EndingCaption(f"{PASSED}: {ending.text}", tone, ending.brief or PASSED)
