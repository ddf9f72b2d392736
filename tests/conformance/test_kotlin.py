"""The three Kotlin targets. Their builds include code written against the released exports."""

from functools import cache

import pytest

from conformance.cases import Case, call, policy
from conformance.kotlin_build import FAULTS, kotlin_command
from conformance.policy_files import disagreements, loading_inputs
from conformance.random_cases import all_cases
from conformance.rule_cases import RULE_CASES
from conformance.toolchains import exchange, needs_toolchain, play, side_by_side
from conformance.transcripts import mismatches
from conformance.version_2_cases import SWAP_CASES
from conformance.wire import serving
from conformance.wire_cases import CLIENT_CASES, REDIRECT_CASES, client_cases_without

pytestmark = needs_toolchain

OKHTTP_MODES = ("client", "changed-later", "retrofit", "await")
CLIENTS = [
    ("kotlin", "socket"),
    ("ktor", "client"),
    *(("okhttp5", mode) for mode in OKHTTP_MODES),
    *(("okhttp4", mode) for mode in OKHTTP_MODES[1:3]),
]
LEFT_OUT = {
    # Its driver is a bare socket.
    "kotlin": (
        "an unknown host",
        "a host whose first address refuses",
        "a failure inside a compressed 200",
        *REDIRECT_CASES,
    ),
    # Ktor follows a redirect only for GET and HEAD.
    "ktor": ("a redirected POST counts as sent",),
}


@pytest.mark.parametrize("build", ["kotlin", "okhttp5", "ktor"])
def test_the_export_matches_the_engine(build):
    cases = all_cases() + SWAP_CASES
    assert mismatches(cases, play(kotlin_command(build, "scripted"), cases)) == []


def _mismatches_over_sockets(client):
    build, mode = client
    with serving(client_cases_without(*LEFT_OUT.get(build, ()))) as wire:
        return wire.mismatches(play(kotlin_command(build, "wire", mode), wire.cases))


@cache
def _socket_runs():
    return side_by_side(_mismatches_over_sockets, CLIENTS, at_once=3)


@pytest.mark.parametrize("client", CLIENTS, ids="-".join)
def test_the_export_matches_the_engine_over_sockets(client):
    assert _socket_runs()[client].result() == []


def test_from_json_agrees_with_retrylab():
    results = exchange(kotlin_command("kotlin", main="Loading"), loading_inputs())
    assert disagreements(results) == []


@pytest.mark.parametrize(("build", "mode"), [("okhttp4", "retrofit"), ("ktor", "client")])
def test_waiting_calls_hold_no_threads(build, mode):
    patient = policy({"attemptMs": 60_000, "totalMs": None}, baseDelayMs=9e5, maxDelayMs=9e5)
    with serving([Case("waiting", patient, (call(503),) * 200)]) as wire:
        [counts] = play(kotlin_command(build, "threads", mode), wire.cases)
    assert counts["waiting"] == 200
    assert counts["threads"] <= 5


def test_each_broken_rule_is_caught():
    found = mismatches(RULE_CASES, play(kotlin_command("faulty", "scripted"), RULE_CASES))
    with serving([case for case in CLIENT_CASES if case.name in FAULTS]) as wire:
        found += wire.mismatches(play(kotlin_command("faulty", "wire", "client"), wire.cases))
    assert FAULTS.keys() <= {line.partition(": ")[0] for line in found}
