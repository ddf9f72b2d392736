"""The verdict on a write, by the server's real answers to it, the lost ones too."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Literal

from retrylab.analysis.calls.answers import (
    AnswerComparer,
    AnswerMatch,
    hands_out_credential,
    is_replay,
)
from retrylab.analysis.calls.earlier_traffic import EarlierTraffic
from retrylab.analysis.calls.requests import RequestFacts
from retrylab.protocols import result_of
from retrylab.protocols.messages import AnswerResult, HttpAnswer, Operation, split_url
from retrylab.record.model.entries import (
    Attempt,
    DuplicateEvidence,
    DuplicateVerdict,
    QuotedAnswer,
    Response,
)
from retrylab.record.model.events import WriteVerdict

_MAX_COMPARED = 10
_LONGEST_QUOTE = 80
_PASSING_REFUSALS = (401, 408, 429)
_LOGIN = re.compile(r"log_?-?[io]n|sign_?-?in|auth|token(?!s)|refresh|session", re.IGNORECASE)
_LOGIN_FORM = re.compile(r"/(?:log[_-]?[io]n|sign[_-]?in)(?:\.\w+|/)?$", re.IGNORECASE)
_SIGN_UP = re.compile(r"sign_?-?up|regist|enrol|create_?-?(?:user|account)", re.IGNORECASE)
_PLAIN_ID = re.compile(r"[A-Za-z]{1,12}[-_]?\d{1,12}|\d{1,5}|[\da-f]{8}(?:-[\da-f]{4,12}){4}")


@dataclass(slots=True)
class Arrival:
    """One attempt that RetryLab passed on to the server."""

    request: RequestFacts
    answer: HttpAnswer | None  # the server's own, if one was seen and is still kept
    whole: bool
    result: AnswerResult | None
    lost: bool  # the app never got that answer
    shown: Response | None  # the answer as the run keeps it
    followed: bool  # its body is that of the page to which it was redirected

    @classmethod
    def of(
        cls, request: RequestFacts, attempt: Attempt, answer: HttpAnswer | None, *, whole: bool
    ) -> "Arrival":
        result = result_of(request.operation.protocol, answer) if answer else None
        lost = attempt.status is None or attempt.injected
        if page := result_page_of(attempt, request.method):
            # The answer is that of the page, and the write itself was accepted.
            whole = whole and bool(result and not result.failed)
            seen = answer or HttpAnswer.of(303)
            answer = HttpAnswer({**seen.headers, "location": page}, seen.body, 303)
            result = AnswerResult(303)
        return cls(request, answer, whole, result, lost, attempt.response, bool(page))

    @property
    def key(self) -> str:
        return self.request.key

    @property
    def path(self) -> str:
        return self.request.path

    @property
    def worked(self) -> bool:
        return self.result is not None and not (self.result.failed or self.result.refused)

    def quoted(self, value: str) -> QuotedAnswer:
        """A value is quoted only if masking left it in the answer, or it is a plain ID."""
        shown = self.shown or Response(0)
        texts = (shown.body.text, *(text for _, text in shown.headers))
        is_binary = bool(shown.body.size and not shown.body.text)
        safe = any(value in text for text in texts) or (is_binary and _PLAIN_ID.fullmatch(value))
        status = self.result.status if self.result else None
        return QuotedAnswer(
            status, self.lost, value if safe and len(value) <= _LONGEST_QUOTE else ""
        )


def result_page_of(attempt: Attempt, method: str) -> str | None:
    """Where the write's redirect led, if RetryLab's own client followed one in this attempt."""
    return next((each.url for each in attempt.redirects if accepts(each.status, method)), None)


def accepts(status: int, method: str) -> bool:
    """307 and 308 ask for the write to be sent elsewhere, so they do not carry it out."""
    return status == 303 or (status in (301, 302) and method == "POST")


@dataclass
class WriteHistory:
    """What became of one write's attempts. It stays small however many there are."""

    operation: Operation
    method: str
    traffic: EarlierTraffic
    since: int  # the number, in the traffic, of its first request
    attempts: int = 0
    arrivals: int = 0
    taken: list[Arrival] = field(default_factory=list)  # those that the server did not refuse
    last: Arrival | None = None  # None if the last attempt did not arrive
    confirmed: bool = False  # the app asked the server how far it had got

    def add(self, arrival: Arrival | None) -> None:
        if arrival and arrival.result and arrival.result.failed and self._has_moved(arrival.path):
            arrival.result = arrival.result._replace(refused=True)
        self.attempts += 1
        self.last = arrival
        if arrival:
            self.arrivals += 1
            if not (arrival.result and arrival.result.refused) and len(self.taken) < _MAX_COMPARED:
                self.taken.append(arrival)

    def _has_moved(self, path: str) -> bool:
        """A PATCH renamed what was there, so one that fails at the old path has changed nothing."""
        answers = (e.answer for e in self.taken if e.answer and e.worked and e.path == path)
        places = (split_url(e.headers["location"])[1] for e in answers if "location" in e.headers)
        folder, name = posixpath.split(path)
        return self.method == "PATCH" and any(
            within == folder and other != name for within, other in map(posixpath.split, places)
        )

    def followed_by(self, later: "WriteHistory") -> "WriteHistory":
        arrivals, taken = self.arrivals + later.arrivals, self.taken + later.taken
        return replace(self, attempts=2, arrivals=arrivals, taken=taken, last=later.last)

    @property
    def is_login(self) -> bool:
        answers = [each.answer for each in self.taken if each.answer and each.worked]
        return bool(answers) and all(is_login(self.operation, answer) for answer in answers)

    def verdict(self, *, succeeded: bool) -> WriteVerdict:
        if not self.operation.writes or self.is_login:
            return WriteVerdict(False)
        if not self.arrivals or (self.arrivals == 1 and succeeded):
            return WriteVerdict(True)
        keys = [key for key, _ in groupby(each.key for each in self.taken)]
        if len(keys) > len(set(keys)):
            # A key came back after another, so the app keeps its keys, and those were two calls.
            own = [each for each in self.taken if each.key == keys[-1]]
            return replace(self, taken=own, arrivals=len(own)).verdict(succeeded=succeeded)
        case = WriteCase(self, succeeded)
        found = next((verdict for verdict, fits in VERDICTS if fits(case)), None)
        return WriteVerdict(True, found, case.evidence(found) if found else None)


def is_login(operation: Operation, answer: HttpAnswer) -> bool:
    """A login or a token refresh is no write."""
    named = is_named_login(operation.name) and answer.status != 201
    # A page's login form gets its session in a cookie. Many other answers set cookies too.
    by_form = "set-cookie" in answer.headers and bool(_LOGIN_FORM.search(operation.name))
    return named and (by_form or hands_out_credential(answer, operation.protocol))


@lru_cache(1024)
def is_named_login(operation: str) -> bool:
    return bool(_LOGIN.search(operation.rstrip("/").rpartition("/")[2])) and not _SIGN_UP.search(
        operation
    )


class WriteCase:
    """The questions that the table of verdicts asks."""

    def __init__(self, history: WriteHistory, succeeded: bool) -> None:
        self.history = history
        self.succeeded = succeeded
        self.taken = history.taken
        self._fresh = [each for each in self.taken if not (each.answer and is_replay(each.answer))]
        self._compared = [each for each in self._fresh if each.worked and each.answer]

    @cached_property
    def key(self) -> Literal["none", "same", "changed"]:
        keys = {each.key for each in self.taken}
        return "changed" if len(keys) > 1 else "same" if any(keys) else "none"

    @cached_property
    def match(self) -> AnswerMatch:
        if len(self._fresh) < 2:
            return AnswerMatch("replay")
        if len(self._compared) < 2:
            return AnswerMatch("incomplete")
        history = self.history
        answers = [(e.answer, e.whole) for e in self._compared if e.answer]
        if len({each.followed for each in self._compared}) > 1:
            # A redirect that was lost and a page that was reached share only their Location.
            answers = [(replace(answer, body=b""), True) for answer, _ in answers]
        sent = [each.request for each in self.taken]
        comparer = AnswerComparer(history.operation, sent, history.traffic, history.since)
        match = comparer.compare(answers)
        unanswered = len(self._compared) < len(self._fresh)
        return (
            AnswerMatch("incomplete") if unanswered and match.kind in ("sameId", "noId") else match
        )

    @property
    def differ(self) -> bool:
        return self.match.kind in ("different", "differentIds")

    @property
    def honoured(self) -> bool:
        if self.match.kind != "sameId":
            return self.match.kind == "replay"
        return self.key == "same" or all(e.result and e.result.status == 201 for e in self._fresh)

    @property
    def at_most_once(self) -> bool:
        return len(self.taken) < 2 or self.honoured or self.repeats_safely

    @property
    def repeats_safely(self) -> bool:
        """A PUT or DELETE that was resent to the same URL."""
        resent = self.history.method in ("PUT", "DELETE") and self.history.attempts > 1
        same_url = len({each.path for each in self.taken}) < 2
        return resent and same_url and self.match.kind != "differentIds"

    @property
    def resend_was_refused(self) -> bool:
        last = self.history.last
        if not (last and last.result and last.result.refused and not last.lost):
            return False
        for_good = 400 <= last.result.status <= 500 and last.result.status not in _PASSING_REFUSALS
        worked = [each for each in self.taken if each.worked]
        return for_good and bool(worked) and all(each.lost for each in worked)

    def evidence(self, verdict: DuplicateVerdict) -> DuplicateEvidence:
        match = self.match if len(self.taken) > 1 else None
        values = dict(zip(map(id, self._compared), match.values if match else (), strict=False))
        last = [self.history.last] if verdict == "resendRefused" and self.history.last else []
        return DuplicateEvidence(
            self.history.arrivals,
            self.key,
            match.kind if match else None,
            match.field[:_LONGEST_QUOTE] if match else "",
            tuple(each.quoted(values.get(id(each), "")) for each in (*self.taken, *last)),
        )


# The first row that fits counts. With None, or with no row, there is nothing to say of the write.
VERDICTS: Sequence[tuple[DuplicateVerdict | None, Callable[[WriteCase], bool]]] = (
    (None, lambda write: write.history.confirmed and len(write.taken) < 2),
    ("resendRefused", lambda write: write.at_most_once and write.resend_was_refused),
    (None, lambda write: write.repeats_safely),
    ("unconfirmed", lambda write: bool(write.taken) and write.at_most_once and not write.succeeded),
    ("refused", lambda write: write.history.arrivals > 1 and len(write.taken) < 2),
    (None, lambda write: len(write.taken) < 2),
    ("keyHonoured", lambda write: write.honoured),
    ("keyIgnored", lambda write: write.key == "same" and write.differ),
    ("keyUnproven", lambda write: write.key == "same"),
    ("repeated", lambda _: True),
)
