"""What a task's set-up and its check of the base have printed, for people to follow."""

from typing import Self

from a2d2.domain.text.lazy_text import Stored
from a2d2.domain.value import Value

SETUP_LOG = Stored(stored="setup-log")
RECIPE_CONVERSATION = "recipe"
"""The name of the conversation in which a model repairs the recipe."""
KEPT_CHARACTERS = 100_000


class SetupLog(Value):
    """The end of a text that only grows. A position in it counts from the start of the whole text."""

    dropped: int = 0
    text: str = ""

    @property
    def end(self) -> int:
        return self.dropped + len(self.text)

    def since(self, position: int) -> str:
        return self.text[max(position - self.dropped, 0) :]

    def extended(self, more: str) -> Self:
        text = self.text + more
        excess = max(len(text) - KEPT_CHARACTERS, 0)
        return self.but(dropped=self.dropped + excess, text=text[excess:])
