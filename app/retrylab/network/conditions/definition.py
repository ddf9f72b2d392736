"""What a condition's definition says: its values, its words, its input and its effects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from retrylab.network.failures import NetworkFailure

if TYPE_CHECKING:
    from retrylab.network.conditions import Conditions


class ConnectionEffect(NamedTuple):
    """What happens to idle connections, to connected attempts, and to those still connecting."""

    idle: Literal["keep", "drop", "hang"] = "keep"
    connected: NetworkFailure | Literal["hang"] | None = None
    connecting: NetworkFailure | Literal["hang"] | None = None
    streams: NetworkFailure | Literal["hang"] | None = None  # unless `connected` covers them

    def fate_of(
        self, *, connected: bool, streaming: bool
    ) -> NetworkFailure | Literal["hang"] | None:
        if not connected:
            return self.connecting
        return self.connected or (self.streams if streaming else None)


class LinkChange(NamedTuple):
    before: Conditions
    after: Conditions
    switched: bool  # between Wi-Fi and cellular


class Toggle(NamedTuple):
    """A button that turns a condition on."""

    name: str
    value: Any
    help_text: str
    has_settings: bool = False  # the user may choose another value for "on"


class Condition:
    """A subclass overrides what applies to it. By default a condition has no effect."""

    key: ClassVar[str]  # its field's name in Python
    title: ClassVar[str]
    help_text: ClassVar[str]
    position: ClassVar[int] = 100  # in files and forms
    precedence: ClassVar[int] = 100  # where conditions differ in their effect, the lowest counts
    momentary: ClassVar[bool] = False  # it has its effect when it is set, and does not stay on

    @property
    def field(self) -> tuple[Any, Any]:
        """Its type, and the value that it starts with."""
        raise NotImplementedError

    @property
    def toggles(self) -> list[Toggle]:
        return []

    def step_text(self, value: Any) -> str:
        """What a step that sets this value does, in a few words."""
        raise NotImplementedError

    def toggle_text(self, toggle: Toggle, value: Any) -> str:
        return toggle.name

    def lane_text(self, conditions: Conditions) -> str:
        """Its name on the timeline, or nothing while it has no effect."""
        return ""

    def headline(self, conditions: Conditions) -> str:
        """A sentence for an audience. It is asked for only while there is a `lane_text`."""
        return ""

    def offline(self, conditions: Conditions) -> NetworkFailure | None:
        """Why no attempt can start. The device knows this, so a policy may wait for its end."""
        return None

    def refusal(self, conditions: Conditions) -> NetworkFailure | None:
        """Why no new connection can be made."""
        return None

    def stalls(self, conditions: Conditions) -> bool:
        """Whether nothing moves on any connection."""
        return False

    def effect_of(self, change: LinkChange) -> ConnectionEffect | None:
        """What a change of conditions does to the connections that are open."""
        return None


class ConditionState(NamedTuple):
    """One value of a ChoiceCondition. All but the first are faults."""

    name: str
    step_text: str = ""  # these two default to the name
    lane_text: str = ""
    headline: str = ""
    help_text: str = ""  # defaults to the condition's


class ChoiceCondition(Condition):
    """A condition that is one of a few words. It starts as the first."""

    states: ClassVar[dict[str, ConditionState]]

    @property
    def field(self) -> tuple[Any, Any]:
        return Literal[tuple(self.states)], next(iter(self.states))

    @property
    def toggles(self) -> list[Toggle]:
        return [
            Toggle(state.name, value, state.help_text or self.help_text)
            for value, state in list(self.states.items())[1:]
        ]

    def is_on(self, conditions: Conditions) -> bool:
        return bool(getattr(conditions, self.key) != next(iter(self.states)))

    def came_on(self, change: LinkChange) -> bool:
        return self.is_on(change.after) and not self.is_on(change.before)

    def step_text(self, value: str) -> str:
        return self.states[value].step_text or self.states[value].name

    def lane_text(self, conditions: Conditions) -> str:
        state = self.states[getattr(conditions, self.key)]
        return (state.lane_text or state.name) if self.is_on(conditions) else ""

    def headline(self, conditions: Conditions) -> str:
        state = self.states[getattr(conditions, self.key)]
        return state.headline or f"{state.name}."
