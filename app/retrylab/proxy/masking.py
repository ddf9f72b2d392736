"""Masking the credentials of an app that nobody has told RetryLab about."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

from retrylab.formats.content_coding import UndecodableError
from retrylab.masking import DISTINCTIVE_LENGTH, MASK, Masker, is_credential
from retrylab.masking.learning import secrets_in_message
from retrylab.masking.shapes import looks_random
from retrylab.record.messages import KEPT_BODY_BYTES, BodyPrefix, MessageRecorder, RawHeaders
from retrylab.record.model.entries import Response, SentRequest
from retrylab.wire.response_head import ResponseHead

_REMEMBERED_SECRETS = 32


class TrafficMasker:
    """Learns credentials from the traffic, so that one is also masked where it has no name.

    `own` is one exchange's list of credentials: what its request held is masked in its answer.
    """

    def __init__(self, known: Iterable[str]) -> None:
        self._known = tuple(known)
        self._recent: dict[str, None] = {}
        self._masker = Masker(self._known)
        self._messages = MessageRecorder()
        self._in_header = lru_cache(maxsize=512)(_secrets_in_header)

    def request(
        self, method: str, url: str, headers: RawHeaders, body: BodyPrefix, own: set[str]
    ) -> SentRequest:
        own.update(*map(self._in_header, headers))
        shown = self._messages.request(method, url, headers, body, self._masker_with(own))
        holds_some = MASK in shown.url or MASK in shown.body.text
        if holds_some and _learned_from(url, headers, body, own):
            return self._messages.request(method, url, headers, body, self._masker_with(own))
        return shown

    def response(self, head: ResponseHead, body: BodyPrefix, own: set[str]) -> Response:
        own.update(*map(self._in_header, head.headers))
        message = head.status, head.phrase.decode("latin-1"), head.headers, body
        shown = self._messages.response(*message, self._masker_with(own))
        if MASK in shown.body.text and _learned_from("", head.headers, body, own):
            return self._messages.response(*message, self._masker_with(own))
        return shown

    def text(self, text: str, own: set[str]) -> str:
        return text and self._masker_with(own).text(text)

    def _masker_with(self, own: set[str]) -> Masker:
        if not (new := own.difference(self._recent)):
            return self._masker
        # A short one also occurs by chance, so it is masked only in its own exchange.
        lasting = [secret for secret in new if len(secret) >= DISTINCTIVE_LENGTH]
        self._recent |= dict.fromkeys(lasting)
        if len(self._recent) > 2 * _REMEMBERED_SECRETS:
            self._recent = dict.fromkeys(list(self._recent)[-_REMEMBERED_SECRETS:])
            self._masker = Masker((*self._known, *self._recent))
        else:
            self._masker = self._masker.including(lasting)
        return self._masker.including(own - self._recent.keys())


def _secrets_in_header(header: tuple[bytes, bytes]) -> tuple[str, ...]:
    name, value = (part.decode(errors="replace") for part in header)
    if name.lower() == "sec-websocket-protocol":
        return tuple(_secrets_in_subprotocols(value))
    return tuple(secrets_in_message("", [(name, value)]))


def _secrets_in_subprotocols(value: str) -> Iterator[str]:
    """A browser can set no header on a WebSocket, so apps send `bearer, TOKEN` or `auth.TOKEN`."""
    offers = [offer.strip() for offer in value.split(",")]
    for before, offer in pairwise(["", *offers]):
        label, _, last = offer.rpartition(".")
        if "." not in before and is_credential(before):
            yield offer
        elif len(last) >= DISTINCTIVE_LENGTH and (is_credential(label) or looks_random(last)):
            yield last


def _learned_from(url: str, headers: RawHeaders, body: BodyPrefix, own: set[str]) -> bool:
    known, text = len(own), ""
    with suppress(UndecodableError):
        text = body.decoded(headers, KEPT_BODY_BYTES).decode(errors="replace")
    own.update(secrets_in_message(url, (), text))
    return len(own) > known
