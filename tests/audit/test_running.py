"""The times that a running probe takes from the proxy."""

import asyncio
from types import SimpleNamespace

import pytest

from retrylab.audit.model import failing_for_ever
from retrylab.audit.probes.plan import AuditSettings
from retrylab.audit.probes.running import RunningProbe
from retrylab.network.faults.aim import RequestTarget
from retrylab.protocols.messages import HttpRequest, Operation
from retrylab.proxy.hits import RequestEnding
from retrylab.record.model.entries import Attempt


@pytest.mark.parametrize("read_late_ms", [0, 30, 150])
async def test_reading_the_clock_late_after_an_answer_never_shortens_a_wait(read_late_ms):
    now_ms = 0
    running = RunningProbe(failing_for_ever(503), AuditSettings(), [], lambda: now_ms)
    for now_ms in (0, 200):
        ended = asyncio.get_running_loop().create_future()
        ended.set_result(
            RequestEnding(Attempt(now_ms, now_ms + read_late_ms, 503), "answered", 0, None)
        )
        times = {"start_ms": now_ms, "at_ms": now_ms, "reused_connection": False}
        read = {
            "request": HttpRequest.of("GET", "/", ()),
            "operation": Operation("", "http", False),
        }
        running.add(
            SimpleNamespace(
                ended=ended,
                target=RequestTarget("GET", "/"),
                body_complete=True,
                key_name="",
                **times,
                **read,
            )
        )
    assert (await running.run(None)).waits_ms == [200]
