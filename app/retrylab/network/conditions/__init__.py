"""The conditions that a scenario's steps and the window's toggles both change.

Each is defined in one module of `kinds`. Files, runs, the proxy, the simulator and the window all
read that definition, so a new module there is all that a new condition needs.
"""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import create_model

from retrylab.formats.model import Model
from retrylab.network.conditions import kinds
from retrylab.network.conditions.definition import Condition
from retrylab.network.conditions.kinds.handover import Handover
from retrylab.network.conditions.kinds.lose_responses import LostResponse
from retrylab.network.conditions.kinds.server import InjectedAnswer
from retrylab.network.conditions.request_fault import RequestFaultCondition
from retrylab.network.profiles import Profile, profile_of

__all__ = [
    "CONDITIONS",
    "REQUEST_FAULTS",
    "WORST_FIRST",
    "Conditions",
    "Handover",
    "InjectedAnswer",
    "LostResponse",
]

_FOUND: list[Condition] = [
    import_module(f"{kinds.__name__}.{module.name}").CONDITION
    for module in pkgutil.iter_modules(kinds.__path__)
]
CONDITIONS = {each.key: each for each in sorted(_FOUND, key=lambda each: each.position)}
WORST_FIRST = sorted(_FOUND, key=lambda each: each.precedence)
REQUEST_FAULTS = {each.key: each for each in WORST_FIRST if isinstance(each, RequestFaultCondition)}

if TYPE_CHECKING:

    class _ConditionFields(Model, extra="allow"):
        def __getattr__(self, key: str) -> Any: ...

else:
    _ConditionFields = create_model(
        "ConditionFields", __base__=Model, **{key: each.field for key, each in CONDITIONS.items()}
    )


class Conditions(_ConditionFields):
    """The value of every condition at one moment."""

    @property
    def profile(self) -> Profile:
        return profile_of(self.network)

    def differences_from(self, other: "Conditions") -> dict[str, Any]:
        return {
            key: getattr(self, key)
            for key in CONDITIONS
            if getattr(self, key) != getattr(other, key)
        }
