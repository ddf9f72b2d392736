"""The times that a running probe takes from the proxy."""

import asyncio
from types import SimpleNamespace

import pytest

from retrylab.audit.model import failing_for_ever
from retrylab.audit.probes.plan import AuditSettings
from retrylab.audit.probes.running import RunningProbe
from retrylab.network.faults.aim import RequestTarget
from retrylab.proxy.hits import RequestEnding


@pytest.mark.parametrize("read_late_ms", [0, 30, 150])
async def test_reading_the_clock_late_after_an_answer_never_shortens_a_wait(read_late_ms):
    now_ms = 0
    running = RunningProbe(failing_for_ever(503), AuditSettings(), [], lambda: now_ms)
    for now_ms in (0, 200):
        ended = asyncio.get_running_loop().create_future()
        ended.set_result(
            RequestEnding(now_ms + read_late_ms, "answered", 503, None, "", 0, 1, None)
        )
        times = {"start_ms": now_ms, "at_ms": now_ms}
        running.add(
            SimpleNamespace(
                ended=ended, target=RequestTarget("GET", "/"), body_complete=True, **times
            )
        )
    assert (await running.run(None)).waits_ms == [200]
