"""The slides before and after a story's run."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFrame, QPushButton

from retrylab.gui.pages.present.scaled_text import ScaledText
from retrylab.gui.widgets.basics import STRETCH, Grow, Item, button, column, framed, row
from retrylab.presentation.story import Story
from retrylab.presentation.verdict import StoryFinding, StoryVerdict

if TYPE_CHECKING:
    from retrylab.presentation.decision import Decision

_SHORT_TEXT = 80  # letters

Action = tuple[str, Callable[[], object]]


class Slide(QFrame):
    def __init__(self, *parts: Item, note: str, back: Action, onward: Action) -> None:
        super().__init__()
        self.setProperty("role", "slide")
        self.note = ScaledText("note", note)
        self.onward: QPushButton = button(*onward, "onward", "Page Down")
        foot = row(Grow(self.note), button(*back, "back", "Page Up"), self.onward, gap=12)
        self.setLayout(column(*parts, STRETCH, foot, gap=14))


def opening(
    question: str,
    situation: str,
    sides: Sequence[tuple[str, str]],
    note: str,
    back: Action,
    onward: Action,
) -> Slide:
    """`sides` holds each policy's name, and a description of it."""
    lines = 2 if all(len(about) <= _SHORT_TEXT for _, about in sides) else 4
    cards = (
        framed(column(ScaledText("bigName", name), ScaledText("caption", about, lines)), "side")
        for name, about in sides
    )
    return Slide(
        STRETCH,
        ScaledText("display", question),
        ScaledText("lead", situation, 4),
        STRETCH,
        row(*cards, gap=20),
        note=note,
        back=back,
        onward=onward,
    )


def introduction(story: Story, back: Action, onward: Action) -> Slide:
    sides = [(side.policy.name, side.told) for side in story.sides]
    return opening(story.question, story.told, sides, f"{story.method}.", back, onward)


def decision_closing(decision: "Decision", back: Action, onward: Action) -> Slide:
    verdict = decision.comparison.verdict
    cards = (
        _finding(side.title, side.finding, "good" if place == verdict.winner else "", gap=2)
        for place, side in enumerate(decision.sides)
    )
    reason = decision.cost if verdict.winner is not None else f"{verdict.headline} {decision.cost}"
    return Slide(
        ScaledText("display", decision.conclusion),
        row(*cards, gap=20),
        ScaledText("caption", reason, 2),
        ScaledText("muted", " ".join(verdict.cautions), 4),
        note="",
        back=back,
        onward=onward,
    )


def closing(story: Story, verdict: StoryVerdict, back: Action, onward: Action) -> Slide:
    poor = _finding(story.poor.policy.name, verdict.poor, "alarm" if verdict.holds else "")
    good = _finding(story.good.policy.name, verdict.good, "good" if verdict.holds else "")
    return Slide(
        STRETCH,
        ScaledText("display", verdict.lesson),
        STRETCH,
        row(poor, good, gap=20),
        ScaledText("note", verdict.footnote, 2),
        note="",
        back=back,
        onward=onward,
    )


def _finding(name: str, finding: StoryFinding, tone: str, gap: int = 16) -> QFrame:
    value = ScaledText("hugeNumber", finding.figure.value)
    value.setProperty("tone", tone)
    parts = (
        ScaledText("bigName", name),
        column(value, ScaledText("note", finding.figure.label), gap=0),
        ScaledText("caption", finding.sentence, 2),
    )
    return framed(column(*parts, gap=gap), "side")
