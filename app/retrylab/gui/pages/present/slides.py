"""The slides before and after a story's run."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QPushButton

from retrylab.gui.pages.present.scaled_text import ScaledText
from retrylab.gui.widgets.basics import STRETCH, Item, button, column, framed, row
from retrylab.presentation.story import Story
from retrylab.presentation.verdict import StoryFinding, StoryVerdict

Action = tuple[str, Callable[[], object]]


class Slide(QFrame):
    def __init__(self, *parts: Item, note: str, back: Action, onward: Action) -> None:
        super().__init__()
        self.setProperty("role", "slide")
        self.note = ScaledText("note", note)
        self.onward: QPushButton = button(*onward, "onward", "Page Down")
        foot = row(self.note, button(*back, "back", "Page Up"), self.onward, gap=12)
        foot.setStretch(0, 1)
        self.setLayout(column(*parts, STRETCH, foot, gap=14))


def introduction(story: Story, back: Action, onward: Action) -> Slide:
    sides = (
        framed(
            column(ScaledText("bigName", side.policy.name), ScaledText("caption", side.told, 2)),
            "side",
        )
        for side in story.sides
    )
    return Slide(
        STRETCH,
        ScaledText("display", story.question),
        ScaledText("lead", story.told, 3),
        STRETCH,
        row(*sides, gap=20),
        note=f"{story.method}.",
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


def _finding(name: str, finding: StoryFinding, tone: str) -> QFrame:
    value = ScaledText("hugeNumber", finding.figure.value)
    value.setProperty("tone", tone)
    parts = (
        ScaledText("bigName", name),
        column(value, ScaledText("note", finding.figure.label), gap=0),
        ScaledText("caption", finding.sentence, 2),
    )
    return framed(column(*parts, gap=16), "side")
