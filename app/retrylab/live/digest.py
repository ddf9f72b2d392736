"""Digest authentication (RFC 7616). httpx works out the header."""

import re
from collections.abc import Callable, Generator
from urllib.request import parse_http_list

import httpx

from retrylab.live.messages import copy_of

_CHALLENGE = "www-authenticate"
_SCHEME = re.compile(r"([\w-]++)(?:\s++(?!=)|\Z)")


class DigestLogin(httpx.Auth):
    """httpx tries only a server's first challenge, and raises if it cannot read that one."""

    def __init__(
        self,
        digest: httpx.DigestAuth,
        on_challenge: Callable[[], None],
        note: Callable[[str], None],
    ) -> None:
        self._digest = digest
        self._on_challenge = on_challenge
        self._note = note

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        flow = self._digest.auth_flow(copy_of(request, request.headers.raw))
        response = yield (sent := next(flow))
        if response.status_code != 401:
            return
        offers = _digest_offers(response.headers.get_list(_CHALLENGE))
        if usable := next(filter(_is_usable, offers), None):
            self._on_challenge()
            yield flow.send(_refusal(sent, usable))
        elif offers:
            self._note(
                "The server's Digest challenge is malformed, or asks for an algorithm or a qop "
                "that RetryLab does not have."
            )


def _digest_offers(lines: list[str]) -> list[str]:
    """One line may hold several challenges, and their fields' names may have any letter case."""
    challenges: list[tuple[str, list[str]]] = []
    for item in (item for line in lines for item in parse_http_list(line)):
        if scheme := _SCHEME.match(item):
            challenges.append((scheme[1].lower(), []))
        name, equals, value = item[scheme.end() if scheme else 0 :].partition("=")
        if challenges and equals:
            challenges[-1][1].append(f"{name.strip().lower()}={value.strip()}")
    return [f"Digest {', '.join(fields)}" for scheme, fields in challenges if scheme == "digest"]


def _is_usable(offer: str) -> bool:
    flow = httpx.DigestAuth("", "").auth_flow(httpx.Request("GET", "http://localhost"))
    try:
        flow.send(_refusal(next(flow), offer))
    except (httpx.ProtocolError, NotImplementedError, LookupError, ValueError):
        return False
    return True


def _refusal(request: httpx.Request, offer: str) -> httpx.Response:
    headers = httpx.Headers({_CHALLENGE: offer}, encoding="utf-8")
    return httpx.Response(401, headers=headers, request=request)
