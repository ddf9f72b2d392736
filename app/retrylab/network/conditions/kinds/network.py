"""The link that the device is on."""

from typing import Annotated, Any

from pydantic import Discriminator, Tag

from retrylab.network.conditions.definition import Condition
from retrylab.network.profiles import Profile, ProfileName, profile_of

Network = Annotated[
    Annotated[ProfileName, Tag("<name>")] | Annotated[Profile, Tag("<custom>")],
    Discriminator(lambda value: "<custom>" if isinstance(value, dict | Profile) else "<name>"),
]


class NetworkCondition(Condition):
    key = "network"
    title = "Network"
    help_text = "A change between Wi-Fi and cellular is a handover."
    position = 10

    @property
    def field(self) -> tuple[Any, Any]:
        return Network, "direct"

    def step_text(self, value: ProfileName | Profile) -> str:
        return profile_of(value).title


CONDITION = NetworkCondition()
