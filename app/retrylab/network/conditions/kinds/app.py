"""An app that its user has left. The policy engine decides what that does to a call."""

from typing import ClassVar

from retrylab.network.conditions.definition import ChoiceCondition, ConditionState


class AppCondition(ChoiceCondition):
    key = "app"
    title = "App"
    help_text = "The user leaves the app. The policy says whether calls are then cancelled."
    position = 90
    precedence = 80
    states: ClassVar = {
        "foreground": ConditionState("Foreground"),
        "background": ConditionState("Background", headline="The app is in the background."),
    }


CONDITION = AppCondition()
