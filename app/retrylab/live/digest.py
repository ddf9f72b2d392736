"""Digest authentication (RFC 7616). httpx works out the header, and an attempt sends it."""

import re
from urllib.request import parse_http_list

import httpx

_CHALLENGE = "www-authenticate"
_SCHEME = re.compile(r"([\w-]++)(?:\s++(?!=)|\Z)")


class DigestChallengeError(Exception):
    """The message is a whole sentence."""


def digest_header(
    login: httpx.DigestAuth, request: httpx.Request, refusal: httpx.Response | None = None
) -> str | None:
    """The Authorization header for `request`, if `login` has met a challenge.

    With `refusal`, it answers that response's challenge, or is None if there is no Digest one.
    """
    copy = httpx.Request(request.method, request.url)
    flow = login.auth_flow(copy)
    next(flow)
    if refusal is None:
        return dict(copy.headers).get("authorization")
    # A server may offer several algorithms, and httpx tries only the first.
    offers = _digest_offers(refusal.headers.get_list(_CHALLENGE))
    usable = next((offer for offer in offers if _is_usable(offer)), None)
    if usable is None:
        if offers:
            raise DigestChallengeError(
                "The server's Digest challenge is malformed, or asks for an algorithm or a qop "
                "that RetryLab does not have."
            )
        return None
    return _answer(login, copy, usable)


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
    try:
        _answer(httpx.DigestAuth("", ""), httpx.Request("GET", "http://localhost"), offer)
    except (httpx.ProtocolError, NotImplementedError, LookupError, ValueError):
        return False
    return True


def _answer(login: httpx.DigestAuth, request: httpx.Request, offer: str) -> str:
    flow = login.auth_flow(request)
    next(flow)
    headers = httpx.Headers({_CHALLENGE: offer}, encoding="utf-8")
    return flow.send(httpx.Response(401, headers=headers, request=request)).headers["authorization"]
