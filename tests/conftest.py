import os
import signal
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from support.android import stand_in_adb
from support.server import Server

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# A background job ignores Ctrl-C, and the programs that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """Keeps tests out of the user's saved state, and away from the system's proxy and adb."""
    monkeypatch.setenv("RETRYLAB_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.delenv("ANDROID_HOME", raising=False)
    folders = os.environ["PATH"].split(os.pathsep)
    monkeypatch.setenv(
        "PATH", os.pathsep.join(e for e in folders if not e.endswith("platform-tools"))
    )
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda *script, tls=None: servers.enter_context(Server(*script, tls=tls))


@pytest.fixture
def add_device(tmp_path_factory, monkeypatch):
    return stand_in_adb(tmp_path_factory.mktemp("adb"), monkeypatch)
