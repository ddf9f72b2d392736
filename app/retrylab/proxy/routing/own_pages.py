"""What the proxy answers itself: the control API, and the page that offers its CA to a phone."""

import asyncio
import hmac
import json
import secrets
import time
from collections.abc import Callable

from jinja2 import Environment, PackageLoader, StrictUndefined

from retrylab.formats.document import parse_json_object, validate
from retrylab.formats.errors import InputError
from retrylab.formats.storage import MIB, too_large
from retrylab.network.faults.action import GivenAnswer
from retrylab.network.scenario import Step
from retrylab.proxy.given_answers import head_of
from retrylab.proxy.hosts import Origin
from retrylab.proxy.routing.certificates import CertificateAuthority
from retrylab.proxy.routing.router import path_of
from retrylab.record.model.run import Run
from retrylab.wire.http1 import BrokenBodyError, Http1BodyReader, Http1Writer, status_line
from retrylab.wire.messages import BodyPiece, RequestHead
from retrylab.wire.stream import SocketStream

CERTIFICATE_PATH = "/retrylab-ca.crt"
MAX_CONTROL_BYTES = MIB
_CATCH_UP_TURNS = 64
_MAX_CATCH_UP_S = 0.25
_JSON = ("Content-Type", "application/json")
_TEXT = ("Content-Type", "text/plain; charset=utf-8")
NOT_FOUND = GivenAnswer(404, (_TEXT,), b"Not found.\n")
_NOT_A_SERVER = GivenAnswer(
    404,
    (_TEXT,),
    b"This is RetryLab's forward proxy. Set it as your app's HTTP proxy. To use it as your "
    b"app's base URL, start it as a reverse proxy instead, with --upstream.\n",
)


class ControlApi:
    def __init__(self, change: Callable[[Step], None], run: Callable[[], Run]) -> None:
        self.token = secrets.token_urlsafe(24)
        self._change = change
        self._run = run

    async def answer(self, head: RequestHead, socket: SocketStream) -> GivenAnswer:
        token, _, resource = path_of(head.target).removeprefix("/").partition("/")
        method = {"conditions": b"PUT", "run": b"GET"}.get(resource.removesuffix("/"))
        if not (hmac.compare_digest(token.encode(), self.token.encode()) and method):
            return NOT_FOUND
        if head.method != method:
            return GivenAnswer(405, (("Allow", method.decode()),))
        if method == b"GET":
            # A long run takes a while to write, and traffic must not wait for that.
            text = await asyncio.to_thread(self._run().snapshot().to_json)
            return GivenAnswer(200, (_JSON,), text.encode())
        try:
            step = validate(Step, parse_json_object(await _read_body(head, socket)))
        except InputError as error:
            field = error.problems[0].field
            problem = {"error": str(error) if field else f"The body {error}", "field": field}
            return GivenAnswer(400, (_JSON,), json.dumps(problem).encode())
        # What an app did before the change must meet the old conditions, though it is still unread.
        await _catch_up()
        self._change(step.model_copy(update={"at_ms": 0}))
        await _catch_up()  # the port may have to close or open
        return GivenAnswer(204)


def setup_answer(head: RequestHead, authority: CertificateAuthority) -> GivenAnswer:
    path = path_of(head.target)
    if head.method not in (b"GET", b"HEAD") or path not in ("/", CERTIFICATE_PATH):
        return _NOT_A_SERVER
    if path == CERTIFICATE_PATH:
        return GivenAnswer(200, (("Content-Type", "application/x-x509-ca-cert"),), authority.pem)
    loader = PackageLoader("retrylab_resources", "templates/proxy")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    host, _, port = head.header(b"host").decode("latin-1").rpartition(":")
    page = templates.get_template("setup.html.j2").render(
        authority=authority, certificate_path=CERTIFICATE_PATH, host=host, port=port
    )
    return GivenAnswer(200, (("Content-Type", "text/html; charset=utf-8"),), page.encode())


def misdirected_answer(head: RequestHead, note: Callable[[str], None]) -> GivenAnswer:
    asked = Origin.parse("http", head.header(b"host").decode("latin-1"))
    text = (
        f"RetryLab refused a request for {asked.host if asked else 'an invalid host'}, because a "
        "web page could use such a name to reach your server. Use the proxy's address, or if the "
        "name is yours, allow it with --host."
    )
    note(text)
    return GivenAnswer(421, (_TEXT,), f"{text}\n".encode())


async def send_own_answer(answer: GivenAnswer, request: RequestHead, socket: SocketStream) -> None:
    """The connection then closes, because it is no longer on the modelled link."""
    head, writer = head_of(answer, request), Http1Writer(socket)
    headers = [*head.headers, (b"Cache-Control", b"no-store"), (b"Connection", b"close")]
    writer.start(status_line(head), headers, chunked=False)
    await writer.send(BodyPiece(b"" if request.method == b"HEAD" else answer.body, True))
    socket.close()


async def _catch_up() -> None:
    """Accepting a connection, reading its request and seeing it close take many loop turns."""
    deadline_s = time.monotonic() + _MAX_CATCH_UP_S
    for _ in range(_CATCH_UP_TURNS):
        if time.monotonic() < deadline_s:
            await asyncio.sleep(0)


async def _read_body(head: RequestHead, socket: SocketStream) -> bytes:
    if (head.body_bytes or 0) > MAX_CONTROL_BYTES:
        raise too_large(MAX_CONTROL_BYTES)
    if head.expects_continue:
        socket.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body, reader = (
        bytearray(),
        Http1BodyReader(socket, head.body_bytes, chunked=head.body_bytes is None),
    )
    while not reader.done:
        try:
            body += (await reader.read()).data
        except BrokenBodyError as error:
            raise InputError(str(error)) from None
        if len(body) > MAX_CONTROL_BYTES:
            raise too_large(MAX_CONTROL_BYTES)
    return bytes(body)
