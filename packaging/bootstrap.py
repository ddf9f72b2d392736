"""Sets RetryLab up in .venv, where needed, and then runs it or its tests.

python3 packaging/bootstrap.py run [ARGUMENT]...     open the app, or run one of its commands
python3 packaging/bootstrap.py test [ARGUMENT]...    run the tests; arguments go to pytest
python3 packaging/bootstrap.py check                 run the quick checks: style, layers and types
python3 packaging/bootstrap.py bundle                build packaging/dist, which needs no Python
python3 packaging/bootstrap.py setup [EXTRA]...      only set up, with pyproject.toml's extras
"""

from __future__ import annotations  # so that an older Python gets as far as the version check

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from system_packages import (
    SetupError,
    provide_pyinstaller_needs,
    provide_qt_needs,
    say,
)

PROJECT = Path(__file__).resolve().parent.parent
MIN_PYTHON = (3, 11)
# Many tests mostly wait, and those of one file share their compiled clients.
SIDE_BY_SIDE = [f"--numprocesses={min((os.cpu_count() or 1) + 1, 8)}", "--dist=loadfile"]
QUICK_CHECKS = [
    ("ruff", "check", "."),
    ("ruff", "format", "--check", "."),
    ("lint-imports",),
    ("mypy",),
]


class Environment:
    def __init__(self, project: Path, folder: str = ".venv") -> None:
        self.project = project
        self.folder = project / folder
        self.python = self.folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        self._stamp = self.folder / "retrylab-installed.txt"

    def provide(self, extras: set[str]) -> None:
        if not self.python.exists():  # also when the Python that it links to was removed
            self._create()
        installed = self._installed_extras()
        if installed is None or not extras <= installed:
            self._install(extras | (installed or set()))

    def _create(self) -> None:
        say(f"Creating {self.folder}")
        if not succeeds(sys.executable, "-m", "venv", "--clear", self.folder):
            shutil.rmtree(self.folder, ignore_errors=True)
            raise SetupError(
                f"Could not create {self.folder} with Python's venv module. On Debian and Ubuntu, "
                "run `sudo apt-get install python3-venv`, and then run this again."
            )

    def _fingerprint(self) -> str:
        # An editable install points at the project's folder, so a moved clone needs a new one.
        definition = (self.project / "pyproject.toml").read_bytes()
        return hashlib.sha256(os.fsencode(self.project) + definition).hexdigest()

    def _installed_extras(self) -> set[str] | None:
        words = self._stamp.read_text().split() if self._stamp.exists() else []
        return set(words[1:]) if words[:1] == [self._fingerprint()] else None

    def _install(self, extras: set[str]) -> None:
        say("Installing the dependencies. This takes a minute or two, once.")
        self._stamp.unlink(missing_ok=True)
        target = f".[{','.join(sorted(extras))}]" if extras else "."
        if not succeeds(self.python, "-m", "pip", "install", "-e", target, cwd=self.project):
            raise SetupError("pip could not install the dependencies; its reason is above.")
        self._stamp.write_text(" ".join([self._fingerprint(), *sorted(extras)]))


def succeeds(*command: str | Path, cwd: Path | None = None) -> bool:
    """Standard output is kept for the app, whose --json may be piped somewhere."""
    return subprocess.call(command, cwd=cwd, stdout=sys.stderr) == 0


def become(*command: str | Path) -> int:
    """The program takes this process's place, so signals and its exit code need no relay."""
    if os.name != "nt":
        os.execv(command[0], [str(word) for word in command])
    signal.signal(signal.SIGINT, lambda *_: None)  # the console sends Ctrl-C to the program too
    return subprocess.call(command)


def build_bundle() -> int:
    # An environment of its own, or optional imports would draw in whatever .venv holds.
    environment = Environment(PROJECT, "packaging/.build/venv")
    environment.provide({"bundle"})
    if sys.platform == "linux":
        provide_qt_needs(on_screen=True)  # the bundle takes its X11 libraries from this system
        provide_pyinstaller_needs()
    os.chdir(PROJECT / "packaging")
    options = ("--noconfirm", "--clean", "--log-level=WARN", "--workpath=.build", "--distpath=dist")
    say("Building the bundle. This takes a minute or two.")
    if not succeeds(environment.python, "-m", "PyInstaller", *options, "bundle/retrylab.spec"):
        raise SetupError("PyInstaller could not build the bundle; its reason is above.")
    say(f"The bundle is in {Path('dist').resolve()}")
    return 0


def run_quick_checks(environment: Environment) -> int:
    tools = environment.python.parent
    passed = [succeeds(tools / tool, *options, cwd=PROJECT) for tool, *options in QUICK_CHECKS]
    return 0 if all(passed) else 1


def main(arguments: list[str]) -> int:
    action, *rest = arguments or [""]
    if action not in ("run", "test", "check", "bundle", "setup"):
        print(__doc__, file=sys.stderr)
        return 0 if action in ("-h", "--help") else 2
    if sys.version_info < MIN_PYTHON:
        raise SetupError(f"Python 3.11 or later is needed, and this is {sys.version.split()[0]}.")
    if action == "bundle":
        return build_bundle()
    environment = Environment(PROJECT)
    extras = {"run": set(), "test": {"test"}, "check": {"test", "lint"}, "setup": set(rest)}
    environment.provide(extras[action])
    if action == "check":
        return run_quick_checks(environment)
    if sys.platform == "linux":
        provide_qt_needs(on_screen=action == "run" and "DISPLAY" in os.environ)
    # -P keeps files in the current folder from standing in for libraries.
    if action == "run":
        return become(environment.python, "-P", "-m", "retrylab", *rest)
    if action == "test":
        os.chdir(PROJECT)
        return become(environment.python, "-P", "-m", "pytest", *SIDE_BY_SIDE, *rest)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except SetupError as error:
        say(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
