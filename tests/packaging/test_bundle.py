"""The built bundle, moved to an awkward folder, with no Python on the PATH."""

import configparser
import ctypes
import os
import shutil
import sys
from pathlib import Path

import pytest

from support.server import wait_for

BUILT = Path(__file__).parents[2] / "packaging" / "dist" / "RetryLab"
pytestmark = [
    pytest.mark.install,
    pytest.mark.timeout(400),
    pytest.mark.skipif(sys.platform != "linux", reason="knows the layout of the Linux bundle"),
]
needs_desktop_tools = pytest.mark.skipif(
    not (shutil.which("gio") and shutil.which("desktop-file-validate")),
    reason="needs gio and desktop-file-validate",
)


@pytest.fixture
def bundle(tmp_path):
    assert BUILT.exists(), "build it first: python3 packaging/bootstrap.py bundle"
    folder = shutil.copytree(BUILT, tmp_path / 'Zoë\'s "100%" $HOME `lab`', symlinks=True)
    yield folder
    shutil.rmtree(folder)  # it is large, and pytest keeps its last folders


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def retrylab(bundle, home, run_elsewhere):
    display = {name: os.environ[name] for name in ("DISPLAY", "XAUTHORITY") if name in os.environ}
    screen = display if "DISPLAY" in display else {"QT_QPA_PLATFORM": "offscreen"}
    env = {"PATH": str(home), "HOME": str(home), "LANG": "C.UTF-8", **screen}
    return lambda *words, code=0: run_elsewhere(bundle / "retrylab", *words, code=code, env=env)


def test_the_self_test_passes_and_leaves_the_users_work_alone(retrylab, home, tmp_path):
    printed = retrylab("selftest", "--keep", ".")
    assert f"open on {'xcb' if 'DISPLAY' in os.environ else 'offscreen'}" in printed
    assert printed.endswith("The bundle works.\n")
    assert "https://127.0.0.1:" in (tmp_path / "run.html").read_text(encoding="utf-8")
    assert "<svg" in (tmp_path / "comparison.html").read_text(encoding="utf-8")
    assert list(home.rglob("RetryLab")) == []


@pytest.mark.parametrize(
    ("lost", "step", "cause"),
    [
        ("retrylab_resources/styles/window.qss", "Window", "window.qss"),
        ("retrylab_resources/icons/retrylab.svg", "Window", "icons cannot be drawn"),
        ("keyring-*.dist-info/entry_points.txt", "Libraries", "keyring"),
        ("retrylab_resources/templates/reports/run.html.j2", "Reports", "run.html.j2"),
    ],
)
def test_the_self_test_names_what_is_broken(retrylab, bundle, lost, step, cause):
    next((bundle / "_internal").glob(lost)).unlink()
    printed = retrylab("selftest", code=1)
    assert cause in printed.partition(f"FAILED  {step}: ")[2], printed


def test_the_command_line_works(retrylab, serve):
    server = serve(503, 200)
    assert "503" in retrylab("run", server.url)
    assert len(server.seen) == 2
    assert "selftest" in retrylab("--help")


@needs_desktop_tools
def test_the_menu_entry_starts_the_program(retrylab, bundle, home, run_elsewhere, tmp_path):
    retrylab("shortcut")
    entry = home / ".local/share/applications/retrylab.desktop"
    assert run_elsewhere("desktop-file-validate", entry, bundle / "retrylab.desktop") == ""
    fields = configparser.ConfigParser(interpolation=None)
    fields.read(entry, encoding="utf-8")
    assert Path(fields["Desktop Entry"]["Icon"]).read_bytes().startswith(b"\x89PNG")
    (bundle / "retrylab").write_text("#!/bin/sh\ntouch started\n")
    run_elsewhere("gio", "launch", entry)
    wait_for((tmp_path / "started").exists)


@needs_desktop_tools
def test_the_folders_own_entry_starts_the_program_beside_it(bundle):
    (bundle / "retrylab").write_text('#!/bin/sh\ntouch "$0.started"\n')
    # Unlike this call, `gio launch` does not tell an entry where it is.
    gio = ctypes.CDLL("libgio-2.0.so.0")
    gio.g_desktop_app_info_new_from_filename.restype = ctypes.c_void_p
    entry = gio.g_desktop_app_info_new_from_filename(bytes(bundle / "retrylab.desktop"))
    assert gio.g_app_info_launch(ctypes.c_void_p(entry), None, None, None)
    wait_for((bundle / "retrylab.started").exists)


def test_it_holds_the_licences_and_nothing_that_only_tests_need():
    notices = {each.parent.name for each in (BUILT / "licences").glob("*/*")}
    assert {"Python", "Qt", "Inter", "numpy", "httpx"} <= notices
    unwanted = ("gevent", "hypothesis", "libgtk", "libQt6Qml", "libreadline")
    assert [each for each in BUILT.rglob("*") if each.name.startswith(unwanted)] == []
