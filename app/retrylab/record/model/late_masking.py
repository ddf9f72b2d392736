"""Masking a value in a call that was recorded before the value proved to be a secret."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from retrylab.record.model.entries import (
    Attempt,
    CallRecord,
    Response,
    RunFinding,
    SentRequest,
)
from retrylab.record.model.events import CallRevised, Event, FindingsChanged, IgnoredChanged
from retrylab.record.model.run import Run

Hide = Callable[[str], str]
Message = TypeVar("Message", SentRequest, Response)


def masked_again(run: Run, hide: Hide, calls: Iterable[int] | None = None) -> Iterator[Event]:
    """An event for each of these calls, or of all, that `hide` changes, and for findings."""
    for index in range(len(run.calls)) if calls is None else calls:
        if (masked := _call(run.calls[index], hide)) != run.calls[index]:
            yield CallRevised(run.end_ms, index, masked)
    if (findings := [_finding(each, hide) for each in run.findings]) != run.findings:
        yield FindingsChanged(run.end_ms, tuple(findings))
    ignored = [replace(each, operation=hide(each.operation)) for each in run.ignored]
    if ignored != run.ignored:
        yield IgnoredChanged(run.end_ms, tuple(ignored))


def _finding(finding: RunFinding, hide: Hide) -> RunFinding:
    return replace(
        finding,
        operation=hide(finding.operation),
        summary=hide(finding.summary),
        evidence=tuple(map(hide, finding.evidence)),
    )


def _call(call: CallRecord, hide: Hide) -> CallRecord:
    return replace(
        call.copy(),
        operation=hide(call.operation),
        evidence=call.evidence and call.evidence.masked(hide),
        request=_request(call.request, hide),
        attempts=[_attempt(attempt, hide) for attempt in call.attempts],
        checks=tuple(replace(check, text=hide(check.text)) for check in call.checks),
    )


def _attempt(attempt: Attempt, hide: Hide) -> Attempt:
    return replace(
        attempt,
        request=_request(attempt.request, hide),
        response=_response(attempt.response, hide) if attempt.response else None,
        notes=tuple(map(hide, attempt.notes)),
        cause=hide(attempt.cause),
        failure=hide(attempt.failure),
        redirects=tuple(replace(each, url=hide(each.url)) for each in attempt.redirects),
    )


def _request(request: SentRequest | None, hide: Hide) -> SentRequest | None:
    return replace(_message(request, hide), url=hide(request.url)) if request else None


def _response(response: Response, hide: Hide) -> Response:
    trailers = tuple((name, hide(value)) for name, value in response.trailers)
    response = _message(response, hide)
    return response if trailers == response.trailers else replace(response, trailers=trailers)


def _message(message: Message, hide: Hide) -> Message:
    headers = tuple((name, hide(value)) for name, value in message.headers)
    body = replace(message.body, text=hide(message.body.text))
    # Calls share the messages that repeat, and a copy would end that.
    is_same = (headers, body) == (message.headers, message.body)
    return message if is_same else replace(message, headers=headers, body=body)
