"""Masking a value in a call that was recorded before the value proved to be a secret."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from retrylab.record.model.entries import Attempt, CallRecord, Response, SentRequest

Hide = Callable[[str], str]
Message = TypeVar("Message", SentRequest, Response)


def masked_again(call: CallRecord, hide: Hide) -> CallRecord:
    return replace(
        call,
        request=_request(call.request, hide),
        attempts=[_attempt(attempt, hide) for attempt in call.attempts],
        checks=tuple(replace(check, text=hide(check.text)) for check in call.checks),
    )


def _attempt(attempt: Attempt, hide: Hide) -> Attempt:
    return replace(
        attempt,
        request=_request(attempt.request, hide),
        response=_message(attempt.response, hide) if attempt.response else None,
        notes=tuple(map(hide, attempt.notes)),
    )


def _request(request: SentRequest | None, hide: Hide) -> SentRequest | None:
    return replace(_message(request, hide), url=hide(request.url)) if request else None


def _message(message: Message, hide: Hide) -> Message:
    headers = tuple((name, hide(value)) for name, value in message.headers)
    body = replace(message.body, text=hide(message.body.text))
    # Calls share the messages that repeat, and a copy would end that.
    is_same = (headers, body) == (message.headers, message.body)
    return message if is_same else replace(message, headers=headers, body=body)
