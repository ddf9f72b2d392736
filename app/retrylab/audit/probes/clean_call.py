"""The one call that reaches the server, and choosing which of its requests to audit."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from retrylab.formats.errors import InputError
from retrylab.formats.units import rough_size
from retrylab.masking import ANY_MASK, Masker
from retrylab.network.faults.action import GivenAnswer
from retrylab.network.faults.aim import Aim, RequestTarget
from retrylab.proxy.hits import MAX_KEPT_ANSWER_BYTES, FaultHit, RequestEnding

_MAX_FAILURES = 4  # of one request, after which there is no point in waiting for more
_ID_SEGMENT = re.compile(r"(?<=/)(?!v\d+(?:/|$))(?:[^/]*\d[^/]*|[^/]{20,})")


class _Endpoint(NamedTuple):
    method: str
    host: str
    path: str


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

    def good_answer(self) -> GivenAnswer:
        """Raises InputError if the clean call gave none that can stand for the later ones."""
        endings = [each.ended.result() for each in self.requests if each.ended.done()]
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
        if self._aim is None or self._aim.matches(target):
            return True
        self.passed_over[_name(target.method, target.bare_path)] = None
        return False

    def add(self, hit: FaultHit) -> None:
        self._seen[_Endpoint(hit.target.method, hit.target.host, hit.target.bare_path)].append(hit)

    @property
    def keeps_failing(self) -> bool:
        done = [e.ended.result() for each in self._seen.values() for e in each if e.ended.done()]
        return len(self._seen) == 1 and len(done) >= _MAX_FAILURES and not any(map(_is_good, done))

    def candidates(self) -> list[AuditedRequest]:
        several_hosts = len({each.host for each in self._seen}) > 1
        return [
            AuditedRequest(
                _name(endpoint.method, path) + (f" on {endpoint.host}" if several_hosts else ""),
                endpoint.host,
                Aim.model_construct(method=endpoint.method, path=self._pattern(endpoint, path)),
                requests,
            )
            for endpoint, seen in self._seen.items()
            for path, requests in _by_query(endpoint.path, seen).items()
        ]

    def _pattern(self, endpoint: _Endpoint, path: str) -> str | None:
        """An ID in the path may differ next time, and a write must not slip past for that."""
        if "?" in path:
            return path
        if self._aim and self._aim.path and len(self._seen) == 1:
            return self._aim.path
        general = Aim.model_construct(method=endpoint.method, path=_without_ids(path))
        others = (RequestTarget(e.method, e.path) for e in self._seen if e != endpoint)
        return path if any(map(general.matches, others)) else general.path


def _by_query(path: str, requests: list[FaultHit]) -> dict[str, list[FaultHit]]:
    """Requests that differ in their query are one call's attempts, unless several succeeded."""
    good = {e.target.path for e in requests if e.ended.done() and _is_good(e.ended.result())}
    if len(good) < 2:
        return {path: requests}
    return {target: [e for e in requests if e.target.path == target] for target in sorted(good)}


def _is_good(ending: RequestEnding) -> bool:
    return ending.how == "answered" and ending.status is not None and ending.status < 400


def _why_failed(ending: RequestEnding) -> str:
    if ending.how == "answered":
        return f"the server answered {ending.status}"
    return ending.cause or ending.error or "it was cancelled"


def _name(method: str, target: str) -> str:
    return f"{method} {Masker().url(target)}"[:200]


def aim_at_recorded(method: str, url: str) -> Aim:
    """The requests that are like a recorded one, whose path may hold IDs and masked secrets."""
    return Aim.model_construct(
        method=method, path=_without_ids(ANY_MASK.sub("*", urlsplit(url).path))
    )


def _without_ids(path: str) -> str:
    return _ID_SEGMENT.sub("*", path)
