"""Short set-ups for the retry libraries that teams already use. None holds RetryLab's engine."""

from collections.abc import Sequence

from retrylab.codegen.limitations import Limitation
from retrylab.codegen.native import grpc, http_libraries
from retrylab.codegen.native.expressions import Expressions
from retrylab.codegen.rendering import render
from retrylab.formats.errors import InputError, Problem
from retrylab.policy.model import Policy


def native_export(
    policy: Policy, key: str, suffix: str, grpc_methods: Sequence[str]
) -> tuple[str, tuple[Limitation, ...]]:
    """Raises InputError, naming each field that the library cannot express at all."""
    if key == "grpc":
        _refuse(list(grpc.refusals(policy)))
        return grpc.service_config(policy, grpc_methods), tuple(grpc.limitations(policy))
    library = http_libraries.LIBRARIES[key]
    _refuse(list(library.refusals(policy)))
    limitations = tuple(library.limitations(policy))
    code = Expressions(policy, library.language)
    return render(
        f"{key}{suffix}.j2", policy=policy, code=code, limitations=limitations
    ), limitations


def _refuse(problems: list[Problem]) -> None:
    if problems:
        raise InputError.of(problems)
