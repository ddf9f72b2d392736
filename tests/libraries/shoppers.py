"""One small app, the shopper, built on each of many real libraries, and the shop that it calls.

A shopper makes its calls in order, prints whether each worked, and exits with 1 if one failed.
"""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from conformance.toolchains import CACHE, JVM_OPTIONS, built_once, jars, require, run

PROGRAMS = Path(__file__).parent / "programs"
INSTALLED = CACHE / "libraries"
_PYTHON = ("requests", "httpx", "aiohttp", "boto3", "grpcio", "gql", "stripe", "openai")
_NODE = ("axios", "got", "ky", "apollo", "jayson", "grpcjs")
_GO = ("retryablehttp", "resty")
_JVM = ("okhttp", "apache", "jdk")
LIBRARIES = (*_PYTHON, *_NODE, *_GO, *_JVM, "chromium")
STREAM_LIBRARIES = ("websockets", "eventsource")
RETRY_BY_THEMSELVES = set(LIBRARIES) - {"gql", "jayson", "jdk", "chromium"}


class Habits(NamedTuple):
    retries: int = 0  # by the library
    attempts: int = 1  # by the app's own loop around it
    wait_ms: int = 100
    growth: int = 2
    timeout_ms: int = 20_000
    keyed: bool = False
    hides: bool = False  # that its write failed


def python(program):
    require((INSTALLED / ".complete").exists(), "The client libraries")
    variables = f"PYTHONPATH={INSTALLED / 'python'}", "AWS_EC2_METADATA_DISABLED=true"
    return ["env", *variables, sys.executable, str(PROGRAMS / program)]


def shopper(library, habits, calls="read,write"):
    return [*_program(library), library, calls, *(str(int(each)) for each in habits)]


def _program(library):
    require((INSTALLED / ".complete").exists(), "The client libraries")
    if library in (*_NODE, "eventsource"):
        modules = INSTALLED / "node_modules"
        folder = _built("shopper.mjs", lambda to: (to / "node_modules").symlink_to(modules))
        return ["node", str(folder / "shopper.mjs")]
    if library in _GO:
        return [str(_built("shopper.go", _compile_go) / "shopper")]
    if library in (*_JVM, "okhttp2"):
        path = os.pathsep.join(jars("libraries", "The client libraries"))
        folder = _built("Shopper.java", lambda to: run("javac", "-cp", path, to / "Shopper.java"))
        return ["java", *JVM_OPTIONS, "-cp", f"{folder}{os.pathsep}{path}", "Shopper"]
    require(library != "chromium" or shutil.which("chromium"), "Chromium")
    return python("shopper.py")


def _built(name, build):
    versions = (INSTALLED / ".complete").read_text()
    return built_once({name: (PROGRAMS / name).read_text("utf-8")}, versions, build)


def _compile_go(folder):
    for name in ("go.mod", "go.sum"):
        shutil.copy(INSTALLED / name, folder)
    run("go", "build", "-C", folder, "-o", "shopper", polite=True)


class Shop(NamedTuple):
    url: str
    grpc_url: str

    def url_for(self, library):
        return self.grpc_url if library.startswith("grpc") else self.url

    def start_afresh(self, **script):
        urllib.request.urlopen(f"{self.url}/truth", json.dumps(script).encode()).close()

    @property
    def truth(self):
        """How many reads, writes and streams arrived, and how many orders it made."""
        with urllib.request.urlopen(f"{self.url}/truth") as answer:
            return dict.fromkeys(("read", "write", "stream", "orders"), 0) | json.load(answer)


@contextmanager
def open_shop():
    with subprocess.Popen(python("shop.py"), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Shop(*(f"http://127.0.0.1:{port}" for port in process.stdout.readline().split()))
        finally:
            process.kill()
