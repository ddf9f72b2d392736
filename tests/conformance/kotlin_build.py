"""Compiles the three Kotlin exports with their drivers, in one run of the compiler's JVM."""

import os
from functools import cache
from pathlib import Path

from conformance.policy_files import literal_policies
from conformance.toolchains import HERE, JVM_OPTIONS, broken, built_once, jars, run
from retrylab.codegen import generate
from retrylab.codegen.rendering import render
from retrylab.policy.model import Policy

JAVA = ("java", *JVM_OPTIONS)
APP_CODE = HERE.parent / "released" / "samples" / "6fda10a" / "app-code"
# A change to the exported code, and the case that has to notice it.
FAULTS = {
    "wait ends at the deadline": ("waitMs < deadlineMs", "waitMs <= deadlineMs"),
    "ten refunds of 0.1 make exactly one token": ("2 * left > full", "2 * left >= full"),
    "a stale result is ignored": ("ticket != changes -> return", "ticket < 0 -> return"),
    "no resend on 408": ("response.code == 408", "response.code == 0"),
    "a retry leaves the idle connections that a handover killed": (
        "attempt.onTimeout()",
        "check(true)",
    ),
}
# The JSON library is the driver's.
_CORE = ("kotlin-stdlib", "annotations", "kotlinx-coroutines-core", "json-")
_OKHTTP = ("okhttp", "okio", "retrofit")
# For each build: its target, and the class path whose HTTP libraries it may use.
BUILDS = {
    "kotlin": ("kotlin", None),
    "okhttp4": ("okhttp", "kotlin-okhttp4"),
    "okhttp5": ("okhttp", "kotlin"),
    "ktor": ("ktor", "kotlin"),
    "faulty": ("okhttp", "kotlin"),
}


def kotlin_command(build, *arguments, main="DriverKt"):
    """The command that runs a build's driver. The head of kotlin/Driver.kt lists its arguments."""
    path = os.pathsep.join([str(_compiled() / build / "classes"), *_libraries(build)])
    return (*JAVA, "-cp", path, f"retrylab.{main}", *map(str, arguments))


def _jars(listing, prefixes=""):
    return [jar for jar in jars(listing, "Kotlin") if Path(jar).name.startswith(prefixes)]


def _libraries(build):
    target, class_path = BUILDS[build]
    found = _jars("kotlin", _CORE) + (_jars(class_path, _OKHTTP) if class_path else [])
    return found + (_jars("kotlin", ("ktor", "kotlinx-", "slf4j")) if target == "ktor" else [])


def _sources(build):
    target = BUILDS[build][0]
    exported = generate(Policy(), target).text
    for right, wrong in FAULTS.values() if build == "faulty" else ():
        exported = broken(exported, right, wrong)
    drivers = ("Driver", target, "Loading" if target == "kotlin" else "FakeDns")
    sources = {f"{name}.kt": (HERE / "kotlin" / f"{name}.kt").read_text() for name in drivers}
    if target == "kotlin":
        sources["Policies.kt"] = _policy_list(literal_policies())
    if build != "faulty":
        sources["AppCode.kt"] = (APP_CODE / f"{target}.kt").read_text()
    return sources | {"RetryPolicy.kt": exported}


def _policy_list(policies):
    """Each is written by the template that writes an exported file's own policy."""
    values = ",\n".join(render("policy.kt.j2", policy=policy) for policy in policies)
    return f"package retrylab\nval policies = listOf({values})"


@cache
def _compiled():
    libraries = {build: os.pathsep.join(_libraries(build)) for build in BUILDS}
    sources = {
        f"{build}/{name}": source for build in BUILDS for name, source in _sources(build).items()
    }

    def compile_all(folder):
        compiler = ("-cp", os.pathsep.join(_jars("kotlin")), HERE / "kotlin" / "Compile.java")
        pairs = [word for build in BUILDS for word in (folder / build, libraries[build])]
        run(*JAVA, *compiler, *pairs, polite=True)

    return built_once(sources, libraries, compile_all)
