"""RetryTransport, through the same cases as the generated code."""

import asyncio
import socket

from conformance.python_driver import Play, play_scripted
from conformance.random_cases import all_cases
from conformance.transcripts import mismatches
from conformance.wire import serving
from conformance.wire_cases import REDIRECT_CASES, client_cases_without


def test_the_transport_matches_the_engine():
    assert mismatches(all_cases(), [play_scripted(case) for case in all_cases()]) == []


async def test_the_transport_matches_the_engine_over_sockets(monkeypatch):
    def unknown(*_arguments, **_options):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr("urllib.request.getproxies", dict)
    # httpx's client follows a redirect above the transport, as a new call. tests/client has that.
    cases = client_cases_without("a host whose first address refuses", *REDIRECT_CASES)
    with serving(cases) as wire:
        monkeypatch.setattr(socket, "getaddrinfo", unknown)
        logs = await asyncio.gather(*(Play(case).on_the_wire() for case in wire.cases))
        assert wire.mismatches(logs) == []
