"""The verdict on a write, and its evidence, in words."""

from typing import NamedTuple

from retrylab.analysis.calls.transports import TRANSPORT_TITLES
from retrylab.formats.units import listed
from retrylab.record.model.entries import (
    CallRecord,
    DuplicateEvidence,
    DuplicateVerdict,
    QuotedAnswer,
    RepeatOccasion,
)
from retrylab.record.model.run import Run

# Worst first.
VERDICT_TITLES: dict[DuplicateVerdict, str] = {
    "repeated": "Repeated",
    "keyIgnored": "Key ignored",
    "keyUnproven": "Could not tell",
    "resendRefused": "Worked, but its resend was refused",
    "unconfirmed": "Unconfirmed",
    "keyHonoured": "Carried out once",
    "refused": "Refused by the server",
}
_KEYS = {"none": "with no idempotency key", "same": "with one key", "changed": "with a new key"}
_OCCASIONS: dict[RepeatOccasion, str] = {
    "whileWaiting": "while that call was still waiting",
    "withRetry": "together with that call's retry",
    "afterFailure": "after a failure",
    "afterRedirect": "after the page that its redirect led to had failed",
}
_MAX_QUOTED = 3


class Duplicate(NamedTuple):
    verdict: DuplicateVerdict
    sentence: str

    @property
    def harmful(self) -> bool:
        return self.verdict in ("repeated", "keyIgnored")

    @property
    def undecided(self) -> bool:
        """Whether RetryLab could not tell. It fails `noDuplicates`, but is shown apart."""
        return self.verdict == "keyUnproven"

    @property
    def harmless(self) -> bool:
        return self.verdict in ("keyHonoured", "refused")

    @property
    def title(self) -> str:
        return VERDICT_TITLES[self.verdict]

    @property
    def rank(self) -> int:
        return list(VERDICT_TITLES).index(self.verdict)


def duplicates_in(run: Run) -> dict[int, Duplicate]:
    """Every call that has a verdict, by its index."""
    found = ((index, duplicate_of(call)) for index, call in enumerate(run.calls) if call.duplicate)
    return {index: duplicate for index, duplicate in found if duplicate}


def duplicate_of(call: CallRecord) -> Duplicate | None:
    if call.duplicate is None:
        return None
    evidence = call.evidence or DuplicateEvidence(sum(each.reached for each in call.attempts))
    return Duplicate(call.duplicate, _sentence(call.duplicate, call.operation or "It", evidence))


def _sentence(verdict: DuplicateVerdict, name: str, evidence: DuplicateEvidence) -> str:
    passed = f"{name} was passed on {_times(evidence.arrivals)}"
    keyed = f"{passed} {_KEYS[evidence.key]}"
    values = list(dict.fromkeys(each.value for each in evidence.answers if each.value))
    named = f"{evidence.field} {listed(values[:_MAX_QUOTED] or [''])}".strip()
    differing = f"its answers differ in {evidence.field or 'their text'}"
    proof = f"the server answered with {named}" if len(values) > 1 else differing
    match verdict, evidence.comparison:
        case "resendRefused", _:
            status = evidence.answers[-1].status if evidence.answers else "an error"
            return f"{name} worked, but that answer was lost, and the resend got {status}."
        case "unconfirmed", _:
            return f"{passed} and may have been carried out, but the app never learned the result."
        case "refused", _:
            how = "all but once" if evidence.answers else "each time"
            return f"{passed}, and the server refused it {how}."
        case "keyHonoured", "replay":
            return f"{passed}, and the server marked its later answer as a replay."
        case "keyHonoured", _:
            return f"{passed}, and each answer names {named if values else 'the same new ID'}."
        case "keyUnproven", _:
            lack = "an answer is missing, cut short or an error"
            lack = "the answers name no new ID" if evidence.comparison == "noId" else lack
            return f"{keyed}, but whether the server honoured it is unknown, because {lack}."
        case _, "differentIds":
            return f"{name} was carried out more than once {_KEYS[evidence.key]}: {proof}."
        case _, "different":
            return f"{keyed}, and seems to have been carried out again: {proof}."
    return f"{keyed}, so it may have been carried out more than once."


def evidence_lines(call: CallRecord) -> tuple[str, ...]:
    """The server's answers, the lost ones too, and whose resend it was."""
    if not (evidence := call.evidence):
        return ()
    lines = [
        _answer_line(number, answer, evidence.field)
        for number, answer in enumerate(evidence.answers[: _MAX_QUOTED + 1], 1)
    ]
    if call.repeat_of is not None and evidence.occasion:
        when = _OCCASIONS[evidence.occasion]
        lines.append(f"The app sent the write of call {call.repeat_of + 1:,} again, {when}.")
    elif sender := next((each.resent_by for each in call.attempts if each.resent_by), None):
        lines.append(f"{TRANSPORT_TITLES[sender]} resent it by itself, when its connection broke.")
    elif call.client and evidence.arrivals > 1:
        lines.append("The resend came from the app, or from a library in it.")
    return tuple(lines)


def _answer_line(number: int, answer: QuotedAnswer, field: str) -> str:
    if answer.status is None:
        return f"Answer {number} was not seen."
    value = f", with {field} {answer.value}".replace("  ", " ") if answer.value else ""
    return (
        f"Answer {number} was {answer.status}{value}{', and never reached the app' * answer.lost}."
    )


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")
