"""Compiles the Swift export with its driver, in Swift 6 mode with warnings as errors."""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from conformance.kotlin_build import APP_CODE
from conformance.policy_files import literal_policies
from conformance.toolchains import CACHE, HERE, broken, built_once, require, run
from retrylab.codegen import generate
from retrylab.codegen.rendering import render
from retrylab.policy.model import Policy

ROOT = CACHE / "swift"
# The compiler needs /proc. The mount is private to the command, and goes when that ends.
IN_ROOT = ("unshare", "--mount", "--mount-proc", f"--root={ROOT}")
SWIFTC = ("swiftc", "-swift-version", "6", "-warnings-as-errors", "-parse-as-library", "-wmo")
# A rule that the driver can break on request, so that a second build is not needed.
FAULT = (
    "nowMs() >= halfOpensAtMs",
    "breaksRule ? nowMs() > halfOpensAtMs : nowMs() >= halfOpensAtMs",
)
# On request, the driver holds up a cancellation, so that URLSession's own report of it comes first.
SLOW_CANCEL = (
    "if case .cancelled = $0 { task.cancel() }",
    "if case .cancelled = $0 { task.cancel(); if cancelsSlowly { usleep(300_000) } }",
)


def swift_command(*arguments):
    """The command that runs the driver. The head of swift/Driver.swift lists its arguments.

    The driver may run in a root folder of its own, and so see no other file. Give it a policy
    file through `swift_file`.
    """
    return (*_prefix(), str(_seen_by_swift(_compiled()) / "driver"), *map(str, arguments))


def swift_file(text):
    """The path at which the driver finds a file that holds `text`."""
    return _seen_by_swift(built_once({"file": text}, (), lambda _: None, _parent())) / "file"


@cache
def _prefix():
    if (ROOT / ".complete").exists() and os.geteuid() == 0:
        return IN_ROOT
    require(shutil.which("swiftc") and _major_version() >= 6, "Swift 6")
    return ()


def _major_version():
    return int(run("swiftc", "--version").partition("Swift version ")[2].partition(".")[0])


def _parent():
    return ROOT / "tmp" if _prefix() else Path(tempfile.gettempdir())


def _seen_by_swift(path):
    return "/" / path.relative_to(ROOT) if _prefix() else path


@cache
def _compiled():
    values = [render("policy.swift.j2", policy=policy) for policy in literal_policies()]
    lines = [f"private let policy{index} = {value}" for index, value in enumerate(values)]
    names = ", ".join(f"policy{index}" for index in range(len(values)))
    sources = {
        "RetryPolicy.swift": broken(broken(generate(Policy(), "swift").text, *FAULT), *SLOW_CANCEL),
        "Policies.swift": "\n".join([*lines, f"let policies: [RetryPolicy] = [{names}]"]),
        "Driver.swift": (HERE / "swift" / "Driver.swift").read_text(),
        "AppCode.swift": (APP_CODE / "swift.swift").read_text(),
    }

    def compile_all(draft):
        folder = _seen_by_swift(draft)
        files = (folder / name for name in sources)
        run(*_prefix(), *SWIFTC, "-o", folder / "driver", *files, polite=True)

    return built_once(sources, SWIFTC, compile_all, _parent())
