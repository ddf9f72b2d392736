"""Who gets in, and what they may reach. The other device is in a network namespace of its own."""

import asyncio
import ipaddress
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from conformance.toolchains import require
from retrylab.proxy.hosts import Origin
from retrylab.proxy.routing.access import AccessList
from retrylab.proxy.routing.dialer import ServerDialer
from retrylab.proxy.routing.router import Router
from retrylab.proxy.settings import ProxySettings
from retrylab.proxy.state import StateReporter
from retrylab.record.model.run import Run
from retrylab.wire.messages import UpstreamError
from support.bench import until
from support.proxied import proxy_process
from support.server import wait_for

COMPUTER, PHONE, STRANGER, LINK_LOCAL = "192.0.2.1", "192.0.2.2", "192.0.2.3", "169.254.7.1"


@pytest.fixture
def machines():
    """Command prefixes for two namespaces, which can reach each other and nothing else."""
    tools = all(map(shutil.which, ("unshare", "nsenter", "ip", "curl")))
    may = tools and not subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode
    require(may, "iproute2, with the right to make network namespaces,")
    with ExitStack() as stack:
        holder = ["unshare", "--net", "sh", "-c", "echo; cat"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holders = [stack.enter_context(subprocess.Popen(holder, **pipes)) for _ in range(2)]
        assert all(each.stdout.readline() for each in holders)
        computer, phone = (["nsenter", "--net", "--target", str(each.pid)] for each in holders)
        cable = f"link add name wire type veth peer name wire2 netns {holders[1].pid}"
        for machine, lines, wire, addresses in (
            (computer, [cable], "wire", (COMPUTER, LINK_LOCAL)),
            (phone, [], "wire2", (PHONE, STRANGER)),
        ):
            lines += [f"address add {address}/24 dev {wire}" for address in addresses]
            lines += [f"link set {wire} up", "link set lo up"]
            subprocess.run(
                [*machine, "ip", "-batch", "-"], input="\n".join(lines).encode(), check=True
            )
        yield computer, phone


@pytest.mark.parametrize("listen", ["0.0.0.0", COMPUTER])
def test_an_allowed_phone_is_served_but_kept_from_local_addresses(machines, tmp_path, listen):
    computer, phone = machines
    url = f"http://{COMPUTER}:8080"

    def status(*arguments, machine=phone, source=PHONE):
        command = [
            *machine,
            "curl",
            "-s",
            "-m",
            "20",
            "--interface",
            source,
            "-o",
            tmp_path / "got",
        ]
        done = subprocess.run([*command, "-w", "%{http_code}", *arguments], capture_output=True)
        return int(done.stdout)

    serving = [*computer, sys.executable, "-m", "http.server", "8000"]
    options = ["--listen", f"{listen}:8080", "--allow", PHONE, "--save", "run.json"]
    options += ["--host", "*", "--host", "named.localhost"]
    with (
        subprocess.Popen(serving, cwd=tmp_path, stderr=subprocess.DEVNULL) as server,
        ExitStack() as stack,
    ):
        stack.callback(server.kill)
        proxy = stack.enter_context(proxy_process(tmp_path, *options, prefix=computer))
        wait_for(lambda: status(f"http://{COMPUTER}:8000/") == 200)
        assert status("-x", url, f"http://{COMPUTER}:8000/") == 200
        assert status("-x", url, f"http://{COMPUTER}:8000/", source=STRANGER) == 0
        for host in ("127.0.0.1", "other.localhost", "[::ffff:127.0.0.1]", "0.0.0.0", LINK_LOCAL):
            assert status("-x", url, f"http://{host}:8000/") == 0, host
        assert status("-p", "-x", url, "http://127.0.0.1:8000/") == 0
        assert status("-x", url, "http://named.localhost:8000/") == 200
        own = {"machine": computer, "source": "127.0.0.1"}
        assert status("-x", proxy.ready["url"], "http://127.0.0.1:8000/", **own) == 200
        control = proxy.ready["control"] + "/run"
        assert status("-x", url, control) == 404
        assert status("-x", url, control.replace("127.0.0.1", "named.localhost")) == 0
        assert status(f"{url}/") == status("-x", url, f"{url}/retrylab-ca.crt") == 200
        assert (tmp_path / "got").read_bytes().startswith(b"-----BEGIN CERTIFICATE")
        proxy.terminate()
        assert proxy.wait(30) == 0
    run = Run.load(tmp_path / "run.json")
    assert run.calls[0].client == PHONE
    assert any(STRANGER in note.text for note in run.notes)


async def test_a_name_that_resolves_to_loopback_is_refused_to_another_machine(serve, monkeypatch):
    server, real = serve(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: real("127.0.0.1", *a, **k))
    settings = ProxySettings.parse(hosts=["*.shop.test"])
    dialer = ServerDialer(settings, Router(settings), set(), lambda _: None)
    with pytest.raises(UpstreamError, match="no other machine"):
        await dialer.open_tunnel(Origin("http", "a.shop.test", server.port), print, remote=True)
    assert server.connections == 0


@pytest.mark.parametrize("allowed", [True, False])
async def test_a_new_address_waits_for_one_answer(allowed):
    state, phone = StateReporter(None), ipaddress.ip_address(PHONE)
    access = AccessList(ProxySettings.parse("0.0.0.0:0", ask=True), state, lambda _: None)
    both = asyncio.gather(access.admits(phone), access.admits(phone))
    await until(lambda: state.current.waiting == (PHONE,))
    access.answer(PHONE, allowed=allowed)
    assert [*await both, await access.admits(phone)] == [allowed] * 3
    assert (state.current.waiting, state.current.denied) == ((), () if allowed else (PHONE,))
