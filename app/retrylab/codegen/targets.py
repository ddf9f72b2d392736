"""What a policy can be exported as."""

from collections.abc import Sequence
from typing import NamedTuple

from retrylab.codegen import limitations as limits
from retrylab.codegen.limitations import Limitation
from retrylab.codegen.load_request import load_request
from retrylab.codegen.native import native_export
from retrylab.codegen.rendering import render
from retrylab.formats.errors import InputError, quoted
from retrylab.formats.model import respell
from retrylab.policy.model import Policy
from retrylab.request.model import Request


class Target(NamedTuple):
    key: str
    title: str
    file_name: str
    verification: str
    """What the conformance suite proves of this target, as a sentence to show."""
    takes_request: bool = False
    native: bool = False
    """It sets up somebody else's retry library, and so may honour only part of a policy."""

    @property
    def suffix(self) -> str:
        return self.file_name[self.file_name.rindex(".") :]


class Export(NamedTuple):
    text: str
    limitations: tuple[Limitation, ...]
    """They are also in the head of `text`, unless that is JSON."""


_ON_THE_JVM = "Compiled and checked against the engine on the JVM, not on an Android device."
TARGETS = {
    target.key: target
    for target in (
        Target("json", "Policy file (JSON)", "policy.json", "Read back as the same policy."),
        Target("kotlin", "Kotlin coroutines", "RetryPolicy.kt", _ON_THE_JVM),
        Target("okhttp", "OkHttp and Retrofit", "RetryPolicy.kt", _ON_THE_JVM),
        Target("ktor", "Ktor", "RetryPolicy.kt", _ON_THE_JVM),
        Target(
            "swift",
            "Swift (URLSession)",
            "RetryPolicy.swift",
            "Compiled and checked against the engine on Linux. The Combine publisher is "
            "unverified: it compiles only on Apple's systems.",
        ),
        Target(
            "locust",
            "Locust load test",
            "locustfile.py",
            "Runs on RetryLab's own engine; tried with a master and two workers.",
            takes_request=True,
        ),
        Target(
            "ktor-plugin",
            "Ktor's own plugins",
            "RetryPolicy.kt",
            "Run with Ktor 3.6.1 against a server, on the JVM and not on an Android device.",
            native=True,
        ),
        Target(
            "resilience4j",
            "resilience4j (Java)",
            "RetryPolicy.java",
            "Run with resilience4j 2.4.0 and Java 17 against a server.",
            native=True,
        ),
        Target(
            "axios-retry",
            "axios-retry (JavaScript)",
            "retryPolicy.mjs",
            "Run with axios-retry 4.5.0 and axios 1.23.0 against a server, in Node.",
            native=True,
        ),
        Target(
            "grpc",
            "gRPC service config",
            "service_config.json",
            "Run with grpcio 1.86.1 against a server.",
            native=True,
        ),
    )
}


def find_target(key: str) -> Target:
    if target := TARGETS.get(respell(key, TARGETS)):
        return target
    raise InputError(f"{quoted(key)} is not a target; choose from {', '.join(TARGETS)}")


def generate(
    policy: Policy,
    target: Target | str,
    request: Request | None = None,
    grpc_methods: Sequence[str] = (),
) -> Export:
    """`request` is as typed, with its `{{variables}}`. Only Locust uses it, and only gRPC uses
    `grpc_methods`, which are those that may be retried.

    Raises InputError for an unknown target, a policy that the target cannot express, or a URL
    that could never be sent to.
    """
    target = find_target(target) if isinstance(target, str) else target
    if target.key == "json":
        return Export(policy.to_json(), ())
    if target.native:
        return Export(*native_export(policy, target.key, target.suffix, grpc_methods))
    limitations = tuple(limits.OF_TARGET[target.key](policy))
    template = f"{target.key}{target.suffix}.j2"
    if not target.takes_request:
        return Export(render(template, policy=policy, limitations=limitations), limitations)
    load = load_request(request or Request())
    limitations += tuple(limits.of_request(load.request))
    return Export(render(template, policy=policy, limitations=limitations, load=load), limitations)
