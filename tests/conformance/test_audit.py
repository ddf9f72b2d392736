"""Seen from outside by `retrylab audit`, each export follows the policy that it was given."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from conformance.cases import policy
from conformance.kotlin_build import kotlin_command
from conformance.swift_build import swift_command, swift_file
from conformance.toolchains import needs_toolchain, run
from support.proxied import RETRYLAB

pytestmark = needs_toolchain

AGREED = policy(
    {"attemptMs": 1500, "totalMs": None},
    maxRetries=2,
    baseDelayMs=400,
    onStatus=[429, 503],
    unsafeMethods="keyed",
)
JVM_APPS = {"kotlin": "socket", "okhttp4": "retrofit", "ktor": "client"}
ASK_FOR_A_CALL = """
import os, socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as driver:
    driver.sendall(f"{os.environ['RETRYLAB_URL']}{sys.argv[2]}\\n".encode())
    driver.recv(1)
"""


def test_each_export_passes_an_audit_of_its_policy(serve, tmp_path):
    AGREED.save(file := tmp_path / "agreed.json")

    def audit(app):
        options = ("--upstream", serve(201).url, "--expect", file, "--patience=3000", "--repeats=2")
        command = (*RETRYLAB, "audit", "--json", *options, "--", *app, "/orders")
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        assert done.stdout, done.stderr[-2000:]
        result = json.loads(done.stdout)
        return result["differences"], result["observed"]["maxRetries"]

    apps = {"swift": swift_command("call", "default", swift_file(AGREED.to_json()), "POST")}
    with ExitStack() as stack:
        for build, mode in JVM_APPS.items():
            command = kotlin_command(build, "serve", mode, file, "POST")
            driver = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(driver.kill)
            port = str(int(driver.stdout.readline()))
            apps[build] = (sys.executable, "-S", "-c", ASK_FOR_A_CALL, port)
            run(*apps[build], "/warm-up", env={"RETRYLAB_URL": serve(201).url})
        # An audit mostly waits, so they run side by side.
        with ThreadPoolExecutor() as threads:
            found = dict(zip(apps, threads.map(audit, apps.values()), strict=True))
    assert found == dict.fromkeys(apps, ([], 2))
