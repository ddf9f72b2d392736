"""Native exports, compiled once and run with their real libraries.

    build = Build.of_policies("axios-retry", [policy], folder)
    subprocess.run(build.one_call("POST", "http://127.0.0.1:8080/orders"))

A URL that is only a path is added to $RETRYLAB_URL, so the command also suits `retrylab audit`.

A driver takes one argument for each job, and runs the jobs at once. A job is the index of an export
and then its steps, with spaces between: `GET=URL`, `POST=URL`, `KEYED_POST=URL` (with a key of the
app's own), `pause=MS` or `use=OPTION`. For each call it prints a line of JSON.
"""

import json
import os
import shutil
import sys
from pathlib import Path

from conformance.toolchains import CACHE, require, run
from retrylab.export.code import TARGETS, generate

DRIVERS = Path(__file__).parent / "drivers"
LIBRARIES = CACHE / "native"
JVM_OPTIONS = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx2g")
KTOR_JARS = ("kotlin-stdlib", "annotations", "kotlinx-", "slf4j", "okhttp", "okio", "ktor")


class Build:
    def __init__(self, target, sources, folder):
        """`sources` are files like those that the target exports."""
        self._folder = folder
        for index, source in enumerate(sources):
            (folder / f"p{index}").mkdir()
            moved = source.replace("\npackage retrylab", f"\npackage retrylab.p{index}", 1)
            (folder / f"p{index}" / TARGETS[target].file_name).write_text(moved, "utf-8")
        self.command = {
            "ktor-plugin": self._compile_kotlin,
            "resilience4j": self._compile_java,
            "axios-retry": self._link_node,
            "grpc": self._copy_python,
        }[target]()

    @classmethod
    def of_policies(cls, target, policies, folder):
        return cls(target, [generate(policy, target).text for policy in policies], folder)

    def one_call(self, method, url, index=0):
        return [*map(str, self.command), f"{index} {method}={url}"]

    def play(self, jobs):
        """For each job, what each of its calls printed."""
        calls = [[] for _ in jobs]
        for line in map(json.loads, run(*self.command, *jobs).splitlines()):
            calls[line["job"]].append(line)
        return calls

    def _compile_kotlin(self):
        jars = _jars("kotlin.classpath", "Kotlin")
        libraries = [jar for jar in jars if Path(jar).name.startswith(KTOR_JARS)]
        shutil.copy(DRIVERS / "Driver.kt", self._folder)
        compiler = ("-cp", os.pathsep.join(jars), "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler")
        options = ("-no-stdlib", "-no-reflect", "-Werror", "-cp", os.pathsep.join(libraries))
        output = ("-d", self._folder / "classes")
        run("java", *JVM_OPTIONS, *compiler, *options, *output, self._folder, polite=True)
        return self._java(libraries, "DriverKt")

    def _compile_java(self):
        jars = _jars("native.classpath", "resilience4j")
        options = ("-Xlint:unchecked,deprecation", "-Werror", "-cp", os.pathsep.join(jars))
        sources = (DRIVERS / "Driver.java", *self._folder.glob("p*/*.java"))
        jvm = (f"-J{option}" for option in JVM_OPTIONS)
        run("javac", *jvm, *options, "-d", self._folder / "classes", *sources, polite=True)
        return self._java(jars, "Driver")

    def _java(self, jars, main_class):
        hosts = self._folder / "hosts"  # in place of the resolver, so that no query is sent
        hosts.write_text("127.0.0.1 localhost\n")
        path = os.pathsep.join([str(self._folder / "classes"), *jars])
        return "java", *JVM_OPTIONS, f"-Djdk.net.hosts.file={hosts}", "-cp", path, main_class

    def _link_node(self):
        require(shutil.which("node") and (LIBRARIES / ".complete").exists(), "axios-retry")
        (self._folder / "node_modules").symlink_to(LIBRARIES / "node_modules")
        return "node", shutil.copy(DRIVERS / "driver.mjs", self._folder)

    def _copy_python(self):
        return (*python_with_libraries(), shutil.copy(DRIVERS / "grpc_driver.py", self._folder))


def python_with_libraries():
    """The start of a command that can import the libraries in requirements.txt."""
    require((LIBRARIES / ".complete").exists(), "grpcio, botocore or urllib3")
    return "env", f"PYTHONPATH={LIBRARIES / 'python'}", sys.executable


def _jars(listing, toolchain):
    path = CACHE / listing
    found = path.read_text().strip().split(os.pathsep) if path.exists() else []
    require(shutil.which("javac") and found and all(map(os.path.exists, found)), toolchain)
    return found
