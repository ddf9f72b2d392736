"""The one call that reaches the server, and choosing which of its requests to audit."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from retrylab.formats.errors import InputError
from retrylab.formats.units import rough_size
from retrylab.masking import ANY_MASK, Masker
from retrylab.network.faults.action import GivenAnswer
from retrylab.network.faults.aim import Aim, RequestTarget
from retrylab.protocols import patterns
from retrylab.protocols.http import HttpProtocol
from retrylab.proxy.hits import MAX_KEPT_ANSWER_BYTES, FaultHit, RequestEnding
from retrylab.record.model.entries import CallRecord

_MAX_FAILURES = 4  # of one request, after which there is no point in waiting for more
_ID_SEGMENT = re.compile(r"(?<=/)(?!v\d+(?:/|$))(?:[^/]*\d[^/]*|[^/]{20,})")


class _Endpoint(NamedTuple):
    method: str
    host: str
    path: str
    operation: str  # empty for plain HTTP, whose method and path say it all


@dataclass(frozen=True)
class AuditedRequest:
    name: str  # masked, and fit to show
    host: str
    aim: Aim
    requests: list[FaultHit]  # its attempts in the clean call

    def matches(self, target: RequestTarget) -> bool:
        return target.host == self.host and self.aim.matches(target)

    @property
    def method(self) -> str:
        return self.requests[0].target.method

    def good_answer(self) -> GivenAnswer | None:
        """None for a stream. Raises InputError if no answer can stand for the later ones."""
        endings = [each.ended.result() for each in self.requests if each.ended.done()]
        if self.requests[-1].operation.is_stream and (
            len(endings) < len(self.requests) or any(map(_is_good, endings))
        ):
            return None
        good = list(filter(_is_good, endings))
        if len(good) > 1:
            raise InputError(
                f"The app sent {self.name} {len(good)} times with no failure, so its retries could "
                "not be told from its other calls. Make it do one call, or narrow the match."
            )
        if not good:
            why = _why_failed(endings[-1]) if endings else "it got no answer in time"
            raise InputError(f"The clean call, {self.name}, failed: {why}. It must succeed first.")
        if good[0].answer is None:
            limit = rough_size(MAX_KEPT_ANSWER_BYTES)
            raise InputError(f"The answer to {self.name} cannot be replayed: the limit is {limit}.")
        return good[0].answer


class CleanCall:
    def __init__(self, aim: Aim | None) -> None:
        self._aim = aim
        self._seen: defaultdict[_Endpoint, list[FaultHit]] = defaultdict(list)
        self.passed_over: dict[str, None] = {}  # the names of requests that did not match

    def wants(self, target: RequestTarget) -> bool:
        if not (aim := self._aim):
            return not target.is_preflight
        if aim.matches(target) or patterns.matches(aim.aim_text, target.operation):
            return True
        self.passed_over[Masker().url(target.operation)] = None
        return False

    def add(self, hit: FaultHit) -> None:
        target = hit.target
        if hit.operation.protocol == HttpProtocol.name:
            self._seen[_Endpoint(target.method, target.host, target.bare_path, "")].append(hit)
        else:
            self._seen[_Endpoint("", target.host, "", target.operation)].append(hit)

    @property
    def keeps_failing(self) -> bool:
        done = [e.ended.result() for each in self._seen.values() for e in each if e.ended.done()]
        return len(self._seen) == 1 and len(done) >= _MAX_FAILURES and not any(map(_is_good, done))

    def candidates(self) -> list[AuditedRequest]:
        several_hosts = len({each.host for each in self._seen}) > 1
        return [
            AuditedRequest(
                Masker().url(endpoint.operation or f"{endpoint.method} {path}")[:200]
                + (f" on {endpoint.host}" if several_hosts else ""),
                endpoint.host,
                self._aim_at(endpoint, path),
                requests,
            )
            for endpoint, seen in self._seen.items()
            for path, requests in _by_query(endpoint.path, seen).items()
        ]

    def _aim_at(self, endpoint: _Endpoint, path: str) -> Aim:
        if endpoint.operation:
            return Aim.model_construct(operation=endpoint.operation)
        return Aim.model_construct(method=endpoint.method, path=self._pattern(endpoint, path))

    def _pattern(self, endpoint: _Endpoint, path: str) -> str | None:
        """An ID in the path may differ next time, and a write must not slip past for that."""
        if "?" in path:
            return path
        typed, first = self._aim, self._seen[endpoint][0].target
        if typed and typed.path and len(self._seen) == 1 and typed.matches(first):
            return typed.path
        general = Aim.model_construct(method=endpoint.method, path=_without_ids(path))
        others = (RequestTarget(e.method, e.path) for e in self._seen if e != endpoint)
        return path if any(map(general.matches, others)) else general.path


def _by_query(path: str, requests: list[FaultHit]) -> dict[str, list[FaultHit]]:
    """Requests that differ in their query are one call's attempts, unless several succeeded."""
    good = {e.target.path for e in requests if e.ended.done() and _is_good(e.ended.result())}
    if len(good) < 2 or not path:
        return {path: requests}
    return {target: [e for e in requests if e.target.path == target] for target in sorted(good)}


def _is_good(ending: RequestEnding) -> bool:
    return ending.attempt.succeeded


def _why_failed(ending: RequestEnding) -> str:
    attempt = ending.attempt
    if attempt.status:
        return f"the server answered {attempt.failure or attempt.status}"
    return attempt.cause or attempt.error or "it was cancelled"


def aim_at_recorded(call: CallRecord) -> Aim:
    """The requests of a recorded call's operation, whose name may hold masked secrets."""
    return Aim.model_construct(operation=ANY_MASK.sub("*", call.operation))


def _without_ids(path: str) -> str:
    return _ID_SEGMENT.sub("*", path)
