"""One attempt through httpx: whether its request was written, and how it ended."""

import ssl
from dataclasses import dataclass
from typing import Any

import httpx

from retrylab.network.failures import error_kind
from retrylab.policy.model import ErrorKind

# The rest of httpx's errors, such as an unknown scheme, are the caller's and not the network's.
NETWORK_ERRORS = (
    httpx.TimeoutException,
    httpx.NetworkError,
    httpx.RemoteProtocolError,
    httpx.ProxyError,
    ssl.SSLError,
)
_BEFORE_THE_REQUEST = (
    httpx.ConnectError,
    httpx.ConnectTimeout,
    httpx.PoolTimeout,
    httpx.ProxyError,
)


@dataclass(slots=True)
class ClientAttempt:
    start_ms: float
    ends_by_ms: float
    traced: bool = False
    """Whether the transport reports its progress. If not, `sent` is judged from the error."""
    written: bool = False
    connecting: bool = False
    """A redirect can lead to a new connection after the request has been written."""
    response: httpx.Response | None = None
    cause: Exception | None = None

    @property
    def sent(self) -> bool:
        if self.written or self.response:
            return True
        return not (self.traced or isinstance(self.cause, _BEFORE_THE_REQUEST))

    @property
    def error(self) -> ErrorKind | None:
        """With neither a response nor a cause, the attempt was cut off."""
        if self.response:
            return None
        if self.cause is None or isinstance(self.cause, httpx.TimeoutException):
            return "timeout"
        return error_kind(self.cause, connected=self.sent and not self.connecting)

    def trace(self, event: str, info: dict[str, Any]) -> None:
        """For httpcore's trace extension. A proxy's CONNECT is not the request."""
        self.traced = True
        if event.endswith("connect_tcp.started"):
            self.connecting = True
        if event.endswith("send_request_headers.started") and info["request"].method != b"CONNECT":
            self.written, self.connecting = True, False
