"""Writes that the endpoint may have carried out twice, or without the app knowing."""

import json
import re
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from retrylab.analysis.redirected_writes import repeated_after_redirect, result_page_of
from retrylab.masking import MASK
from retrylab.policy.call import IDEMPOTENT_METHODS, Outcome
from retrylab.policy.model import Policy
from retrylab.record.model.entries import Attempt, CallRecord, Headers, Response
from retrylab.record.model.run import Run

DuplicateVerdict = Literal[
    "repeated", "keyIgnored", "keyUnproven", "unconfirmed", "keyHonoured", "refused"
]
VERDICT_TITLES: dict[DuplicateVerdict, str] = {
    "repeated": "Repeated with no key",
    "keyIgnored": "Key appears to be ignored",
    "keyUnproven": "Could not tell",
    "unconfirmed": "Arrived, yet the call failed",
    "keyHonoured": "Key appears to be honoured",
    "refused": "Turned down by the endpoint",
}
_KEYS_DIFFER = "idempotency keys that differ"
_COULD_NOT_TELL = "RetryLab could not tell whether the server honoured the key"
_ASK_THE_SERVER = (
    "To find out, add a step that asks the server how many exist, such as GET /orders, "
    "and expect one."
)
_REPLAY_HEADER = re.compile(r"idempoten.*(?:replay|cached)", re.IGNORECASE)
_ID_IN_LOCATION = re.compile(r'(?>https?://[^/]*+)?+/[^?#{\["]*?\d')
_FIELD_WITH_DIGIT = re.compile(r'"([\w-]{1,60}+)": "?[^",{\[]*?\d')
_OWN_ID = re.compile(
    r"(?i)(?!user|customer|account|owner|tenant|merchant|client|product|item|phone)"
    r".*(?:id|number|ref|reference|order)"
)
# Fields that describe the exchange, and so differ even in a replay.
_PER_ANSWER = re.compile(
    r"(?:req(?:uest)?|trace|span|correlation)[_-]?id|timestamp|(?:server|response)[_-]?time"
    r"|took|elapsed.*|duration.*|replayed|cached",
    re.IGNORECASE,
)


class Duplicate(NamedTuple):
    verdict: DuplicateVerdict
    sentence: str

    @property
    def harmless(self) -> bool:
        """Whether the answers clear it. Any other verdict fails `noDuplicates`."""
        return self.verdict in ("keyHonoured", "refused")

    @property
    def undecided(self) -> bool:
        """Whether RetryLab could not tell. It is shown apart from a duplicate."""
        return self.verdict == "keyUnproven"

    @property
    def harmful(self) -> bool:
        return not (self.harmless or self.undecided)

    @property
    def title(self) -> str:
        new_keys = _KEYS_DIFFER in self.sentence
        return "Repeated with a new key" if new_keys else VERDICT_TITLES[self.verdict]

    @property
    def rank(self) -> int:
        """Sorts the worst first."""
        return self.undecided + 2 * self.harmless


def is_risky_write(times_reached: int, outcome: Outcome | None) -> bool:
    """Whether a write reached the endpoint more than once, or in a call that did not succeed."""
    return times_reached > 1 or (times_reached == 1 and outcome not in (None, "success"))


def is_flagged(call: CallRecord) -> bool:
    if call.request is None or call.request.method in IDEMPOTENT_METHODS:
        return False
    return is_risky_write(sum(attempt.reached for attempt in call.attempts), call.outcome)


def duplicates_in(run: Run) -> dict[int, Duplicate]:
    """Every flagged call, by its index."""
    found = (duplicate_at(run, index) for index in range(len(run.calls)))
    return {index: duplicate for index, duplicate in enumerate(found) if duplicate}


def duplicate_at(run: Run, index: int) -> Duplicate | None:
    """The verdict on one call of a run, or None if it is not flagged."""
    call = run.calls[index]
    if call.request is None or call.request.method in IDEMPOTENT_METHODS:
        return None
    if run.inferred and (earlier := repeated_after_redirect(run, index)) is not None:
        attempts = [
            replace(attempt, request=attempt.request or each.request)
            for each in (run.calls[earlier], call)
            for attempt in each.attempts
        ]
        if duplicate := duplicate_of(replace(call, attempts=attempts), None):
            why = f"It repeats call {earlier + 1:,}, whose redirect led to a failure."
            return duplicate._replace(sentence=f"{why} {duplicate.sentence}")
    return duplicate_of(call, run.policy_of(call))


def duplicate_of(call: CallRecord, policy: Policy | None) -> Duplicate | None:
    if call.request is None or not is_flagged(call):
        return None
    method = call.request.method
    reached = [attempt for attempt in call.attempts if attempt.reached]
    taken = [attempt for attempt in reached if not _turned_down(attempt, method)]
    times = {1: "once", 2: "twice"}.get(len(reached), f"{len(reached)} times")
    fact = f"The {method} reached the endpoint {times}"
    if len(taken) > 1:
        keys = {_key_of((attempt.request or call.request).headers, policy) for attempt in taken}
        if keys == {None} or len(keys) > 1:
            lack = "no idempotency key" if keys == {None} else _KEYS_DIFFER
            risk = "so it may have been carried out more than once"
            return Duplicate("repeated", f"{fact} with {lack}, {risk}.")
        verdict, evidence = _judge_key(taken, method)
        if verdict != "keyHonoured" or call.outcome in (None, "success"):
            return Duplicate(verdict, f"{fact} with the same key. {evidence}")
    if taken and call.outcome not in (None, "success"):
        ending = "was cancelled" if call.outcome == "cancelled" else "failed"
        risk = "It may have been carried out, and a user who tries again would repeat it"
        return Duplicate("unconfirmed", f"{fact}, yet the call {ending}. {risk}.")
    how = "all but once" if taken else "each time" if reached[1:] else "there"
    return Duplicate("refused", f"{fact}, but was turned down {how}, so no harm is likely.")


def _turned_down(attempt: Attempt, method: str) -> bool:
    """Other 5xx answers leave it open whether the work was done."""
    if result_page_of(attempt, method):
        return False  # the status is that of the page, and the write itself was accepted
    status = attempt.response.status if attempt.response else attempt.status
    return status is not None and (400 <= status < 500 or status == 503)


def _key_of(headers: Headers, policy: Policy | None) -> str | None:
    named = policy.retry.key_header.lower() if policy else ""
    keys = (
        value for name, value in headers if name.lower() == named or "idempoten" in name.lower()
    )
    return next(keys, None)


def _judge_key(taken: list[Attempt], method: str) -> tuple[DuplicateVerdict, str]:
    responses = [attempt.response for attempt in taken]
    good = (attempt.response for attempt in taken if not attempt.failed_body)
    answers = [response for response in good if response and response.status < 400]
    if any(_differ(*pair) for pair in pairwise(a for a in answers if not _is_replay(a))):
        return "keyIgnored", "The answers differ, so the key appears to be ignored."
    failed_pages = len(answers) < len(responses)
    if failed_pages and len({result_page_of(attempt, method) for attempt in taken} - {None}) > 1:
        return "keyIgnored", "The redirects differ, so the key appears to be ignored."
    if all(later and _is_replay(later) for later in responses[1:]):
        return "keyHonoured", "The answer is marked as a replay, so the key appears to be honoured."
    if len(answers) < len(responses) or any(answer.body.note for answer in answers):
        lack = "an answer is missing, cut short or an error"
    elif MASK in _substance(answers[0]) and not _names_an_id(_substance(answers[0])):
        lack = "the answers may differ in a value that is masked"
    elif re.search(r"\d", _substance(answers[0])):
        return "keyHonoured", "The answers match, so the key appears to be honoured."
    else:
        lack = "the answers hold no ID to compare"
    return "keyUnproven", f"{_COULD_NOT_TELL}, because {lack}. {_ASK_THE_SERVER}"


def _names_an_id(substance: str) -> bool:
    fields = _FIELD_WITH_DIGIT.findall(substance)
    return bool(_ID_IN_LOCATION.match(substance)) or any(map(_OWN_ID.fullmatch, fields))


def _is_replay(response: Response) -> bool:
    return any(
        _REPLAY_HEADER.search(name) and value.strip().lower() in ("true", "1", "yes")
        for name, value in response.headers
    )


def _differ(first: Response, second: Response) -> bool:
    return not (first.body.note or second.body.note) and _substance(first) != _substance(second)


@lru_cache(256)  # the timeline asks at every frame
def _substance(response: Response) -> str:
    """What an answer says of the thing that was made. A replay may have another status."""
    location = "".join(value for name, value in response.headers if name.lower() == "location")
    try:
        data = json.loads(response.body.text, object_pairs_hook=_without_per_answer_fields)
        return location + json.dumps(data, sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return location + response.body.text


def _without_per_answer_fields(pairs: list[tuple[str, object]]) -> dict[str, object]:
    return {key: value for key, value in pairs if not _PER_ANSWER.fullmatch(key)}
