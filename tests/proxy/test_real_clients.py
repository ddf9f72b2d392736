"""Real clients go through the proxy under each fault, and their server is the judge.

In each case, a client warms a connection, the fault comes on, and it tries twice to place an order.
"""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import urllib3

from conformance.toolchains import CACHE, needs_toolchain, require
from retrylab.analysis.calls.duplicates import duplicates_in
from retrylab.network.failures import NetworkFailure
from retrylab.record.model.events import AttemptFinished
from retrylab.wire.messages import UpstreamError
from support.http2_server import Http2Server
from support.proxied import change
from support.server import answer

CLIENTS = Path(__file__).parent / "clients"
FAULTS = {
    "clean": {},
    "lost": {"loseResponses": {"next": 1}},
    "offline": {"signal": "lost"},
    "silent": {"network": {"kind": "cellular"}, "handover": {"gapMs": 0, "silent": True}},
}
TIMEOUTS_MS = {name: 1000 if name == "silent" else 20_000 for name in FAULTS}
CASES = [f"{name}:{ms}" for name, ms in TIMEOUTS_MS.items()]


async def statuses_from(*command, count, **options):
    """The first `count` statuses that a program prints. It is then ended."""
    process = await asyncio.create_subprocess_exec(
        *map(str, command),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        **options,
    )
    output = b""
    try:
        while len(found := re.findall(rb"status=(\d+)\D", output)) < count:
            line = await process.stdout.readline()
            assert line, output[-3000:]
            output += line
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
        await process.wait()
    return list(map(int, found))


async def with_curl(proxy, url, _folder, version):
    if not shutil.which("curl"):
        pytest.skip("needs curl")
    shared = ["-s", version, "-x", proxy.url, "--cacert", proxy.ca_path, "-o", "-"]
    retrying = ["--retry", 1, "--retry-all-errors", "-d", "1", "-w", "status=%{http_code}\n"]
    found = []
    for name, ms in TIMEOUTS_MS.items():
        order = [*shared, *retrying, "-m", ms / 1000, f"{url}/{name}/orders"]
        found += await statuses_from(
            "curl", *shared, f"{url}/{name}/warm", "--next", *order, count=1
        )
    return found


async def with_urllib3(proxy, url, _folder):
    def place_order(name):
        with urllib3.ProxyManager(proxy.url, ca_certs=str(proxy.ca_path)) as pool:
            with suppress(urllib3.exceptions.HTTPError):
                pool.request("GET", f"{url}/{name}/warm", retries=False)
            time.sleep(0.05)
            retries, timeout = urllib3.Retry(1, allowed_methods=None), TIMEOUTS_MS[name] / 1000
            order = pool.request(
                "POST", f"{url}/{name}/orders", b"1", retries=retries, timeout=timeout
            )
            return order.status

    return [await asyncio.to_thread(place_order, name) for name in FAULTS]


async def with_okhttp(proxy, url, _folder):
    listing = CACHE / "kotlin.classpath"
    require(shutil.which("java") and listing.exists(), "Kotlin")
    jars = listing.read_text().strip().split(os.pathsep)
    wanted = ("okhttp", "okio", "kotlin-stdlib")
    path = os.pathsep.join(jar for jar in jars if Path(jar).name.startswith(wanted))
    java = ("java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", path)
    arguments = (CLIENTS / "Shopper.java", proxy.port, proxy.ca_path, url, *CASES)
    return await statuses_from(*java, *arguments, count=len(CASES))


async def with_chromium(proxy, url, folder):
    require(shutil.which("chromium") and shutil.which("certutil"), "Chromium")
    (store := folder / ".pki" / "nssdb").mkdir(parents=True)
    trust = ["certutil", "-d", f"sql:{store}", "-A", "-n", "ca", "-t", "C,,", "-i", proxy.ca_path]
    await asyncio.to_thread(subprocess.run, trust, check=True, stdin=subprocess.DEVNULL)
    quiet = [
        "background-networking",
        "component-update",
        "sync",
        "gpu",
        "extensions",
        "default-apps",
    ]
    return await statuses_from(
        "chromium",
        "--headless",
        "--no-sandbox",
        "--no-first-run",
        "--enable-logging=stderr",
        *(f"--disable-{each}" for each in quiet),
        f"--user-data-dir={folder / 'profile'}",
        f"--proxy-server={proxy.url}",
        "--proxy-bypass-list=<-loopback>",
        f"{url}/page#{','.join(CASES)}",
        count=len(CASES),
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
    )


@pytest.fixture
async def shop(serve, private_ca):
    """`open(http2)` gives a server's URL, and `paths` are those that it has seen."""
    paths = []

    def reply(path):
        paths.append(path)
        return (CLIENTS / "shopper.html").read_bytes() if path == "/page" else b"ok"

    async def open_shop(http2):
        if not http2:
            return serve(
                lambda _, seen: answer(200, reply(seen.target)), tls=private_ca.context()
            ).url
        server = await stack.enter_async_context(Http2Server().serving(private_ca.context()))
        server.on_request = lambda stream: stream.answer(200, reply(stream.headers[":path"]))
        return server.url

    async with AsyncExitStack() as stack:
        yield SimpleNamespace(open=open_shop, paths=paths)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Whatever else a browser asks the proxy for goes nowhere."""
    from retrylab.proxy.routing.dialer import ServerDialer

    real = ServerDialer._resolve

    async def resolve(dialer, host, port):
        if host != "127.0.0.1":
            raise UpstreamError(NetworkFailure("dns", "the test allows only loopback"))
        return await real(dialer, host, port)

    monkeypatch.setattr(ServerDialer, "_resolve", resolve)


@pytest.mark.parametrize(
    ("client", "options", "http2"),
    [
        pytest.param(with_curl, ["--http1.1"], False, id="curl-http1"),
        pytest.param(with_curl, ["--http2"], True, id="curl-http2"),
        pytest.param(with_urllib3, [], False, id="urllib3"),
        pytest.param(with_okhttp, [], True, id="okhttp", marks=needs_toolchain),
        pytest.param(with_chromium, [], True, id="chromium", marks=needs_toolchain),
    ],
)
async def test_the_run_agrees_with_the_client_and_its_server(
    start, shop, private_ca, tmp_path, client, options, http2
):
    loop = asyncio.get_running_loop()

    def steer(event):
        if not isinstance(event, AttemptFinished):
            return
        request = proxy.run.calls[event.call].request
        if event.attempt.error == "offline":
            loop.call_soon(lambda: change(proxy, signal="ok"))
        elif request and request.url.endswith("/warm"):
            loop.call_soon(lambda: change(proxy, **FAULTS[request.url.split("/")[-2]]))

    proxy = await start(hosts=["127.0.0.1"], ca_file=private_ca.path, emit=steer)
    statuses = dict(
        zip(FAULTS, await client(proxy, await shop.open(http2), tmp_path, *options), strict=True)
    )
    await proxy.settle()
    orders = {
        call.request.url.split("/")[-2]: (index, call)
        for index, call in enumerate(proxy.run.calls)
        if call.request and call.request.method == "POST"
    }
    results = {
        name: [each.status or each.error for each in call.attempts]
        for name, (_, call) in orders.items()
    }
    assert results["clean"] == [200] and results["lost"] == ["reset", 200]
    assert results["offline"] == ["offline", 200] and results["silent"][0] == "abandoned"
    assert list(duplicates_in(proxy.run)) == [orders["lost"][0]]
    for name, (_, call) in orders.items():
        assert statuses[name] == (call.attempts[-1].status or 0)
        assert shop.paths.count(f"/{name}/orders") == sum(each.reached for each in call.attempts)
        assert call.attempts[-1].http_version == ("HTTP/2" if http2 else "HTTP/1.1")
    assert all(
        call.outcome == "success" for call in proxy.run.calls if call is not orders["silent"][1]
    )
    assert not proxy.state.refusing_hosts
