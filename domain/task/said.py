"""What writers have told a task, in order, with the places at which they approved a text. It is kept in the journal."""

from collections.abc import Iterable
from typing import Self

from a2d2.domain.text.lazy_text import clip
from a2d2.domain.value import Value


class Saying(Value):
    id: str
    text: str
    """As the model is told it, with its writer's name."""
    comment: int | None = None
    """The comment that it comes from."""
    is_approval: bool = False


class Said(Value):
    sayings: tuple[Saying, ...] = ()

    @property
    def messages(self) -> list[Saying]:
        return [each for each in self.sayings if not each.is_approval]

    def including(self, sayings: Iterable[Saying]) -> Self:
        """Adds those that are new, so that an activity which runs twice records each once."""
        known = {each.id for each in self.sayings}
        return self.but(sayings=(*self.sayings, *(each for each in sayings if each.id not in known)))

    def without(self, ids: Iterable[str]) -> Self:
        unwanted = set(ids)
        return self.but(sayings=tuple(each for each in self.sayings if each.id not in unwanted))

    def within(self, characters: int) -> Self:
        """Keeps the latest messages that fit whole, and every approval. The last is cut if it does not fit alone."""
        kept, room = list[Saying](), characters
        for saying in reversed(self.sayings):
            if saying.is_approval:
                kept.append(saying)
                continue
            if len(saying.text) <= room or room == characters:
                kept.append(saying.but(text=clip(saying.text, characters, " [… cut here for its length …] ")))
            room -= len(saying.text)
        return self.but(sayings=tuple(reversed(kept)))
