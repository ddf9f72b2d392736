"""One connection from an app, and what the conditions do to it."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from retrylab.network.conditions.definition import ConnectionEffect
from retrylab.network.failures import NetworkFailure
from retrylab.network.timing import CONNECT, TLS
from retrylab.proxy.context import ProxyContext
from retrylab.proxy.hosts import Origin
from retrylab.proxy.relay.server_pool import ServerPool
from retrylab.record.model.entries import AttemptErrorKind
from retrylab.shaping.transfer import Transfer
from retrylab.wire.stream import SocketStream

# A request this soon after its connection was set up is what the connection was opened for.
PROMPT_MS = 100
BROKE_WITH_ANOTHER = NetworkFailure("reset", "its HTTP/2 connection broke with another request")


class ConditionError(Exception):
    """A condition ends the attempt."""

    def __init__(self, failure: NetworkFailure) -> None:
        super().__init__(failure.cause)
        self.failure = failure


class Activity(Protocol):
    """A request, a handshake or a tunnel that is under way on a connection."""

    transfer: Transfer
    connected: bool

    @property
    def idle(self) -> bool:
        """Whether the app would count the connection as unused, though this goes on."""

    def cut(self, failure: NetworkFailure | None, cause: str) -> None:
        """Its connection is being reset: by a condition, or else for this cause of ours."""

    def on_network_change(self) -> None: ...


class AppConnection:
    def __init__(
        self,
        context: ProxyContext,
        socket: SocketStream,
        client: str,
        accepted_ms: float,
        *,
        remote: bool,
    ) -> None:
        self.context = context
        self.socket = socket
        self.client = client
        self.remote = remote  # the client is another machine
        self.accepted_ms = accepted_ms
        self.ready_ms = accepted_ms  # when its handshakes, if any, were over
        self.tunnel: Origin | None = None  # where its CONNECT went
        self.unread_host = ""  # where it went, if that is not watched
        self.secure = False
        self.hung = False
        self.spared = False  # by the conditions, until its handshakes are over
        self.used = False
        self.activities: dict[Activity, None] = {}
        self._first_transfer: Transfer | None = None
        self.on_link_change: Callable[[], None] | None = None
        self.task: asyncio.Task[None] | None = None
        self._opened: set[Origin] = set()
        self._servers: ServerPool | None = None
        self._fit_buffers()

    @property
    def servers(self) -> ServerPool:
        if self._servers is None:
            self._servers = ServerPool(self.context.dialer, self._break_if_idle, remote=self.remote)
        return self._servers

    @property
    def moving(self) -> bool:
        return not (self.hung or self.context.shaper.link.stalled)

    @property
    def has_slow_uplink(self) -> bool:
        return self.context.shaper.link.profile.up_kbps is not None

    def begin_attempt(self, now_ms: float, *, watched: bool) -> tuple[float, Transfer]:
        """When an attempt that shows itself now began, and its transfer."""
        prompt = not self.used and now_ms - self.ready_ms <= PROMPT_MS
        start_ms = self.accepted_ms if prompt else now_ms
        transfer, self._first_transfer = self._first_transfer, None
        self.used = True
        if watched or self.context.router.watches_everything:
            self.context.start_run(start_ms)
        if transfer is None:
            transfer = self.context.new_transfer(watched=watched)
        elif not prompt:
            transfer = transfer.fork()
        transfer.hung, transfer.meets_faults = self.hung, watched
        return start_ms, transfer

    def await_first_request(self, transfer: Transfer) -> None:
        """Its handshakes are over, and their times will count towards a request that follows."""
        self.ready_ms = self.context.clock.now_ms()
        self._first_transfer, self.used = transfer, False

    def count_as_open_to(self, origin: Origin) -> None:
        self._opened.add(origin)

    def is_open_to(self, origin: Origin) -> bool:
        return origin in self._opened

    async def open_to(self, origin: Origin, transfer: Transfer, *, tls: bool) -> None:
        """Spends what the app would spend on connecting to the server. Raises ConditionError."""
        link = self.context.shaper.link
        waited_ms = self.context.clock.now_ms() - self.accepted_ms
        if link.offline and not self.hung:
            raise ConditionError(link.offline)
        transfer.enter("dns")
        await transfer.spend()
        if link.refusal:
            raise ConditionError(link.refusal)
        # An app that connected well ahead of its first request has already waited.
        if self._opened or waited_ms <= PROMPT_MS + link.profile.rtt_ms:
            transfer.enter("connect")
            await transfer.handshake(CONNECT)
            if tls:
                transfer.enter("tls")
                await transfer.handshake(TLS)
        self._opened.add(origin)

    def apply_effect(self, effect: ConnectionEffect) -> None:
        if self.spared:
            return
        fates = {
            activity: effect.fate_of(
                connected=activity.connected, streaming=activity.transfer.streaming
            )
            for activity in self.activities
        }
        idle = all(activity.idle for activity in fates)
        if "hang" in fates.values() or (not fates and effect.idle == "hang"):
            self.hung = True
            for activity in fates:
                activity.transfer.hang()
        elif any(fates.values()) or (idle and effect.idle == "drop"):
            for activity, fate in fates.items():
                activity.cut(fate if isinstance(fate, NetworkFailure) else BROKE_WITH_ANOTHER, "")
            self.reset(once_sent=bool(effect.streams))

    def on_network_change(self) -> None:
        for activity in list(self.activities):
            activity.on_network_change()
        self._fit_buffers()
        if self.on_link_change:
            self.on_link_change()

    def cancel(self, cause: str) -> None:
        for activity in list(self.activities):
            activity.cut(None, cause)
        self.reset()

    def reset(self, *, once_sent: bool = False) -> None:
        if once_sent:
            self.socket.reset_once_sent()
        else:
            self.socket.reset()
        if self.task:
            self.task.cancel()

    def close(self) -> None:
        self.socket.close()
        if self._servers:
            self._servers.close()

    def _fit_buffers(self) -> None:
        self.socket.limit_buffers(small=self.has_slow_uplink)

    def _break_if_idle(self) -> None:
        if self.moving and not self.activities:
            self.reset(once_sent=True)


def app_saw(error: AttemptErrorKind | None, *, before_request: bool) -> AttemptErrorKind | None:
    """What the app met, if not that error. All that the proxy can do to it is a reset."""
    met: AttemptErrorKind = "connect" if before_request else "reset"
    return None if error in (None, "abandoned", met) or (before_request and error == "tls") else met
