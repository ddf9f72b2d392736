"""Who may connect to the proxy, and which addresses are this machine's."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

from retrylab.proxy.hosts import IpAddress
from retrylab.proxy.settings import ProxySettings
from retrylab.proxy.state import StateReporter

_WAIT_FOR_ANSWER_S = 120
_MAX_WAITING_ADDRESSES = 10
_MAX_WAITING_CONNECTIONS = 100


class AccessList:
    """Decides about every address but loopback, which is always let in."""

    def __init__(
        self, settings: ProxySettings, state: StateReporter, note: Callable[[str], None]
    ) -> None:
        self._settings = settings
        self._state = state
        self._note = note
        self._answers: dict[str, bool] = {}
        self._questions: dict[str, asyncio.Event] = {}
        self._waiting_connections = 0

    async def admits(self, address: IpAddress) -> bool:
        """If the user is to be asked, this waits for the answer, and nothing is read meanwhile."""
        name = str(address)
        listed = any(address in allowed for allowed in self._settings.allowed)
        if name not in self._answers and not listed and self._settings.ask:
            await self._ask(name)
            if name not in self._answers:
                return False
        if self._answers.get(name, listed):
            return True
        self._state.add("denied", name)
        self._note(f"{name} tried to connect and was disconnected, because it is not allowed in.")
        return False

    def answer(self, address: str, *, allowed: bool) -> None:
        self._answers[address] = allowed
        self._state.remove("waiting", address)
        if allowed:
            self._state.remove("denied", address)
        if question := self._questions.pop(address, None):
            question.set()

    async def _ask(self, address: str) -> None:
        if address not in self._questions and len(self._questions) < _MAX_WAITING_ADDRESSES:
            self._questions[address] = asyncio.Event()
            self._state.add("waiting", address)
        question = self._questions.get(address)
        if question and self._waiting_connections < _MAX_WAITING_CONNECTIONS:
            self._waiting_connections += 1
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(question.wait(), _WAIT_FOR_ANSWER_S)
            finally:
                self._waiting_connections -= 1


def is_private_to_this_machine(address: IpAddress) -> bool:
    """Whether a client on another machine could not reach it without the proxy's help."""
    return address.is_loopback or address.is_link_local or address.is_unspecified


def is_this_machine(address: IpAddress) -> bool:
    """A socket can be bound only to one of the machine's own addresses."""
    if address.is_loopback or address.is_unspecified:
        return True
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.bind((str(address), 0))
        return True
    return False


def network_addresses() -> list[str]:
    """This machine's IPv4 addresses that a phone might reach, the likeliest first."""
    import ifaddr

    found = (each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips)
    usable = (ip for ip in found if isinstance(ip, str) and not ip.startswith(("127.", "169.254.")))
    # Home and office networks mostly use the first two ranges, and containers the third.
    return sorted(usable, key=lambda ip: (not ip.startswith("192.168."), not ip.startswith("10.")))
