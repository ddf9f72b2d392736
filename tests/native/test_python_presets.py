"""The urllib3 and botocore presets, against those libraries."""

import json

import pytest

from conformance.toolchains import needs_toolchain, run
from native.builds import DRIVERS, python_with_libraries
from native.library_defaults import PROBED_STATUSES
from retrylab.policy.budget import Budget
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import PRESETS
from support.server import answer, raw

pytestmark = needs_toolchain
ERROR = b"<ErrorResponse><Error><Code>Other</Code></Error></ErrorResponse>"


@pytest.fixture(autouse=True)
def no_aws_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def waits_of(library, *calls):
    printed = run(*python_with_libraries(), DRIVERS / "python_defaults.py", library, *calls)
    return list(map(json.loads, printed.splitlines()))


@pytest.mark.parametrize("key", ["urllib3", "botocore"])
def test_a_preset_retries_what_its_library_does_and_waits_as_long(serve, key):
    retry = PRESETS.resolve(key).retry
    servers = {status: serve(answer(status, ERROR)) for status in PROBED_STATUSES}
    reset, write = serve(raw(b"")), serve(raw(b""))
    others = (f"GET={server.url}" for server in servers.values())
    waits, *_ = waits_of(key, f"GET={reset.url}", f"POST={write.url}", *others)
    assert {status: len(server.seen) - 1 for status, server in servers.items()} == {
        status: retry.max_retries * (status in retry.on_status) for status in servers
    }
    assert len(reset.seen) == retry.max_retries + 1
    assert (len(write.seen) > 1) == (retry.unsafe_methods == "always")
    assert waits == pytest.approx([wait.most_ms for wait in wait_ranges(retry) if wait.most_ms])


def test_botocores_quota_and_the_presets_budget_hold_as_many_retries(serve):
    server, budget = serve(answer(503, b"")), Budget(PRESETS.resolve("botocore").budget)
    retries = sum(map(len, waits_of("botocore", *[f"POST={server.url}"] * 20)))
    for _ in range(retries):
        budget.take()
    assert budget.allows_retry
    budget.take()
    assert (retries, budget.allows_retry) == (35, False)
