"""Seen from outside by `retrylab audit`, each export follows the policy that it was given."""

import json
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

import pytest

from conformance.kotlin_build import kotlin_command
from conformance.swift_build import swift_command, swift_file
from conformance.toolchains import built_once, needs_toolchain, run, side_by_side
from native.http_builds import AUDITED, build
from native.http_cases import HTTP_TARGETS
from support.proxied import RETRYLAB
from support.server import Server

pytestmark = needs_toolchain

KOTLIN_MODES = {"kotlin": "socket", "okhttp4": "retrofit", "ktor": "client"}
EXPORTS = (*KOTLIN_MODES, "swift", *HTTP_TARGETS)
ASK_FOR_A_CALL = """
import os, socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as driver:
    driver.sendall(f"{os.environ['RETRYLAB_URL']}{sys.argv[2]}\\n".encode())
    driver.recv(1)
"""


def _policy_file():
    return built_once({"policy.json": AUDITED.to_json()}, (), lambda _: None) / "policy.json"


def _driver(export):
    if export == "swift":
        return swift_command("call", "default", swift_file(AUDITED.to_json()), "POST")
    if export in KOTLIN_MODES:
        return kotlin_command(export, "serve", KOTLIN_MODES[export], _policy_file(), "POST")
    return *build(export).command, "serve", "0", "POST"


@contextmanager
def _app(export):
    """A command that makes one call. Only Swift starts quickly enough to start for each probe."""
    if export == "swift":
        yield _driver(export)
        return
    with subprocess.Popen(_driver(export), stdout=subprocess.PIPE) as driver:
        try:
            app = (sys.executable, "-S", "-c", ASK_FOR_A_CALL, str(int(driver.stdout.readline())))
            with Server(503, 201) as server:
                run(*app, "/warm-up", env={"RETRYLAB_URL": server.url})
            yield app
        finally:
            driver.kill()


def _audit(export):
    with _app(export) as app, Server(201) as server:
        options = ("--upstream", server.url, "--expect", _policy_file())
        options += ("--patience=3000", "--repeats=2", "--json")
        command = (*RETRYLAB, "audit", *options, "--", *app, "/orders")
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert done.stdout, done.stderr[-2000:]
    return json.loads(done.stdout) | {"exit_code": done.returncode, "orders": len(server.seen)}


@cache
def _audits():
    drivers = side_by_side(_driver, EXPORTS)  # first, so that no compiler slows an audit
    return side_by_side(lambda export: drivers[export].result() and _audit(export), EXPORTS)


@pytest.mark.parametrize("export", EXPORTS)
def test_the_export_passes_an_audit_of_its_policy(export):
    result = _audits()[export].result()
    assert (result["differences"], result["exit_code"], result["orders"]) == ([], 0, 1)
    wanted = {"maxRetries": 2, "onStatus": [429, 503], "resendsWrites": "keyed"}
    wanted |= dict.fromkeys(("jitter", "onReset", "onTimeout", "retryAfter"), True)
    assert {field: result["observed"][field] for field in wanted} == wanted
