"""Clients that connect straight to the server when their proxy fails, and then keep to that route.

Android's HttpURLConnection and OkHttp 2 do so if they cannot connect, or if a CONNECT or its TLS
fails. They do not if a request fails, so for them the proxy holds a failure back until then.
"""

import re
from collections.abc import Callable

from retrylab.record.model.causes import BYPASS_ADVICE
from retrylab.wire.messages import RequestHead

_PORT_KEPT_OPEN = (
    "The app's HTTP client would go round a proxy that refused it, so the port stays open, and "
    "its requests are reset instead. Use a reverse proxy (--upstream) for connections: refused."
)
_PORT_CLOSED = "While connections are refused, the proxy's port is closed and sees no attempt."
_USER_AGENTS = re.compile(rb"Dalvik/|okhttp/2\.")


class BypassGuard:
    def __init__(self, note: Callable[[str], None]) -> None:
        self.may_have_been_bypassed = False
        self._note = note
        self._has_such_a_client = self._port_was_closed = False

    def goes_round(self, head: RequestHead) -> bool:
        """Whether this request to a forward proxy comes from such a client."""
        if not _USER_AGENTS.match(head.header(b"user-agent")):
            return False
        self._has_such_a_client = True
        if self._port_was_closed:
            self.may_have_been_bypassed = True
            self._note(BYPASS_ADVICE)
        return True

    def lets_port_close(self) -> bool:
        self._note(_PORT_KEPT_OPEN if self._has_such_a_client else _PORT_CLOSED)
        self._port_was_closed |= not self._has_such_a_client
        return not self._has_such_a_client

    def begin_another_run(self) -> None:
        self.may_have_been_bypassed = self._port_was_closed = False
