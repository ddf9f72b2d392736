"""What a user must know about a running proxy, beyond the run that it records."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from retrylab.proxy.limits import MAX_LISTED

StateList = Literal["clients", "read_hosts", "unread_hosts", "refusing_hosts", "waiting", "denied"]


@dataclass(frozen=True)
class ProxyState:
    """Each list is in the order in which its entries were first seen."""

    clients: tuple[str, ...] = ()  # addresses that have connected. Empty while nothing has
    read_hosts: tuple[str, ...] = ()  # a request to each of these was recorded
    unread_hosts: tuple[str, ...] = ()  # these pass through unread, because they are not watched
    refusing_hosts: tuple[str, ...] = ()  # the app refused our certificate for these
    waiting: tuple[str, ...] = ()  # addresses that want in, and wait for `ProxyServer.admit`
    denied: tuple[str, ...] = ()  # addresses that were disconnected


class StateReporter:
    def __init__(self, on_change: Callable[[ProxyState], None] | None) -> None:
        self.current = ProxyState()
        self._on_change = on_change

    def add(self, name: StateList, entry: str) -> None:
        entries = getattr(self.current, name)
        if entry not in entries and len(entries) < MAX_LISTED:
            self._set({name: (*entries, entry)})

    def remove(self, name: StateList, entry: str) -> None:
        if entry in (entries := getattr(self.current, name)):
            self._set({name: tuple(each for each in entries if each != entry)})

    def _set(self, changes: dict[str, Any]) -> None:
        self.current = replace(self.current, **changes)
        if self._on_change:
            self._on_change(self.current)
