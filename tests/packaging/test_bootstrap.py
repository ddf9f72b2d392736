import importlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGING = Path(__file__).parents[2] / "packaging"
on_posix = pytest.mark.skipif(os.name == "nt", reason="uses shell scripts as stand-ins")


@pytest.fixture
def bootstrap(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGING)
    return importlib.import_module("bootstrap")


@pytest.fixture
def system(bootstrap):
    return importlib.import_module("system_packages")


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my clone"
    folder.mkdir()
    (folder / "pyproject.toml").write_text("first")
    return folder


class Commands(list):
    """Stands in for running commands. Those that hold one of `failing` fail."""

    def __init__(self, environment):
        self.failing = []
        self._python = environment.python

    def __call__(self, *command, **_):
        self.append(line := " ".join(map(str, command[1:])))
        if "-m venv" in line:
            self._python.parent.mkdir(parents=True, exist_ok=True)
            self._python.touch()
        return not any(words in line for words in self.failing)

    @property
    def installs(self):
        return [line.split()[-1] for line in self if "install -e" in line]


@pytest.fixture
def environment(bootstrap, project):
    return bootstrap.Environment(project)


@pytest.fixture
def commands(bootstrap, environment, monkeypatch):
    monkeypatch.setattr(bootstrap, "succeeds", commands := Commands(environment))
    return commands


def test_dependencies_are_installed_again_only_when_pyproject_changes(environment, commands):
    environment.provide(set())
    environment.provide(set())
    assert commands.installs == ["."]
    (environment.project / "pyproject.toml").write_text("second")
    environment.provide(set())
    assert commands.installs == [".", "."]


def test_extras_add_up_and_are_not_installed_twice(environment, commands):
    for extras in ({"lint"}, {"test"}, set(), {"lint"}):
        environment.provide(extras)
    assert commands.installs == [".[lint]", ".[lint,test]"]


def test_a_moved_clone_is_installed_again(bootstrap, environment, commands, tmp_path):
    environment.provide(set())
    bootstrap.Environment(environment.project.rename(tmp_path / "moved")).provide(set())
    assert commands.installs == [".", "."]


def test_a_failed_install_is_tried_again_next_time(bootstrap, environment, commands):
    commands.failing = ["install -e"]
    with pytest.raises(bootstrap.SetupError, match="pip could not"):
        environment.provide(set())
    commands.failing = []
    environment.provide(set())
    assert commands.installs == [".", "."]


def test_a_python_without_venv_is_told_what_to_install(bootstrap, environment, commands):
    commands.failing = ["-m venv"]
    with pytest.raises(bootstrap.SetupError, match="apt-get install python3-venv"):
        environment.provide(set())
    assert not environment.folder.exists()
    commands.failing = []
    environment.provide(set())
    assert commands.installs == ["."]


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def bare_system(system, monkeypatch, tmp_path):
    """Lacks two libraries and a font. Its PATH holds only `env` and what a test adds."""
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "env").symlink_to(shutil.which("env"))
    monkeypatch.setenv("PATH", str(tools))
    monkeypatch.setattr(system, "loads", lambda name: "EGL" not in name and "cursor" not in name)
    monkeypatch.setattr(system, "FONT_FOLDERS", [str(tmp_path / "no fonts")])
    return tools


@on_posix
@pytest.mark.parametrize("user_id", [0, 1000])
def test_root_or_sudo_installs_only_what_is_missing(
    system, bare_system, monkeypatch, capfd, user_id
):
    write_script(bare_system / "apt-get", 'echo apt "$@"')
    write_script(bare_system / "sudo", '[ "$1" = -n ] && shift && [ "$1" = true ] || "$@"')
    monkeypatch.setattr(os, "geteuid", lambda: user_id)
    system.provide_qt_needs(on_screen=False)
    output = capfd.readouterr()
    assert output.err.endswith("--no-install-recommends libegl1 fonts-dejavu-core\n")
    assert output.out == ""


@on_posix
def test_a_user_without_root_gets_one_line_to_paste(system, bare_system, monkeypatch):
    write_script(bare_system / "apt-get", "exit 0")
    write_script(bare_system / "sudo", "exit 1")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(system.SetupError) as caught:
        system.provide_qt_needs(on_screen=True)
    assert str(caught.value).splitlines()[-1] == (
        "sudo apt-get update && sudo apt-get install -y libegl1 libxcb-cursor0 fonts-dejavu-core"
    )


@on_posix
def test_without_apt_the_libraries_are_named(system, bare_system):
    with pytest.raises(system.SetupError, match=r"libEGL\.so\.1, a font\) with your package"):
        system.provide_qt_needs(on_screen=False)


@on_posix
def test_pyinstallers_needs_are_named(system, bare_system, monkeypatch):
    python = {"INSTSONAME": "libpython3.11.so.1.0", "LIBDIR": str(bare_system)}
    monkeypatch.setattr(system.sysconfig, "get_config_var", python.get)
    monkeypatch.setattr(system.sysconfig, "get_python_version", lambda: "3.11")
    monkeypatch.setattr(system, "loads", lambda _name: False)
    with pytest.raises(system.SetupError, match=r"\(objdump, libpython3\.11\.so\.1\.0\)"):
        system.provide_pyinstaller_needs()


@pytest.fixture
def launch(bootstrap, environment):
    """Runs a copy of the real script in a project whose Python is a shell script."""
    copy = environment.project / "packaging"
    copy.mkdir()
    shutil.copy(PACKAGING / "bootstrap.py", copy)
    (copy / "system_packages.py").write_text(
        "SetupError = RuntimeError\n__getattr__ = lambda _name: lambda *a, **k: None"
    )

    def start(app, *arguments):
        write_script(environment.python, f'[ "$1" = -P ] || {{ echo noise; exit 0; }}\n{app}')
        command = [sys.executable, copy / "bootstrap.py", *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    return start


@on_posix
@pytest.mark.parametrize(("action", "module"), [("run", "retrylab"), ("test", "pytest")])
def test_arguments_go_in_and_only_the_programs_output_and_code_come_back(launch, action, module):
    with launch('printf "%s|" "$@"; exit 7', action, "-k", "two words") as process:
        printed = process.stdout.read()
    own_options = r"--numprocesses=\d\|--dist=loadfile\|" * (action == "test")
    assert re.fullmatch(rf"-P\|-m\|{module}\|{own_options}-k\|two words\|", printed)
    assert process.returncode == 7


@on_posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_reach_the_app(launch, number):
    app = "trap 'exit 42' INT TERM; echo ready; for _ in $(seq 300); do sleep 0.1; done"
    with launch(app, "run") as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
    assert process.returncode == 42


def test_an_unknown_action_shows_the_usage(bootstrap, capsys):
    assert bootstrap.main(["rnu"]) == 2
    assert "bootstrap.py run" in capsys.readouterr().err


def test_an_old_python_is_named(bootstrap, monkeypatch):
    monkeypatch.setattr(bootstrap, "MIN_PYTHON", (99, 0))
    with pytest.raises(bootstrap.SetupError, match=r"3\.11 or later"):
        bootstrap.main(["run"])
