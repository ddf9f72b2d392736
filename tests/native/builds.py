"""Native exports, compiled once and run with their real libraries.

    build = Build.of_policies("axios-retry", [policy])
    build.play(["0 POST=http://127.0.0.1:8080/orders"])

A driver takes one argument for each job, and runs the jobs at once. A job is the index of an export
and then its steps, with spaces between: `GET=URL`, `POST=URL`, `KEYED_POST=URL` (with a key of the
app's own), `pause=MS` or `use=OPTION`. For each call it prints a line of JSON.

With the arguments `serve INDEX METHOD`, an HTTP driver prints a port, and then calls each URL that
is sent to that port as a line.
"""

import json
import os
import shutil
import sys
from pathlib import Path

from conformance.toolchains import CACHE, JVM_OPTIONS, built_once, jars, require, run
from retrylab.codegen import TARGETS, generate

DRIVERS = Path(__file__).parent / "drivers"
LIBRARIES = CACHE / "native"
KTOR_JARS = ("kotlin-stdlib", "annotations", "kotlinx-", "slf4j", "okhttp", "okio", "ktor")


class Build:
    def __init__(self, target, sources):
        """`sources` are files like those that the target exports."""
        driver, build = {
            "ktor-plugin": ("Driver.kt", _kotlin_command),
            "resilience4j": ("Driver.java", _java_command),
            "axios-retry": ("driver.mjs", _node_command),
            "grpc": ("grpc_driver.py", _python_command),
        }[target]
        files = {driver: (DRIVERS / driver).read_text("utf-8")}
        for index, source in enumerate(sources):
            moved = source.replace("\npackage retrylab", f"\npackage retrylab.p{index}", 1)
            files[f"p{index}/{TARGETS[target].file_name}"] = moved
        self.command = build(files)

    @classmethod
    def of_policies(cls, target, policies):
        return cls(
            target,
            [generate(policy, target, grpc_methods=["test.Cases"]).text for policy in policies],
        )

    def play(self, jobs):
        """For each job, what each of its calls printed."""
        calls = [[] for _ in jobs]
        for line in map(json.loads, run(*self.command, *jobs).splitlines()):
            calls[line["job"]].append(line)
        return calls


def python_with_libraries():
    """The start of a command that can import the libraries in requirements.txt."""
    require((LIBRARIES / ".complete").exists(), "grpcio, botocore or urllib3")
    return "env", f"PYTHONPATH={LIBRARIES / 'python'}", sys.executable


def _kotlin_command(files):
    every_jar = jars("kotlin", "Kotlin")
    libraries = os.pathsep.join(jar for jar in every_jar if Path(jar).name.startswith(KTOR_JARS))
    compiler = ("-cp", os.pathsep.join(every_jar), "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler")
    command = ("java", *JVM_OPTIONS, *compiler, "-no-stdlib", "-no-reflect")
    return _compiled_for_the_jvm(files, command, libraries, "DriverKt")


def _java_command(files):
    libraries = os.pathsep.join(jars("native", "resilience4j"))
    require(shutil.which("javac"), "A JDK")
    command = ("javac", *(f"-J{option}" for option in JVM_OPTIONS), "-Xlint:unchecked,deprecation")
    return _compiled_for_the_jvm(files, command, libraries, "Driver")


def _compiled_for_the_jvm(files, compiler, libraries, main_class):
    def compile_all(draft):
        options = ("-Werror", "-cp", libraries, "-d", draft / "classes")
        run(*compiler, *options, *(draft / name for name in files), polite=True)

    # The hosts file takes the place of the resolver, so that no query is sent.
    with_hosts = files | {"hosts": "127.0.0.1 localhost\n"}
    folder = built_once(with_hosts, (compiler, libraries), compile_all)
    path = os.pathsep.join([str(folder / "classes"), libraries])
    return "java", *JVM_OPTIONS, f"-Djdk.net.hosts.file={folder / 'hosts'}", "-cp", path, main_class


def _node_command(files):
    require(shutil.which("node") and (LIBRARIES / ".complete").exists(), "axios-retry")
    modules = LIBRARIES / "node_modules"
    folder = built_once(files, str(modules), lambda to: (to / "node_modules").symlink_to(modules))
    return "node", str(folder / "driver.mjs")


def _python_command(files):
    return *python_with_libraries(), str(built_once(files, (), lambda _: None) / "grpc_driver.py")
