"""Masking the credentials of an app that nobody has told RetryLab about."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter

from retrylab.formats.content_coding import UndecodableError
from retrylab.masking import DISTINCTIVE_LENGTH, MASK, Masker, is_credential
from retrylab.masking.learning import secrets_in_message
from retrylab.masking.masker import searchable
from retrylab.masking.random_values import SHORTEST_RANDOM_VALUE, looks_random
from retrylab.record.messages import KEPT_BODY_BYTES, BodyPrefix, MessageRecorder, RawHeaders
from retrylab.record.model.entries import Response, SentRequest
from retrylab.wire.response_head import ResponseHead

_REMEMBERED_SECRETS = 128
_VALUE = itemgetter(1)


class TrafficMasker:
    """Learns credentials from the traffic, so that one is also masked where it has no name.

    `own` is one exchange's set of credentials: what its request held is masked in its answer.
    `on_learned` is called when `late_secrets` has something new to look for.
    """

    def __init__(self, known: Iterable[str], on_learned: Callable[[], None]) -> None:
        self._on_learned = on_learned
        self._given = self._masker = Masker(known)
        self._recent: dict[str, None] = {}
        self._messages = MessageRecorder()
        self._in_header = lru_cache(maxsize=512)(_secrets_in_header)
        self._with_short = lru_cache(maxsize=32)(Masker.including)
        self._name = lru_cache(maxsize=1024)(Masker.url)
        self._handed_out: set[str] = set()
        self._unsearched: list[str] = []
        self._searchable = bytearray()
        self._learned_since_search: set[str] = set()

    def request(
        self, method: str, url: str, headers: RawHeaders, body: BodyPrefix, own: set[str]
    ) -> SentRequest:
        own.update(*map(self._in_header, headers))
        shown = self._messages.request(method, url, headers, body, self._masker_with(own))
        holds_some = MASK in shown.url or MASK in shown.body.text
        if holds_some and _learned_from(url, headers, body, own):
            shown = self._messages.request(method, url, headers, body, self._masker_with(own))
        self._hand_out(shown.url, shown.body.text, *map(_VALUE, shown.headers))
        return shown

    def response(
        self, head: ResponseHead, body: BodyPrefix, trailers: RawHeaders, own: set[str]
    ) -> Response:
        own.update(*map(self._in_header, head.headers))
        message = head.status, head.phrase.decode("latin-1"), head.headers, body, trailers
        shown = self._messages.response(*message, self._masker_with(own))
        if MASK in shown.body.text and _learned_from("", head.headers, body, own):
            shown = self._messages.response(*message, self._masker_with(own))
        self._hand_out(shown.body.text, *map(_VALUE, shown.headers + shown.trailers))
        return shown

    def text(self, text: str, own: set[str]) -> str:
        if text:
            self._hand_out(text := self._masker_with(own).text(text))
        return text

    def name(self, text: str) -> str:
        """For an operation's name, and for a value that a verdict quotes."""
        if text:
            self._hand_out(text := self._name(self._masker, text))
        return text

    def late_secrets(self) -> Callable[[str], str] | None:
        """What masks the secrets learned since the last call, if earlier traffic may hold one."""
        learned, self._learned_since_search = self._learned_since_search, set()
        # A password such as "password" is also a word, which earlier traffic may use innocently.
        secrets = [each for each in learned if not (each.isalpha() and is_credential(each))]
        if not secrets:
            return None
        self._searchable += searchable("\n".join(["", *self._unsearched]))
        self._unsearched.clear()
        masker = Masker(secrets)
        return lru_cache(4096)(masker.known) if masker.occurs_in(self._searchable) else None

    def _hand_out(self, *texts: str) -> None:
        if new := set(texts) - self._handed_out:
            self._handed_out |= new
            self._unsearched += new

    def _masker_with(self, own: set[str]) -> Masker:
        if not (new := own.difference(self._recent)):
            return self._masker
        # A short one also occurs by chance, so it is masked only in its own exchange.
        short = frozenset(secret for secret in new if len(secret) < DISTINCTIVE_LENGTH)
        if lasting := new - short:
            if not self._learned_since_search:
                self._on_learned()
            self._learned_since_search |= lasting
            if len(self._recent) > 2 * _REMEMBERED_SECRETS:
                self._forget_some(own)
            self._recent |= dict.fromkeys(lasting)
            self._masker = self._masker.including(lasting)
        return self._with_short(self._masker, short) if short else self._masker

    def _forget_some(self, own: set[str]) -> None:
        """Long random ones go first, such as each request's signature: their look masks them."""
        needed = [each for each in self._recent if not _is_long_and_random(each)]
        self._recent = dict.fromkeys([*needed[-_REMEMBERED_SECRETS:], *(own & self._recent.keys())])
        self._masker = self._given.including(self._recent)


def _is_long_and_random(secret: str) -> bool:
    return len(secret) >= SHORTEST_RANDOM_VALUE and looks_random(secret)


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
