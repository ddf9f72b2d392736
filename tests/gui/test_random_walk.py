import random
import socket

import pytest

from support.live import aim, quick_policy, until
from support.server import answer, closed_port, hang, raw
from support.walk import Walker
from support.window import press


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Whatever the walk manages to type, it reaches neither the network nor the keyring."""
    connect = socket.socket.connect

    def connect_to_loopback(sock, address):
        assert address[0] == "127.0.0.1"
        return connect(sock, address)

    def find_nothing(*_, **__):
        raise socket.gaierror

    monkeypatch.setattr(socket.socket, "connect", connect_to_loopback)
    monkeypatch.setattr(socket, "getaddrinfo", find_nothing)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")


@pytest.mark.parametrize("seed", range(5))
def test_a_random_walk_raises_nothing_and_sends_nothing_after_the_close(qtbot, window, serve, seed):
    chance, faults = random.Random(seed), []
    answers = [200, 503, 503, answer(429, headers={"Retry-After": "1"}), hang, raw(b"nonsense")]
    server = serve(*random.Random(seed).choices(answers, k=500), 503)
    urls = [server.url] * 4 + ["{{sandbox}}/flaky", f"127.0.0.1:{closed_port()}", "http://", ""]
    window.session.bug_met.connect(faults.append)
    aim(window, server.url, quick_policy(20, 50), calls=3)
    press(window, "Send")
    until(qtbot, lambda: server.seen)
    walker = Walker(window, chance, urls)
    for _ in range(chance.randrange(100, 250)):
        walker.step()
        qtbot.wait(5)
    window.close_now()
    qtbot.wait(100)  # what was written before the close may still be on its way
    until(qtbot, lambda: not server.open_sockets)
    seen = len(server.seen), server.connections
    qtbot.wait(300)
    assert (len(server.seen), server.connections) == seen
    assert faults == []
    assert all(call.outcome for call in window.session.run.calls)
