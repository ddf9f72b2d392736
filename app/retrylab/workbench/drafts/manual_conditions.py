"""Conditions that were set by hand. A test file holds them as the first step of its scenario."""

from typing import Any

from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Scenario, Step
from retrylab.workbench.drafts.draft import Draft

NAME = "Set by hand"
SUFFIX = " (and set by hand)"
_LINK_KEYS = frozenset({"network", "handover"})


def link_set_by_hand(draft: Draft, now: Conditions, has_sent: bool) -> Step:
    """The draft's link, brought up to date except where the test itself may have changed it."""
    scripted = (
        _keys_scripted(draft) if has_sent else _keys_set_by(draft.scenario, only_at_start=True)
    )
    kept = {key: value for key, value in draft.link.changes.items() if key in scripted}
    return Step(**kept, **_switched_on(now, _LINK_KEYS - scripted))


def with_faults(draft: Draft, now: Conditions) -> Scenario | None:
    """The draft's scenario, starting with the faults that are on by hand."""
    keys = Conditions.model_fields.keys() - _LINK_KEYS - _keys_scripted(draft)
    return _starting_with(draft.scenario, _switched_on(now, keys))


def with_link(scenario: Scenario | None, link: Step) -> Scenario | None:
    """The scenario for a file. As at Send, its own starting state overrides the link."""
    scripted = _keys_set_by(scenario, only_at_start=True)
    return _starting_with(scenario, {k: v for k, v in link.changes.items() if k not in scripted})


def split_link(scenario: Scenario | None) -> tuple[Scenario | None, Step]:
    """Undoes `with_link`, so that the controls can change the network again."""
    if not scenario or not _has_step_by_hand(scenario):
        return scenario, Step()
    first, *rest = scenario.steps
    link = Step(**{key: value for key, value in first.changes.items() if key in _LINK_KEYS})
    if faults := {key: value for key, value in first.changes.items() if key not in _LINK_KEYS}:
        return scenario.model_copy(update={"steps": (Step(**faults), *rest)}), link
    if scenario.name == NAME and not rest:
        return None, link
    name = scenario.name.removesuffix(SUFFIX)
    return scenario.model_copy(update={"name": name, "steps": tuple(rest)}), link


def overrides_network(scenario: Scenario | None, now: Conditions) -> bool:
    """Whether the scenario starts on another network than the device is on."""
    starts = [step for step in _steps(scenario) if step.at_ms == 0 and "network" in step.changes]
    return bool(starts) and starts[-1].network != now.network


def _starting_with(scenario: Scenario | None, changes: dict[str, Any]) -> Scenario | None:
    if not changes:
        return scenario
    if scenario is None:
        return Scenario(name=NAME, steps=(Step(**changes),))
    if _has_step_by_hand(scenario):
        first, *rest = scenario.steps
        return scenario.model_copy(update={"steps": (Step(**first.changes | changes), *rest)})
    steps = (Step(**changes), *scenario.steps)
    return scenario.model_copy(update={"name": scenario.name + SUFFIX, "steps": steps})


def _has_step_by_hand(scenario: Scenario) -> bool:
    named = scenario.name == NAME or scenario.name.endswith(SUFFIX)
    return named and bool(scenario.steps) and scenario.steps[0].at_ms == 0


def _switched_on(now: Conditions, keys: set[str] | frozenset[str]) -> dict[str, Any]:
    return {key: value for key, value in now.differences_from(Conditions()).items() if key in keys}


def _keys_scripted(draft: Draft) -> set[str]:
    of_steps = (step.conditions.changes for step in draft.steps if step.conditions)
    return _keys_set_by(draft.scenario).union(*of_steps)


def _keys_set_by(scenario: Scenario | None, *, only_at_start: bool = False) -> set[str]:
    steps = (step for step in _steps(scenario) if step.at_ms == 0 or not only_at_start)
    return {key for step in steps for key in step.changes}


def _steps(scenario: Scenario | None) -> tuple[Step, ...]:
    return scenario.steps if scenario else ()
