"""Following an open WebSocket, to see which side ends it and how."""

from retrylab.network.failures import NetworkFailure
from retrylab.protocols.streams import CloseFrameWatcher
from retrylab.proxy.relay.attempt import ProxiedAttempt

_BROKEN = NetworkFailure("reset", "the server's connection broke with no close frame")
_SERVER_TROUBLE = range(1011, 1015)  # an internal error, a restart, try again later, bad gateway


class WebSocketWatcher:
    def __init__(self, attempt: ProxiedAttempt) -> None:
        self.transfer = attempt.transfer.fork()
        self._attempt = attempt
        self._frames = {True: CloseFrameWatcher(), False: CloseFrameWatcher()}

    def feed(self, data: bytes, from_app: bool) -> None:
        """Empty data is the end of that side. The first ending counts."""
        attempt, frames = self._attempt, self._frames[from_app]
        frames.feed(data)
        if from_app:
            attempt.transfer.bytes_up += len(data)
        elif self.transfer.hung:
            return  # the app learns nothing of what the server does
        else:
            attempt.transfer.bytes_down += len(data)
        if data and frames.close_code is None:
            return
        failure = None
        if not from_app and frames.close_code is None:
            failure = _BROKEN
        elif not from_app and frames.close_code in _SERVER_TROUBLE:
            failure = NetworkFailure("reset", f"the server closed it with code {frames.close_code}")
        attempt.web_socket_ended(failure, by_app=from_app)
