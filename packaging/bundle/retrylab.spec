"""PyInstaller's recipe. `python3 packaging/bootstrap.py bundle` runs it."""

import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from retrylab import __version__

sys.path.insert(0, SPECPATH)
from icon import render_icon
from licences import gather_licences

HERE, WORK = Path(SPECPATH), Path(workpath)
MACOS, WINDOWS = sys.platform == "darwin", sys.platform == "win32"
LEFT_OUT = [
    "retrylab.client.locust",  # a load test imports it, in a Python of its own
    "PySide6.QtNetwork",
    "PySide6.QtTest",
    "readline",  # GPL, and only for debuggers
    "setuptools",
    "sqlite3",
    "tkinter",
    "zstandard._cffi",  # a second copy of the library, for PyPy
    "zstandard.backend_cffi",
]

analysis = Analysis(
    [HERE / "launch.py"],
    hiddenimports=[
        "retrylab_resources",
        *collect_submodules("retrylab", filter=lambda name: name not in LEFT_OUT),
    ],
    datas=collect_data_files("retrylab_resources"),
    hookspath=[str(HERE / "hooks")],
    excludes=LEFT_OUT,
)
analysis.datas = [each for each in analysis.datas if "translations" not in Path(each[0]).parts]
archive = PYZ(analysis.pure)
icon = render_icon(WORK / f"retrylab.{'icns' if MACOS else 'ico' if WINDOWS else 'png'}")
licences = gather_licences(
    [Path(source) for _, source, kind in analysis.pure + analysis.binaries if kind != "SYMLINK"],
    WORK / "licences",
)


def program(name, console):
    return EXE(
        archive,
        analysis.scripts,
        name=name,
        console=console,
        icon=str(icon) if MACOS or WINDOWS else None,
        exclude_binaries=True,
        upx=False,
    )


programs = [program("retrylab", console=not MACOS)]
if WINDOWS:  # where a program either opens a console or cannot print
    programs.append(program("retrylab-window", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="RetryLab", upx=False)

if MACOS:
    BUNDLE(
        folder,
        Tree(str(licences), prefix="licences"),
        name="RetryLab.app",
        icon=str(icon),
        bundle_identifier="retrylab.RetryLab",
        version=__version__,
    )
else:
    shutil.copytree(licences, Path(folder.name, "licences"))
if sys.platform == "linux":
    shutil.copy(icon, folder.name)
    shutil.copy(HERE / "retrylab.desktop", folder.name)
