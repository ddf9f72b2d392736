"""Finding and running the toolchains that .ci/toolchains installs."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from filelock import FileLock

HERE = Path(__file__).parent
_CACHE_HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("RETRYLAB_TOOLCHAINS") or _CACHE_HOME / "retrylab" / "toolchains")
LONGEST_COMMAND_S = 800
JVM_OPTIONS = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx2g")
needs_toolchain = [pytest.mark.toolchain, pytest.mark.timeout(LONGEST_COMMAND_S + 100)]


def require(found, toolchain):
    if found:
        return
    reason = f"{toolchain} is not installed; .ci/toolchains installs it"
    if os.environ.get("RETRYLAB_REQUIRE_TOOLCHAINS") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@cache
def jars(listing, toolchain):
    """The class path that .ci/toolchains wrote to a listing."""
    path = CACHE / f"{listing}.classpath"
    found = path.read_text().strip().split(os.pathsep) if path.exists() else []
    require(shutil.which("java") and found and all(map(os.path.exists, found)), toolchain)
    return found


def side_by_side(function, items, at_once=None):
    """For work that mostly waits. Gives each item's finished future, so a failure stays its own."""
    with ThreadPoolExecutor(at_once or len(items)) as threads:
        return {item: threads.submit(function, item) for item in items}


def run(*command, stdin="", polite=False, env=None):
    """`polite` is for compilers, which would otherwise starve the tests that keep time."""
    nice = ["nice", "-n", "15"] if polite and shutil.which("nice") else []
    done = subprocess.run(
        [*nice, *map(str, command)],
        input=stdin,
        env=env and os.environ | env,
        capture_output=True,
        encoding="utf-8",
        timeout=LONGEST_COMMAND_S,
    )
    assert done.returncode == 0, (done.stderr + done.stdout)[-6000:]
    return done.stdout


def exchange(command, items, env=None):
    """Gives a driver a JSON list on standard input, and returns the list that it prints."""
    return json.loads(run(*command, stdin=json.dumps(items), env=env))


def play(command, cases, env=None):
    """Runs a driver, and gives its events for each case."""
    return exchange(command, [case.to_data() for case in cases], env)


def built_once(sources, settings, build, parent=None):
    """A folder in which `build` has compiled `sources`. It is reused while no input changes.

    A test process that needs a build which another is making waits for it.
    """
    parent = parent or (CACHE if os.access(CACHE, os.W_OK) else Path(tempfile.gettempdir()))
    digest = hashlib.sha256(json.dumps([sources, settings]).encode()).hexdigest()[:20]
    folder = parent / f"retrylab-build-{digest}"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            _remove_old_builds(parent)
            with tempfile.TemporaryDirectory(dir=parent) as draft:
                for name, source in sources.items():
                    Path(draft, name).parent.mkdir(exist_ok=True)
                    Path(draft, name).write_text(source, "utf-8")
                build(Path(draft))
                Path(draft).rename(folder)
        folder.touch()
    return folder


def _remove_old_builds(parent):
    for folder in parent.glob("retrylab-build-*/"):
        with suppress(FileNotFoundError):  # another test process is removing it too
            if folder.stat().st_mtime < time.time() - 24 * 3600:
                shutil.rmtree(folder, ignore_errors=True)
                folder.with_suffix(".lock").unlink()


def broken(source, right, wrong):
    assert source.count(right) == 1, f"the template no longer has {right!r} once"
    return source.replace(right, wrong)
