"""Judging the calls of a saved run: an older one that has no verdicts, or any by new rules.

Only the masked text is left to go by, so calls keep their grouping, and a verdict that no rule
touches stays as it was made.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from retrylab.analysis.calls.earlier_traffic import EarlierTraffic, HeldMessage
from retrylab.analysis.calls.findings import FindingList, names_of
from retrylab.analysis.calls.requests import RequestFacts
from retrylab.analysis.calls.verdicts import Arrival, WriteHistory
from retrylab.protocols import operation_of
from retrylab.protocols.messages import HttpAnswer, HttpRequest, Operation
from retrylab.protocols.reader import OperationReader
from retrylab.protocols.rules import NO_RULES, Rules
from retrylab.record.journal import load_run
from retrylab.record.model.entries import CallRecord, Headers, IgnoredOperation, SentRequest
from retrylab.record.model.metrics import Metrics
from retrylab.record.model.run import Run


def open_run(path: Path, rules: Rules = NO_RULES) -> Run:
    """Opens a run file of any version, or a journal."""
    return judged(load_run(path), rules)


def judged(run: Run, rules: Rules = NO_RULES) -> Run:
    """The same run if there is nothing to do, and otherwise a copy."""
    if not (rules.operations or any(call.request and not call.operation for call in run.calls)):
        return run
    ignored = Counter({each.operation: each.requests for each in run.ignored})
    places: dict[int | None, int] = {}
    calls: list[CallRecord] = []
    for index, call in enumerate(calls_by_rules(run, rules)):
        if rules.operations and rules.for_names(names_of(call)).ignore:
            ignored[call.operation] += call.attempts_started
        else:
            places[index] = len(calls)
            moved = places.get(call.repeat_of)
            calls.append(call if moved == call.repeat_of else replace(call, repeat_of=moved))
    changes = {"calls": calls, "ignored": [IgnoredOperation(*each) for each in ignored.items()]}
    run = run.model_copy(update={**changes, "metrics": Metrics.of(calls)})
    if run.inferred:
        findings = FindingList(rules)
        for index, call in enumerate(calls):
            findings.update(index, call)
        run.findings = list(findings.current(run))
    return run


def calls_by_rules(run: Run, rules: Rules, before: Rules = NO_RULES) -> Iterator[CallRecord]:
    """What the rules `before` said of a call no longer counts."""
    reader, traffic = OperationReader(rules), EarlierTraffic()
    for call in run.calls:
        if not call.request:
            yield call
            continue
        request = read_again(call.request)
        was = before.for_names(names_of(call)) if before.operations else None
        if call.operation:
            writes = call.writes if not was or was.writes is None else operation_of(request).writes
            stored = Operation(call.operation, call.protocol, writes)
            operation, rule = reader.with_rules(stored, request)
        else:
            operation, rule = reader.read(request)
        since = traffic.add(
            HeldMessage(
                operation,
                request.path + "?" + request.query,
                request.headers.items(),
                request.body,
            )
        )
        revised = replace(call, operation=operation.name, protocol=operation.protocol)
        if rule.ignore:
            revised = replace(revised, duplicate=None, evidence=None, repeat_of=None)
        elif (
            not call.operation
            or operation.writes != call.writes
            or (was and was.ignore)
            or ((rule.key or (was and was.key)) and call.repeat_of is None)
        ):
            policy = run.policy_of(call)
            key_name = rule.key or (policy.retry.key_header if policy else "")
            revised = _with_verdict(
                revised, WriteHistory(operation, request.method, traffic, since), key_name
            )
        yield revised
        for response in (each.response for each in call.attempts[-1:] if each.response):
            text = response.body.text.encode(errors="replace")
            traffic.add(HeldMessage(operation, "", _decoded(response.headers), text))


def _with_verdict(call: CallRecord, write: WriteHistory, key_name: str) -> CallRecord:
    for attempt in call.attempts if write.operation.writes else ():
        sent, response, answer = call.request_of(attempt), attempt.response, None
        if not (attempt.reached and sent):
            write.add(None)
            continue
        if response:
            text = response.body.text.encode(errors="replace")
            answer = HttpAnswer.of(
                response.status, _decoded(response.headers), text, response.trailers
            )
        facts = RequestFacts.of(read_again(sent), write.operation, key_name=key_name)
        write.add(
            Arrival.of(facts, attempt, answer, whole=bool(response and not response.body.note))
        )
    writes, duplicate, evidence, _ = write.verdict(succeeded=call.outcome in (None, "success"))
    return replace(call, writes=writes, duplicate=duplicate, evidence=evidence, repeat_of=None)


def read_again(sent: SentRequest) -> HttpRequest:
    body = sent.body.text.encode(errors="replace")
    return HttpRequest.of(sent.method, sent.url, _decoded(sent.headers), body)


def _decoded(headers: Headers) -> Headers:
    """A run keeps a body with its Content-Encoding undone."""
    return tuple(each for each in headers if each[0].lower() != "content-encoding")
