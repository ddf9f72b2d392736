"""Comparing the server's answers to one write, to see whether it was carried out once or twice."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from retrylab.analysis.calls.earlier_traffic import EarlierTraffic, is_echo
from retrylab.analysis.calls.requests import RequestFacts
from retrylab.masking import MASK, is_credential
from retrylab.protocols import protocol_named
from retrylab.protocols.messages import HttpAnswer, Operation, parse_json, split_url
from retrylab.record.model.entries import AnswerComparison

LOCATION = "Location"
_MAX_FIELDS = 2000
_REPLAY = re.compile(r"idempoten.*(?:replay|cached)|^(?:x-)?replayed$", re.IGNORECASE)
# Fields that describe the exchange, and so differ even in a replay.
_PER_ANSWER = re.compile(
    r"(?:req(?:uest)?|trace|span|correlation|debug|log)[_-]?id|timestamp|ts|now|nonce|latency.*"
    r"|(?:server|response)[_-]?(?:time|date).*|took.*|elapsed.*|duration.*|.*replay(?:ed)?|cached",
    re.IGNORECASE,
)
_ID_NAME = re.compile(
    r"(?i:(?:.*[_-])?(?:id|uuid|guid|sid|arn|number|no|ref|reference|order|ticket|location))"
    r"|.*[a-z](?:Id|ID|Uuid|Sid|Arn|Number|Ref|Reference)"
)
# An answer may name these whether or not it made anything.
_SOMEBODY_ELSES = re.compile(
    r"(?i)user|customer|account|owner|tenant|merchant|client|product|phone|session|server|node"
    r"|host|instance|region|build|version"
)
_ID_SHAPE = re.compile(
    r"(?![vV]\d|(?i:sha|utf|iso|aes|rsa|http))"
    r"(?:[A-Za-z]{1,12}[-_]?\d{1,20}|(?=.*[A-Za-z])(?=.*\d)(?!\d{4}-\d\d-\d\d)[\w-]{8,80})",
    re.ASCII,
)
_COUNTER = re.compile(r"\d{1,3}")


class AnswerMatch(NamedTuple):
    kind: AnswerComparison
    field: str = ""
    values: tuple[str, ...] = ()  # of that field, in each answer


def is_replay(answer: HttpAnswer) -> bool:
    body = answer.json if isinstance(answer.json, dict) else {}
    pairs = (*answer.headers.items(), *body.items())
    return any(_REPLAY.search(n) and str(v).lower() in ("true", "1", "yes") for n, v in pairs)


def hands_out_credential(answer: HttpAnswer, protocol: str) -> bool:
    if re.match(rb"(?:.*&)?access_token=", answer.body[:2000]):
        return True
    fields = _fields_of(answer, protocol).items()
    return any(len(value) > 4 and is_credential(_name(path)) for path, value in fields)


class AnswerComparer:
    """`since` is the number, in the traffic, of the write's first request."""

    def __init__(
        self,
        operation: Operation,
        sent: Sequence[RequestFacts],
        traffic: EarlierTraffic,
        since: int,
    ) -> None:
        self._operation = operation
        self._sent = sent
        self._traffic = traffic
        self._since = since

    def compare(self, answers: Sequence[tuple[HttpAnswer, bool]]) -> AnswerMatch:
        """Takes two or more good answers, each with whether it came whole."""
        protocol = self._operation.protocol
        whole = all(is_whole for _, is_whole in answers)
        each = [_fields_of(answer, protocol, body=is_whole) for answer, is_whole in answers]
        names = dict.fromkeys(name for fields in each for name in fields)
        columns = {name: tuple(fields.get(name, "") for fields in each) for name in names}
        same = [(name, values) for name, values in columns.items() if len(set(values)) == 1]
        named = next((pair for pair in same if self._is_own_new_id(*pair)), None)
        envelope = self._envelope_fields() if named and len(same) < len(columns) else set()
        differing = [
            (name, values)
            for name, values in columns.items()
            if len(set(values if whole else filter(None, values))) > 1
            and not (_PER_ANSWER.fullmatch(_name(name)) or name in envelope)
        ]
        if differing:
            ids = [pair for pair in differing if self._are_new_ids(*pair)]
            ids.sort(key=lambda pair: (not _ID_NAME.fullmatch(_name(pair[0])), pair[0] == LOCATION))
            return AnswerMatch("differentIds" if ids else "different", *(ids or differing)[0])
        if not whole:
            return AnswerMatch("incomplete")
        return AnswerMatch("sameId", *named) if named else AnswerMatch("noId")

    def _is_own_new_id(self, path: str, values: tuple[str, ...]) -> bool:
        name, value = _name(path), values[0]
        if _SOMEBODY_ELSES.search(path) or _PER_ANSWER.fullmatch(name) or MASK in value:
            return False
        # Protobuf's fields have no names, and a small number there may be a status.
        unnamed_number = (not name or name.isdigit()) and value.isdigit() and len(value) > 3
        is_id = _ID_NAME.fullmatch(name) or _ID_SHAPE.fullmatch(value) or unnamed_number
        return (
            bool(is_id)
            and self._traffic.is_new_after(value, self._since)
            and not any(is_echo(value, each.head_values + each.start) for each in self._sent)
            and value not in self._values_under_other_keys(path)
        )

    def _values_under_other_keys(self, path: str) -> Iterator[str | None]:
        """An ID that other writes get too, such as a cart's, was not made by this one."""
        keys, operation = {each.key for each in self._sent}, self._operation
        is_in_list = "[" in path  # a later write's answer may list what this one made
        for message in self._traffic.recent_answers if any(keys) and not is_in_list else ():
            if message.operation == operation and message.key not in ("", *keys):
                yield _fields_of(message.read(), operation.protocol).get(path)

    def _are_new_ids(self, path: str, values: tuple[str, ...]) -> bool:
        name, values = _name(path), tuple(filter(None, values))
        is_named = bool(_ID_NAME.fullmatch(name)) or name in ("", "result") or name.isdigit()
        if len(set(values)) < 2 or is_credential(name):
            return False
        if not (is_named or (all(map(_ID_SHAPE.fullmatch, values)) and not _is_revision(name))):
            return False
        # Small numbers turn up in earlier traffic by chance. IDs among them count up.
        last_parts = [value.rpartition("/")[2] for value in values]
        if _ID_NAME.fullmatch(name) and all(map(_COUNTER.fullmatch, last_parts)):
            return True
        return all(self._traffic.is_new_after(value, self._since) for value in values)

    def _envelope_fields(self) -> set[str]:
        """Those that other operations' answers have too, with another value each time."""
        values: defaultdict[str, list[str]] = defaultdict(list)
        others = [e for e in self._traffic.recent_answers if e.operation != self._operation]
        for message in others:
            for path, value in _fields_of(message.read(), message.operation.protocol).items():
                values[path].append(value)
        return {
            path
            for path, seen in values.items()
            if len(set(seen)) == len(seen) == len(others) and _name(path).lower() != "id"
        }


def _is_revision(name: str) -> bool:
    return bool(re.search(r"(?i)etag|rev|version|hash|checksum|cursor|signature", name))


def _name(path: str) -> str:
    return path.rpartition(".")[2].partition("[")[0]


def _fields_of(answer: HttpAnswer, protocol: str, *, body: bool = True) -> dict[str, str]:
    """Each value by its path, such as `order.id`. A body that is no JSON is one value."""
    fields = {}
    if location := answer.headers.get("location"):
        _, path, query = split_url(location if "://" in location else f"/{location.lstrip('/')}")
        fields[LOCATION] = f"{path}?{query}" if query else path
    if body and answer.body:
        content = protocol_named(protocol).answer_content(answer)
        if isinstance(content, bytes):  # only the start of a long body is kept
            content = parse_json(content, partial=True) or content.decode("latin-1").strip('"\r\n ')
        fields |= islice(_leaves("", content), _MAX_FIELDS)
    return fields


def _leaves(path: str, data: object) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _leaves(f"{path}.{name}" if path else str(name), value)
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from _leaves(f"{path}[{index}]", value)
    else:
        yield path, str(data)
