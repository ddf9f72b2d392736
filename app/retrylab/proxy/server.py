"""The proxy as a whole: starting it, steering it while it runs, and ending it."""

import asyncio
import socket
from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.network.conditions.definition import ConnectionEffect
from retrylab.network.faults.rule import FaultRule
from retrylab.network.scenario import Scenario, Step
from retrylab.protocols.graphql import load_parser
from retrylab.protocols.rules import Rules
from retrylab.protocols.templates import PathTemplates
from retrylab.proxy import limits
from retrylab.proxy.context import ProxyContext
from retrylab.proxy.hits import OnHit, ProxyFaults
from retrylab.proxy.hosts import Origin, address_of, parse_host_pattern
from retrylab.proxy.recording.recorder import ProxyRecorder
from retrylab.proxy.relay.connection import PROMPT_MS, AppConnection
from retrylab.proxy.relay.serving import serve_app
from retrylab.proxy.routing.access import AccessList, network_addresses
from retrylab.proxy.routing.certificates import CertificateAuthority
from retrylab.proxy.routing.dialer import OUT_OF_SOCKETS
from retrylab.proxy.routing.own_pages import (
    NOT_FOUND,
    ControlApi,
    misdirected_answer,
    send_own_answer,
    setup_answer,
)
from retrylab.proxy.routing.router import OwnService
from retrylab.proxy.settings import EVERY_ADDRESS, LOOPBACK, ProxySettings, Upstream
from retrylab.proxy.state import ProxyState, StateReporter
from retrylab.record.model.events import Event
from retrylab.record.model.run import Run
from retrylab.runtime.open_files import max_connections
from retrylab.runtime.seed import new_seed
from retrylab.wire.http1 import read_request_head
from retrylab.wire.listener import Listener
from retrylab.wire.messages import BadRequestError, RequestHead
from retrylab.wire.sockets import discard_unsent_on_close
from retrylab.wire.stream import SocketStream

STOPPED = "the proxy was stopped"
_EVERYWHERE = (EVERY_ADDRESS, "::")
_SILENT_CONNECTION_S = 0.5  # how long a refused connection is given to send its request


class ProxyServer:
    """Make it on any thread, and then use it only on the event loop that runs `start`.

    `async with` starts and closes it. `emit` gets the events of the run, and `on_state` each new
    state. Making it raises InputError if the CA cannot be read or saved.
    """

    def __init__(
        self,
        settings: ProxySettings,
        emit: Callable[[Event], None] | None = None,
        *,
        on_state: Callable[[ProxyState], None] | None = None,
        scenario: Scenario | None = None,
        seed: int | None = None,
    ) -> None:
        self.settings = settings
        self.url = self.control_url = ""
        self._scenario = scenario
        self._control = ControlApi(self.change, lambda: self.run)
        self._context = context = ProxyContext(
            settings,
            CertificateAuthority.in_folder(home()),
            StateReporter(on_state),
            partial(ProxyRecorder, emit=emit, secrets=[self._control.token]),
        )
        context.seed = new_seed() if seed is None else seed
        context.shaper.listeners[self._apply_effect] = None
        context.on_network_change = self._on_network_change
        self._access = AccessList(settings, context.state, context.note)
        self._connections: dict[AppConnection, None] = {}
        self._listeners: list[Listener] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._max_connections = 0
        self._accepting = True
        self._resources = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def run(self) -> Run:
        """The run so far. Another thread needs its `snapshot`."""
        self._context.recorder.catch_up()
        return self._context.recorder.run

    @property
    def state(self) -> ProxyState:
        return self._context.state.current

    @property
    def unrecorded(self) -> int:
        """How many requests came once the run was full."""
        return self._context.recorder.dropped

    @property
    def may_have_been_bypassed(self) -> bool:
        """Whether the app may have sent requests straight to the server, unseen."""
        return self._context.bypass.may_have_been_bypassed

    @property
    def port(self) -> int:
        return self._context.router.port

    @property
    def ca_path(self) -> Path:
        return self._context.authority.path

    @property
    def urls_for_other_devices(self) -> list[str]:
        """The likeliest first. In forward mode, each also serves the page that offers the CA."""
        if not self.settings.open_to_others:
            return []
        hosts = network_addresses() if self.settings.host in _EVERYWHERE else [self.settings.host]
        return [f"http://{Origin('http', host, self.port).host_and_port}" for host in hosts]

    def now_ms(self) -> float:
        """On the run's clock, which stands at 0 until the first connection."""
        return self._context.recorder.now_ms()

    async def start(self, sandbox_url: str = "") -> None:
        """Raises InputError. `sandbox_url` is what {{sandbox}} in the upstream stands for."""
        settings, router = self.settings, self._context.router
        async with AsyncExitStack() as resources:
            if settings.upstream:
                router.upstream = Upstream.parse(settings.upstream, sandbox_url)
            resources.push_async_callback((apps := Listener(settings.host, settings.port)).close)
            resources.push_async_callback((control := Listener(LOOPBACK, 0)).close)
            listeners = self._listeners = [apps]
            if settings.open_to_others and settings.host not in _EVERYWHERE:
                listeners.append(Listener(LOOPBACK, apps.port))  # this machine is always let in
                resources.push_async_callback(listeners[-1].close)
            router.port, router.control_port = apps.port, control.port
            if router.upstream and router.is_proxy(router.upstream.origin):
                raise InputError("is the proxy's own address; name the app's server", "upstream")
            if settings.hosts or (router.upstream and router.upstream.origin.scheme == "https"):
                for http2 in (False, True):  # reading the trust store would delay a request
                    settings.server_tls(http2=http2)
            self._resources = resources.pop_all()
        own_host = LOOPBACK if settings.open_to_others else settings.host
        self.url = f"http://{Origin('http', own_host, apps.port).host_and_port}"
        self.control_url = f"http://{LOOPBACK}:{control.port}/{self._control.token}"
        load_parser()
        self._max_connections = max_connections(limits.MAX_CONNECTIONS)
        if warning := self._context.authority.warning:
            self._context.note(warning)
        self.play(self._scenario)
        out_of_sockets = partial(self._context.note, OUT_OF_SOCKETS)
        for listener in listeners:
            listener.start(self._accept_app, out_of_sockets)
        control.start(lambda sock, _: self._spawn(self._serve_control(sock)), out_of_sockets)

    def note(self, text: str) -> None:
        self._context.note(text)

    def change(self, step: Step) -> None:
        self._context.player.by_hand(step)

    def play(self, scenario: Scenario | None) -> None:
        """It takes the place of any other. Before the first connection, it waits for that."""
        self._context.play(scenario)

    def watch(self, pattern: str) -> None:
        """Raises InputError. Tunnels to that host are reset, so that the app connects again."""
        context = self._context
        context.router.hosts.patterns.append(parse_host_pattern(pattern))
        for host in context.state.current.unread_hosts:
            if host in context.router.hosts:
                context.state.remove("unread_hosts", host)
        for connection in list(self._connections):
            if connection.unread_host and connection.unread_host in context.router.hosts:
                connection.reset()

    def admit(self, address: str, *, allowed: bool) -> None:
        """Answers for an address that is waiting, or changes an earlier answer."""
        self._access.answer(address, allowed=allowed)
        for connection in list(self._connections):
            if not allowed and connection.remote and connection.client == address:
                connection.cancel("its device was shut out")

    @property
    def fault_rules(self) -> tuple[FaultRule, ...]:
        return self._context.faults.rules

    def set_faults(self, rules: Iterable[FaultRule], on_hit: OnHit = lambda _: None) -> None:
        """These replace any earlier rules, and are counted afresh.

        They are tried in order as each watched request arrives, unless a condition answers it.
        """
        self._context.faults = ProxyFaults(rules, on_hit)
        self._on_network_change()

    def mark_as_audit(self, *, on: bool) -> None:
        """Calls that begin meanwhile are recorded, but left out of the run's figures."""
        self._context.recorder.catch_up()
        self._context.recorder.calls.in_audit = on

    def end_calls(self) -> None:
        """No later request joins an earlier call, for a caller that knows them to be over."""
        self._context.recorder.catch_up()
        self._context.recorder.calls.grouper.forget_calls()

    def use_rules(self, rules: Rules) -> None:
        """They apply to the calls so far as well."""
        self.settings = replace(self.settings, rules=rules)
        self._context.recorder.apply_rules(rules)

    def expect(self, templates: PathTemplates, poll_gaps_ms: Mapping[str, float]) -> None:
        """What earlier runs showed: which path segments are IDs, and the pace of each poll."""
        self._context.operations.templates = templates
        self._context.known_gaps_ms.update(poll_gaps_ms)

    def masked(self, text: str) -> str:
        """Also hides the credentials that this run's traffic has shown."""
        return self._context.recorder.masker.text(text, set())

    def clear(self) -> None:
        """Begins another run, whose clock starts with the next request. Connections stay open."""
        self._context.end_run()
        self._context.begin_another_run()
        self._accepting = True

    async def settle(self, within_s: float = 0.25) -> None:
        """Gives attempts in flight this long to end, as those of an app that has just quit do."""
        with suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                await asyncio.sleep(0.01)
                while self._context.recorder.running:  # noqa: ASYNC110
                    await asyncio.sleep(0.005)

    def end_run(self, cause: str = STOPPED) -> None:
        """Cancels the attempts in flight, ends every connection, and takes none until `clear`."""
        self._accepting = False
        for connection in list(self._connections):
            connection.cancel(cause)
        self._context.end_run()

    async def close(self, cause: str = STOPPED) -> None:
        """Ends the run and frees the port."""
        context = self._context
        self.end_run(cause)
        context.player.close()
        await self._resources.aclose()
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)
        for each in list(context.sockets):
            each.end_now()
        await asyncio.sleep(0)  # sockets close on the loop's next turn

    def _accept_app(self, sock: socket.socket, peer: str) -> None:
        if self._accepting and len(self._tasks) < self._max_connections:
            self._spawn(self._serve_app(sock, peer))
            return
        _turn_away(sock)
        self._context.note(
            f"RetryLab itself reset some new connections, because {self._max_connections:,} were "
            "open, which is its limit on this computer. Those failures are not the network's."
        )

    async def _serve_app(self, sock: socket.socket, peer: str) -> None:
        context, address = self._context, address_of(peer)
        assert address
        try:
            own_address = str(address_of(sock.getsockname()[0]))
            remote = not address.is_loopback
            if remote and not await self._access.admits(address):
                _turn_away(sock)
                return
            accepted_ms = context.clock.now_ms()
            app = await SocketStream.around(sock, context.sockets)
        except OSError:
            sock.close()
            return
        except asyncio.CancelledError:
            _turn_away(sock)
            raise
        if not self._accepting:  # the run ended meanwhile
            app.reset()
            return
        connection = AppConnection(context, app, str(address), accepted_ms, remote=remote)
        connection.task = asyncio.current_task()
        self._connections[connection] = None
        context.state.add("clients", connection.client)
        loop, link = asyncio.get_running_loop(), context.shaper.link
        if not context.clock.started:  # it may yet turn out to be a control request
            loop.call_later(PROMPT_MS / 1000, self._start_run_with, connection)
        if link.offline or link.refusal:
            loop.call_later(_SILENT_CONNECTION_S, self._reset_if_unused, connection)
        try:
            await serve_app(connection, own_address, self._serve_own)
        finally:
            self._start_run_with(connection)
            self._connections.pop(connection, None)
            connection.close()

    def _start_run_with(self, connection: AppConnection) -> None:
        on_the_link = connection in self._connections and not connection.used
        if on_the_link and self._context.router.watches_everything:
            self._context.start_run(connection.accepted_ms)

    def _reset_if_unused(self, connection: AppConnection) -> None:
        link = self._context.shaper.link
        if (
            connection in self._connections
            and not connection.used
            and (link.offline or link.refusal)
        ):
            connection.reset()

    async def _serve_own(
        self, connection: AppConnection, service: OwnService, head: RequestHead | None
    ) -> None:
        self._connections.pop(connection, None)  # so that no condition acts on it
        if head := head or await read_request_head(connection.socket):
            if service == "setup":
                answer = setup_answer(head, self._context.authority)
            elif service == "misdirected":
                answer = misdirected_answer(head, self._context.note)
            elif connection.remote:
                answer = NOT_FOUND
            else:
                answer = await self._control.answer(head, connection.socket)
            await send_own_answer(answer, head, connection.socket)

    async def _serve_control(self, sock: socket.socket) -> None:
        with suppress(OSError):
            client = await SocketStream.around(sock, self._context.sockets)
            with suppress(BadRequestError):
                if head := await read_request_head(client):
                    await send_own_answer(await self._control.answer(head, client), head, client)
            client.close()

    def _apply_effect(self, effect: ConnectionEffect) -> None:
        if effect != ConnectionEffect():
            for connection in list(self._connections):
                connection.apply_effect(effect)

    def _on_network_change(self) -> None:
        context = self._context
        refused = context.shaper.link.conditions.connections == "refused"
        closed = refused and context.bypass.lets_port_close()
        for listener in self._listeners:
            listener.refuse(closed)
        if closed and self._accepting:  # no first connection can come to start the scenario
            context.start_run(context.clock.now_ms())
        for connection in list(self._connections):
            connection.on_network_change()

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if not task.cancelled():
            task.result()  # a fault of ours goes to the loop's exception handler


def _turn_away(sock: socket.socket) -> None:
    discard_unsent_on_close(sock)
    sock.close()
