"""The Swift target. Its build includes code that was written against the released export."""

import errno
import sys
from functools import cache

import pytest

from conformance.policy_files import disagreements, loading_inputs
from conformance.random_cases import all_cases
from conformance.rule_cases import RULE_CASES
from conformance.swift_build import swift_command
from conformance.toolchains import exchange, needs_toolchain, play, side_by_side
from conformance.transcripts import mismatches
from conformance.version_2_cases import SWAP_CASES
from conformance.wire import serving
from conformance.wire_cases import CLIENT_CASES, client_cases_without

pytestmark = needs_toolchain

NEEDS_A_RESOLVER = ("an unknown host", "a host whose first address refuses")
KNOWN_DIFFERENCES = {
    "no resend on a reused connection": ".bodies has 3 items, not 2",
    "a POST that hangs in the handshake is retried": ".reason is 'unsafe', not 'exhausted'",
    "a server that resets in the handshake": ".reason is 'unsafe', not 'exhausted'",
}
HANDOVER = "a retry leaves the idle connections that a handover killed"
LEFT_OUT = (*NEEDS_A_RESOLVER, *KNOWN_DIFFERENCES)
SOCKET_RUNS = {
    "default": ("default", client_cases_without(*LEFT_OUT)),
    # On Linux, URLSession.flush does nothing, so an app's own session keeps its connections.
    "own-session": ("own-session", client_cases_without(*LEFT_OUT, HANDOVER)),
    "differences": ("default", [case for case in CLIENT_CASES if case.name in KNOWN_DIFFERENCES]),
}


def test_swift_matches_the_engine():
    cases = all_cases() + SWAP_CASES
    assert mismatches(cases, play(swift_command("scripted"), cases), names_origins=False) == []


def _mismatches_over_sockets(name):
    mode, cases = SOCKET_RUNS[name]
    with serving(cases) as wire:
        return wire.mismatches(play(swift_command("wire", mode), wire.cases))


@cache
def _socket_runs():
    return side_by_side(_mismatches_over_sockets, SOCKET_RUNS)


@pytest.mark.parametrize("mode", ["default", "own-session"])
def test_swift_matches_the_engine_over_sockets(mode):
    assert _socket_runs()[mode].result() == []


def test_dead_connections_are_left_when_urlsession_reports_the_cancellation_first():
    with serving([case for case in CLIENT_CASES if case.name == HANDOVER]) as wire:
        logs = play(swift_command("wire", "default"), wire.cases, {"CANCEL_SLOWLY": "1"})
        assert wire.mismatches(logs) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Apple's URLSession is another program")
def test_urlsession_differs_where_the_docs_say():
    found = _socket_runs()["differences"].result()
    assert {f"{name}: {difference}" for name, difference in KNOWN_DIFFERENCES.items()} <= set(found)


def test_from_json_agrees_with_retrylab():
    assert disagreements(exchange(swift_command("load"), loading_inputs())) == []


@pytest.mark.parametrize("domain", ["POSIXError", "NSPOSIXErrorDomain"])
def test_a_sockets_posix_errors_are_network_errors_and_others_reach_the_caller(domain):
    wanted = {
        errno.ECONNREFUSED: ("connect", False),
        errno.EHOSTUNREACH: ("connect", True),
        errno.ENETDOWN: ("offline", True),
        errno.ETIMEDOUT: ("timeout", True),
        errno.ECONNABORTED: ("reset", True),
        errno.ECONNRESET: ("reset", True),
        errno.ENOTCONN: ("reset", True),
        errno.EPIPE: ("reset", True),
        errno.ENOENT: (None, None),
    }
    events = exchange(swift_command("classify"), [{"domain": domain, "code": n} for n in wanted])
    assert [(event.get("error"), event.get("sent")) for event in events] == list(wanted.values())


def test_apples_codes_tell_a_hang_up_in_the_handshake_from_a_refusal():
    closed, alert = -9806, -9824
    errors = [{"domain": "URLError", "code": -1200, "stream_code": n} for n in (closed, alert)]
    events = exchange(swift_command("classify"), errors)
    assert [(each["error"], each["sent"]) for each in events] == [("connect", False), ("tls", True)]


def test_a_broken_rule_is_caught():
    logs = play(swift_command("scripted"), RULE_CASES, {"BREAK_A_RULE": "1"})
    found = mismatches(RULE_CASES, logs, names_origins=False)
    assert [line.partition(": ")[0] for line in found] == ["half open after exactly openMs"]
