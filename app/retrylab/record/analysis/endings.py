"""How a call came out, in the words and the tone that every view gives it."""

from typing import Literal, NamedTuple

from retrylab.record.analysis.duplicates import duplicate_at
from retrylab.record.analysis.explain import caption
from retrylab.record.model.run import Run

EndingTone = Literal["plain", "good", "doubt", "alarm"]
PASSED, FAILED = "✓ Passed", "✗ Failed"


class CallEnding(NamedTuple):
    text: str
    tone: EndingTone
    brief: str = ""  # what must still show where the text does not fit


def ending_at(run: Run, index: int) -> CallEnding:
    """A success is good only if it duplicated no write and met its step's expectations."""
    call = run.calls[index]
    ending = CallEnding(caption(call), "good" if call.outcome == "success" else "plain")
    if (duplicate := duplicate_at(run, index)) and duplicate.undecided:
        ending = CallEnding(
            f"{ending.text}, could not tell if duplicated", "doubt", "Could not tell"
        )
    elif duplicate and duplicate.verdict == "unconfirmed":
        ending = CallEnding(f"{ending.text}, yet the write arrived", "alarm", "Write arrived")
    elif duplicate and not duplicate.harmless:
        ending = CallEnding(f"{ending.text}, duplicate write", "alarm", "Duplicate write")
    if not call.checks:
        return ending
    if not all(check.passed for check in call.checks):
        return CallEnding(f"{FAILED}: {ending.text}", "alarm", FAILED)
    tone = "good" if ending.tone == "plain" else ending.tone
    return CallEnding(f"{PASSED}: {ending.text}", tone, ending.brief or PASSED)
