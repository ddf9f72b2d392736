"""Exported locustfiles, run by Locust in processes of their own. All traffic is on loopback."""

import asyncio
import json
import os
import ssl
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest
import trustme

from conformance.cases import policy
from conformance.toolchains import HERE, play, require, side_by_side
from conformance.wire import serving
from conformance.wire_cases import CLIENT_CASES
from retrylab.codegen import generate
from retrylab.request.model import Auth, Body, Pair, Request, Tls
from retrylab.sandbox.server import Sandbox
from support.server import closed_port

pytestmark = [pytest.mark.toolchain, pytest.mark.timeout(180)]

LOCUST = (sys.executable, "-m", "locust", "-f", "locustfile.py")
USERS, CALLS_EACH = 4, 3
# The run ends when every user has made its calls, or else at --run-time.
BOUNDED = f"""
finished = []

@locust.events.init.add_listener
def quit_when_all_have_finished(environment, **_):
    def note(**_):
        finished.append(True)
        if len(finished) == {USERS}:
            import gevent
            gevent.spawn(environment.runner.quit)

    environment.runner.register_message("finished", note)

def pause(user):
    user.calls = getattr(user, "calls", 0) + 1
    if user.calls < {CALLS_EACH}:
        return 0.05
    runner = user.environment.runner
    if hasattr(runner, "_send_stats"):  # a master that quits waits only briefly for the last ones
        runner._send_stats()
    runner.send_message("finished")
    return 3600

Device.wait_time = pause
"""


@pytest.fixture(autouse=True)
def locust_installed():
    require(find_spec("locust"), "Locust")


def load_test(the_policy, request, *options, workers=0, env=None, folder=None):
    """Gives the exit code, (requests, failures) for each row of the statistics, and the log."""
    text = generate(the_policy, "locust", request).text
    options += ("--headless", "--only-summary", "--json", "--run-time", "60s")
    options += ("--users", str(USERS), "--spawn-rate", "100")
    port = str(closed_port())
    if workers:
        options += ("--master", "--master-bind-host", "127.0.0.1", "--master-bind-port", port)
        options += ("--expect-workers", str(workers), "--expect-workers-max-wait", "60")
    with ExitStack() as stack:
        folder = folder or stack.enter_context(tempfile.TemporaryDirectory())
        Path(folder, "locustfile.py").write_text(text + BOUNDED, "utf-8")
        where = {"cwd": folder, "env": os.environ | (env or {})}
        for _ in range(workers):
            joining = ("--worker", "--master-host", "127.0.0.1", "--master-port", port)
            worker = stack.enter_context(subprocess.Popen([*LOCUST, *joining], **where))
            stack.callback(worker.kill)
        done = subprocess.run(
            [*LOCUST, *options], **where, capture_output=True, text=True, timeout=150
        )
    rows = {
        f"{row['method']} {row['name']}": (row["num_requests"], row["num_failures"])
        for row in json.loads(done.stdout or "[]")
    }
    return done.returncode, rows, done.stderr


def test_the_user_matches_the_engine_over_sockets():
    with serving(CLIENT_CASES) as wire:
        logs = play((sys.executable, "-P", HERE / "locust_driver.py"), wire.cases)
        assert wire.mismatches(logs) == []


async def _placing_orders():
    request = Request(method="POST", url="{{sandbox}}/orders", body=Body(kind="json", text="{}"))
    keyed = policy(unsafeMethods="keyed")
    async with Sandbox() as sandbox, httpx.AsyncClient() as client:
        env = {"RETRYLAB_SANDBOX": sandbox.url}
        result = await asyncio.to_thread(load_test, keyed, request, workers=2, env=env)
        return *result, (await client.get(f"{sandbox.url}/orders")).json()["ordersThatExist"]


async def _opening_breakers():
    guarded = policy(breaker={"failureThreshold": 2}, maxRetries=2, baseDelayMs=20)
    request = Request(url="http://127.0.0.1:1/status/503")
    async with Sandbox() as sandbox:
        arguments = (guarded, request, "--host", sandbox.url)
        return await asyncio.to_thread(load_test, *arguments, workers=2)


@cache
def _runs():
    """A master and its workers spend most of their time waiting for each other."""
    with_variable = Request(url="http://127.0.0.1:1/{{userId}}")
    runs = {
        "orders": lambda: asyncio.run(_placing_orders()),
        "breakers": lambda: asyncio.run(_opening_breakers()),
        "--host": lambda: load_test(policy(), Request(url="")),
        "Set RETRYLAB_USER_ID": lambda: load_test(policy(), with_variable, workers=2),
    }
    return side_by_side(lambda name: runs[name](), runs)


def test_two_workers_place_one_order_for_each_call():
    code, rows, log, orders = _runs()["orders"].result()
    assert rows == {"call POST /orders": (12, 0), "attempt POST /orders": (12, 0)}, log
    assert (code, orders) == (0, 12)


def test_each_user_on_two_workers_has_its_own_breaker():
    _, rows, log = _runs()["breakers"].result()
    # Each user makes two calls of three attempts, and its third call is refused.
    assert rows == {"call GET /status/503": (12, 12), "attempt GET /status/503": (24, 24)}, log


def test_credentials_come_from_the_environment_and_tls_is_checked(tmp_path, monkeypatch, serve):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("client").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    server = serve(503, 200, tls=context)
    request = Request(
        url=f"{server.url}/me?api_key=typed-key",
        headers=(Pair("X-Trace", "{{uuid}}"),),
        auth=Auth(kind="bearer", token="typed-token"),
        tls=Tls(ca_file="ca.pem", client_cert="me.pem"),
    )
    monkeypatch.setenv("RETRYLAB_SECRET_AUTH", "real-token")
    monkeypatch.setenv("RETRYLAB_SECRET_URL", "real key")
    _, rows, log = load_test(policy(baseDelayMs=20), request, folder=tmp_path)
    assert rows == {"call GET /me": (12, 0), "attempt GET /me": (13, 1)}, log
    sent = {(seen.target, seen.headers["Authorization"]) for seen in server.seen}
    assert sent == {("/me?api_key=real%20key", "Bearer real-token")}
    assert len({seen.headers["X-Trace"] for seen in server.seen}) == 12
    assert "real" not in log


@pytest.mark.parametrize("advice", ["--host", "Set RETRYLAB_USER_ID"])
def test_a_missing_setting_stops_the_run_and_is_named(advice):
    code, rows, log = _runs()[advice].result()
    assert (code, rows) == (2, {})
    assert advice in log
    assert "--run-time limit reached" not in log
