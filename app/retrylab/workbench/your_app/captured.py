"""Turning a request that the proxy recorded into one that RetryLab can send."""

from retrylab.formats.units import listed
from retrylab.importers.literals import SecretExtractor
from retrylab.protocols.keys import is_key_header
from retrylab.record.model.entries import SentRequest
from retrylab.request.model import Body, Pair, Request
from retrylab.request.sandbox_routes import VARIABLE
from retrylab.request.variables import REFERENCE, reference

# They describe the app's own connection, or a body that the record holds decoded. "…" is the
# record's mark for headers that it did not keep.
_NOT_RESENT = frozenset(
    {"host", "content-length", "content-encoding", "transfer-encoding", "connection", "keep-alive"}
    | {"proxy-connection", "proxy-authorization", "te", "upgrade", "expect", "http2-settings", "…"}
)


def request_from_capture(sent: SentRequest, sandbox_url: str = "") -> tuple[Request, list[str]]:
    """The request, and what to tell the user about how it differs from the app's."""
    remarks = []
    url = _as_text(sent.url)
    if sandbox_url and url.startswith(f"{sandbox_url}/"):
        url = reference(VARIABLE) + url.removeprefix(sandbox_url)
    headers = tuple(
        Pair(_as_text(name), _as_text(value), enabled=not is_key_header(name))
        for name, value in sent.headers
        if name.lower() not in _NOT_RESENT and not name.startswith(":")
    )
    if not all(header.enabled for header in headers):
        remarks.append("Its idempotency key is switched off, since the server has already seen it.")
    body = Body.raw(_as_text(sent.body.text)) if sent.body.text else Body()
    if sent.body.note or "\N{REPLACEMENT CHARACTER}" in sent.body.text:
        body = Body()
        remarks.append("Its body was not recorded whole, so it is left out.")
    secrets = SecretExtractor()
    request = secrets.request(Request(method=sent.method, url=url, headers=headers, body=body))
    if names := list(map(reference, secrets.values)):
        remarks.append(f"Credentials are never recorded, so give a value for {listed(names)}.")
    return request, remarks


def _as_text(text: str) -> str:
    """An app's own braces must not call up one of the user's variables."""
    return REFERENCE.sub(r"\\\g<0>", text)
