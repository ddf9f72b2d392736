"""Digest authentication (RFC 7616). httpx works out the header, and an attempt sends it."""

import httpx

_CHALLENGE = "www-authenticate"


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
    offers = [
        text for text in refusal.headers.get_list(_CHALLENGE) if text[:7].lower() == "digest "
    ]
    usable = next((offer for offer in offers if _is_usable(offer)), None)
    if usable is None:
        if offers:
            raise DigestChallengeError(
                "The server's Digest challenge is malformed, or asks for an algorithm or a qop "
                "that RetryLab does not have."
            )
        return None
    return _answer(login, copy, usable)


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
