"""Plays a case through RetryTransport and a real httpx client."""

import asyncio
import selectors
import socket
import ssl
from collections import Counter
from dataclasses import asdict
from datetime import timedelta
from itertools import cycle

import httpx

import retrylab
from conformance.cases import EPOCH
from conformance.wire import BODY

_TYPES = {
    retrylab.AttemptEnded: "attempt",
    retrylab.CallEnded: "call",
    retrylab.BreakerChanged: "breaker",
}
_ERRORS = {
    "dns": lambda: httpx.ConnectError(socket.gaierror()),
    "connect": lambda: httpx.ConnectError(ConnectionRefusedError()),
    "tls": lambda: httpx.ConnectError(ssl.SSLCertVerificationError()),
    "timeout": lambda: httpx.ReadTimeout(""),
    "reset": lambda: httpx.ReadError(""),
}


class _JumpingSelector(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits, and no timer is left"
        self.now += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    """Jumps to the next timer when it would otherwise wait."""

    def __init__(self):
        self._jumping = _JumpingSelector()
        super().__init__(self._jumping)
        self._clock_resolution = 1e-9  # on Windows it is 15 ms, and would fire timers early

    def time(self):
        return self._jumping.now


def play_scripted(case):
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(Play(case).scripted())


class Play:
    def __init__(self, case):
        self._case = case
        self._events = [{"type": "name", "name": case.policy.name}]
        self._attempts_made = Counter()

    async def scripted(self):
        loop, network = asyncio.get_running_loop(), httpx.MockTransport(self._answer)
        transport = retrylab.RetryTransport(self._case.policy, log=self._log, transport=network)
        transport._device.chance = cycle(self._case.draws).__next__
        transport._device.date = lambda: EPOCH + timedelta(seconds=loop.time())
        await self._run(transport)
        await asyncio.sleep(24 * 3600)
        transport.breaker_state  # noqa: B018 - reading it logs a change that is due
        return self._events

    async def on_the_wire(self):
        await self._run(retrylab.RetryTransport(self._case.policy, log=self._log))
        return self._events

    def _log(self, event):
        self._events.append({"type": _TYPES[type(event)], **asdict(event)})

    async def _run(self, transport):
        loop = asyncio.get_running_loop()
        for step in self._case.steps:
            loop.call_later(step.at_ms / 1000, setattr, transport, step.hook, step.value)
        async with httpx.AsyncClient(transport=transport) as client, asyncio.TaskGroup() as tasks:
            for index, script in enumerate(self._case.calls):
                task = tasks.create_task(self._call(client, index, script))
                if script.cancel_at_ms is not None:
                    loop.call_later(script.cancel_at_ms / 1000, task.cancel)

    async def _call(self, client, index, script):
        await asyncio.sleep(script.start_ms / 1000)
        url = script.url or f"{script.origin}/{index}"
        headers = {self._case.policy.retry.key_header: script.key} if script.key else {}
        headers |= {"X-Api-Key": script.api_key} if script.api_key else {}
        content = None
        if script.method == "POST":
            content, headers["Content-Length"] = _read_once(), str(len(BODY))
        try:
            response = await client.request(script.method, url, headers=headers, content=content)
        except httpx.TransportError:
            return
        text = response.content.decode(errors="replace")
        self._events.append({"type": "call", "label": url, "returned": text})

    async def _answer(self, request):
        path, key = request.url.path, request.headers.get(self._case.policy.retry.key_header)
        self._events.append({"type": "request", "label": path, "key": key})
        self._attempts_made[path] += 1
        answers = self._case.calls[int(path[1:])].answers
        answer = answers[min(self._attempts_made[path], len(answers)) - 1]
        step = "http11.send_request_headers" if answer.sent else "connection.connect_tcp"
        await request.extensions["trace"](f"{step}.started", {"request": request})
        await asyncio.sleep(answer.after_ms / 1000)
        if answer.error:
            raise _ERRORS[answer.error]()
        body = httpx.ByteStream(answer.body)
        return httpx.Response(answer.status, headers=answer.all_headers, stream=body)


async def _read_once():
    yield BODY
