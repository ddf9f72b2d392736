"""The licence notices of all that goes into the bundle."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path
from typing import NamedTuple

NOTICE_NAME = re.compile(r"LICEN[CS]E|COPYING|NOTICE|AUTHORS")
HEADING = """RetryLab's bundle holds the software below. Each notice is in the folder of that name.

Qt, PySide6 and shiboken6 are used under the LGPL 3.0, which is in the folder Qt. They are separate
files, which you may replace with builds of your own. Their source is at
https://download.qt.io/official_releases/.
"""


class Component(NamedTuple):
    name: str
    version: str
    notices: dict[str, Path]


def gather_licences(sources: list[Path], folder: Path) -> Path:
    """`sources` are the files that the bundle was made from."""
    components = [*_always_there(), *_python_packages(sources), *_debian_packages(sources)]
    shutil.rmtree(folder, ignore_errors=True)
    for component in components:
        for name, source in component.notices.items():
            target = folder / component.name / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    lines = sorted((f"{each.name} {each.version}".strip() for each in components), key=str.lower)
    (folder / "README.txt").write_text("\n".join([HEADING, *lines, ""]), encoding="utf-8")
    return folder


def _always_there() -> Iterator[Component]:
    python = Path(sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib"))
    yield Component("Python", platform.python_version(), _by_name(python.glob("LICENSE*.txt")))
    fonts = Path(str(resources.files("retrylab_resources"))) / "fonts"
    yield Component("Inter", "", _by_name(fonts.glob("LICENSE.txt")))
    # PySide6's wheels come without the licence's text.
    qt = _by_name(Path(__file__).with_name("qt-licence").iterdir())
    yield Component("Qt", metadata.version("PySide6-Essentials"), qt)


def _python_packages(sources: list[Path]) -> Iterator[Component]:
    used = {each.resolve() for each in sources}
    for package in metadata.distributions():
        files = {file: Path(file.locate()).resolve() for file in package.files or ()}
        if not used.isdisjoint(files.values()):
            notices = {
                "/".join(file.parts[1:]).removeprefix("licenses/"): path
                for file, path in files.items()
                if file.parts[0].endswith(".dist-info")
                and ("licenses" in file.parts or NOTICE_NAME.match(file.name))
            }
            yield Component(package.name, package.version, notices)


def _debian_packages(sources: list[Path]) -> Iterator[Component]:
    """Only on Linux does the bundle take libraries from the system."""
    if not shutil.which("dpkg-query"):
        return
    system = [
        each for each in sources if each.is_relative_to("/usr") or each.is_relative_to("/lib")
    ]
    # dpkg knows a library under either /lib or /usr/lib.
    patterns = [f"*/{each.parent.name}/{each.name}" for each in system if ".so" in each.suffixes]
    found = subprocess.run(["dpkg-query", "-S", *patterns], capture_output=True, text=True).stdout
    for name in {line.partition(":")[0] for line in found.splitlines()}:
        yield Component(name, "", _by_name(Path("/usr/share/doc", name).glob("copyright")))
    yield Component("common-licenses", "", _by_name(Path("/usr/share/common-licenses").glob("*")))


def _by_name(files: Iterator[Path]) -> dict[str, Path]:
    return {file.name: file for file in files}
