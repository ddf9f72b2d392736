"""A program that uses the released Python API, sandbox or Locust file keeps working."""

import json
import pkgutil
import subprocess
import sys
from importlib.util import find_spec

import httpx
import pytest

import retrylab
from conformance.toolchains import require
from released.internals import Sandbox
from released.observe import FIRST, RELEASES, fields_of, numbers_in, parameters_of, read_json

API = read_json(FIRST / "api.json")
# Added to the released file, so that its user makes one call and the run ends.
ONE_CALL = """

def end_the_run(user):
    import gevent

    gevent.spawn(user.environment.runner.quit)
    return 3600


Device.wait_time = end_the_run
"""


def assert_takes_the_same_calls(function, released):
    now = parameters_of(function)
    for position, parameter in enumerate(released):
        assert parameter in now
        assert parameter["kind"] == "KEYWORD_ONLY" or now[position] == parameter
    added = [parameter for parameter in now if parameter not in released]
    assert all(each["default"] or each["kind"].startswith("VAR_") for each in added)


@pytest.mark.parametrize("name", API)
def test_a_public_name_keeps_its_signature_and_members(name):
    assert name in retrylab.__all__
    now, released = getattr(retrylab, name), API[name]
    assert_takes_the_same_calls(now, released["parameters"])
    for base in released.get("bases", ()):
        assert issubclass(now, pkgutil.resolve_name(base))
    for method, parameters in released.get("methods", {}).items():
        assert_takes_the_same_calls(getattr(now, method), parameters)
    for attribute, access in released.get("attributes", {}).items():
        assert hasattr(now, attribute)
        assert access == "readable" or getattr(now, attribute).fset


async def test_the_transport_retries_and_logs_under_a_released_policy(serve):
    server, events = serve(503, 200), []
    policy = retrylab.load_policy(FIRST / "files" / "policy.json")
    transport = retrylab.RetryTransport(policy, log=events.append)
    async with httpx.AsyncClient(transport=transport) as client:
        response = await client.get(f"{server.url}/orders?shop=7")
        assert (response.status_code, len(server.seen)) == (200, 2)
        assert transport.breaker_state == "closed"
    first, second, call = events
    assert (type(first), type(call)) == (retrylab.AttemptEnded, retrylab.CallEnded)
    assert (first.label, first.number, first.status, second.status) == ("GET /orders", 1, 503, 200)
    assert call.outcome == "success"


def test_a_bad_policy_raises_a_value_error(tmp_path):
    (tmp_path / "bad.json").write_text('{"retry": {"maxRetries": -1}}')
    with pytest.raises(ValueError, match="maxRetries"):
        retrylab.load_policy(tmp_path / "bad.json")


async def test_the_sandbox_answers_as_it_did():
    async with Sandbox() as sandbox, httpx.AsyncClient(base_url=sandbox.url) as client:
        for released in read_json(FIRST / "sandbox.json"):
            request = released["request"]
            response = await client.request(**request)
            body = response.json() if response.content else {}
            assert response.status_code == released["status"], request
            assert all(name in response.headers for name in released["headers"]), request
            assert released["fields"].items() <= fields_of(body).items(), request
            assert released["numbers"].items() <= numbers_in(body).items(), request


@pytest.mark.toolchain
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_the_exported_locust_file_still_runs(release, serve, tmp_path, monkeypatch):
    require(find_spec("locust"), "Locust")
    server = serve(503, 503, 200)
    source = (release / "locustfile.py.txt").read_text("utf-8")
    (tmp_path / "locustfile.py").write_text(source + ONE_CALL, "utf-8")
    monkeypatch.setenv("RETRYLAB_SHOP", "7")
    monkeypatch.setenv("RETRYLAB_SECRET_AUTHORIZATION", "made-up-token")
    options = ("--headless", "--json", "--users=1", "--run-time=60s", f"--host={server.url}")
    command = [sys.executable, "-m", "locust", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    sent = [(seen.method, seen.target, seen.headers["Authorization"]) for seen in server.seen]
    assert sent == [("POST", "/orders?shop=7", "Bearer made-up-token")] * 3, done.stderr
    assert {seen.body for seen in server.seen} == {b'{"item": "tea"}'}
    [key] = {seen.headers["X-Request-Key"] for seen in server.seen}
    assert key
    rows = json.loads(done.stdout)
    counts = {row["method"]: (row["num_requests"], row["num_failures"]) for row in rows}
    assert counts == {"attempt": (3, 2), "call": (1, 0)}
