"""The list of stories."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QPushButton, QSizePolicy

from retrylab.gui.pages.present.scaled_text import ScaledText
from retrylab.gui.pages.present.scene import Scene, SceneStatus
from retrylab.gui.widgets.basics import STRETCH, Grow, button, column, framed, label, row
from retrylab.presentation.story import STORIES, Story

KEYS = (
    "Page Down: onward     Page Up: back     Space: pause     Arrows: step and speed     Esc: leave"
)


class StoryMenu(Scene):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__("slide")
        self.stories = list(STORIES.by_key.values())
        self.cards = [self._card(place, story) for place, story in enumerate(self.stories)]
        self.place = 0
        title = ScaledText("display", "A poor policy beside a good one")
        self.setLayout(column(title, *self.cards, ScaledText("muted", KEYS), gap=12))

    @property
    def status(self) -> SceneStatus:
        return SceneStatus("RetryLab")

    def point_at(self, place: int) -> None:
        self.place = min(max(place, 0), len(self.cards) - 1)
        self.cards[self.place].setFocus()

    def step(self, steps: int) -> None:
        self.point_at(self._focused() + steps)

    def onward(self) -> None:
        self.chosen.emit(self._focused())

    def back(self) -> None:
        """Goes round, so that a clicker's two buttons reach every story."""
        self.point_at((self._focused() - 1) % len(self.cards))

    def _focused(self) -> int:
        return next((place for place, card in enumerate(self.cards) if card.hasFocus()), self.place)

    def _card(self, place: int, story: Story) -> QPushButton:
        card = button("", partial(self.chosen.emit, place), "story")
        card.setAccessibleName(story.name)
        card.setAccessibleDescription(story.question)
        card.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        words = column(
            STRETCH,
            ScaledText("bigName", story.name),
            ScaledText("note", story.question),
            STRETCH,
            gap=0,
        )
        kind = label("Real run" if story.is_real else "Simulation", "note")
        line = row(label(f"{place + 1}  ", "lead"), Grow(words), kind, gap=12)
        text = framed(line, "storyText")
        text.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        card.setLayout(row(text))
        return card
