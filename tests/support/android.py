import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest


class Device:
    """One that the stand-in adb sees."""

    def __init__(self, folder, serial, state="device", android=14, **settings):
        self.path = folder / f"{serial}.json"
        settings = {"android_id": serial[::-1], "airplane_mode_on": "0", "wifi_on": "1"} | settings
        fields = {"state": state, "android": android, "reverse": {}, "files": {}}
        self.path.write_text(json.dumps(fields | {"settings": settings}))
        self.as_found = self.network

    def __getitem__(self, name):
        with self._locked():
            return json.loads(self.path.read_text())[name]

    @property
    def network(self):
        """All that decides whether it is online."""
        names = "http_proxy", "global_http_proxy_host", "airplane_mode_on", "wifi_on"
        settings = self["settings"]
        return {name: settings[name] for name in names if settings.get(name)} | self["reverse"]

    def plug(self, state):
        with self._locked():
            changed = json.loads(self.path.read_text()) | {"state": state, "reverse": {}}
            self.path.write_text(json.dumps(changed))

    @contextmanager
    def _locked(self):
        import fcntl

        with self.path.with_name("lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def stand_in_adb(folder, monkeypatch):
    """Puts it first on the PATH, and returns what adds a device."""
    if sys.platform == "win32":
        pytest.skip("The stand-in adb is a POSIX script.")
    program = Path(__file__).with_name("adb_program.py")
    (folder / "adb").write_text(f'#!/bin/sh\nexec "{sys.executable}" -SI "{program}" "$@"\n')
    (folder / "adb").chmod(0o755)
    monkeypatch.setenv("ADB_STATE", str(folder))
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return lambda serial="emulator-5554", **how: Device(folder, serial, **how)
