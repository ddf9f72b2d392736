"""The gRPC export, with grpcio as client and server."""

import json
import socket
import subprocess
from itertools import pairwise

import pytest

from conformance.toolchains import needs_toolchain
from native.builds import DRIVERS, Build, python_with_libraries
from native.grpc_cases import GRPC_CASES
from native.http_cases import policy
from support.server import Server

pytestmark = needs_toolchain
SLACK_MS = 1500  # for a busy machine


@pytest.fixture(scope="module")
def played():
    policies = [case.policy for case in GRPC_CASES]
    build = Build.of_policies("grpc", policies)
    command = (*python_with_libraries(), DRIVERS / "grpc_server.py")
    with (
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as server,
        socket.socket() as closed,
    ):
        print(json.dumps([case.script for case in GRPC_CASES]), file=server.stdin, flush=True)
        closed.bind(("127.0.0.1", 0))
        ports = {"up": int(server.stdout.readline()), "closed": closed.getsockname()[1]}
        jobs = [
            f"{n}"
            + f" POST=http://127.0.0.1:{ports[case.server]}/test.{case.service}/Case{n}"
            * len(case.results)
            for n, case in enumerate(GRPC_CASES)
        ]
        calls = build.play(jobs)
        seen = json.loads(server.communicate()[0])
    return {case.name: found for case, *found in zip(GRPC_CASES, calls, seen, strict=True)}


@pytest.mark.parametrize("case", GRPC_CASES, ids=lambda case: case.name)
def test_the_config_does_what_the_policy_or_its_notes_say(played, case):
    calls, seen = played[case.name]
    assert ([call["result"] for call in calls], len(seen)) == (case.results, case.requests)
    assert case.lasts_ms[0] <= calls[-1]["ms"] <= case.lasts_ms[1]
    assert not [name for request in seen for name in request["headers"] if "key" in name]
    if case.waits_ms:
        for (before, after), delay_ms in zip(pairwise(seen), case.waits_ms, strict=True):
            assert (
                0.8 * delay_ms - 2 <= after["at_ms"] - before["at_ms"] <= 1.2 * delay_ms + SLACK_MS
            )


def test_retries_after_a_failed_connection_do_not_connect_again():
    build = Build.of_policies("grpc", [policy(maxRetries=4)])
    with Server(lambda _sock, _seen: None) as server:  # it hangs up on HTTP/2's preface
        [[call]] = build.play([f"0 POST={server.url}/test.Cases/Any"])
    assert (call["result"], server.connections) == ("UNAVAILABLE", 1)
