"""Chooses which of a conversation's images its model is shown, so that no request passes a provider's limits.

A text's images depend only on the texts before it, so a request still begins with the one before.
"""

from collections.abc import Sequence

from a2d2.activities.context import ActivityContext
from a2d2.activities.task.image_notices import tell_maintainer
from a2d2.adapters.journal.images import find_image
from a2d2.adapters.models.routes import Route
from a2d2.domain.images import MAX_PER_TEXT, Image, Part, image_tag, tagged_images
from a2d2.domain.text.lazy_text import Stored

MAX_PER_REQUEST = 100
"""Anthropic's limit."""
MAX_REQUEST_BYTES = 12_000_000
"""In base64 and with the text, that is within Gemini's 20 MB and Anthropic's 32 MB."""
WINDOW_SHARE = 0.125
"""For one text's images. Every successor opens with a few such texts, so a handoff must still free room."""


class ImageSelection:
    def __init__(self, ctx: ActivityContext, conversation: str, route: Route) -> None:
        self.ctx, self.route = ctx, route
        self._refusals = Stored(stored=f"images/refused/{conversation}/{route.name}")
        self.start_over()

    def start_over(self) -> None:
        self._shown: dict[str, int] = {}
        """The size in bytes of each, by digest."""

    @property
    def shows_any(self) -> bool:
        return bool(self._shown)

    def refuse_shown(self) -> None:
        """Leaves out the images shown so far, since a provider does not say which it refused. Later ones are tried."""
        self.ctx.store(self._refusals, " ".join([*self._refused(), *self._shown]))

    def parts_after(self, text: str) -> list[Part]:
        """Returns what follows the conversation's next text. An image is shown once."""
        parts: list[Part] = []
        for digest, name in tagged_images(text).items():
            # A tag that names no image is only text, which a file or a command's output can hold any number of.
            if digest in self._shown or (image := find_image(self.ctx.journal, digest)) is None:
                continue
            chosen = self._choose(image, [each for each in parts if isinstance(each, Image)])
            if isinstance(chosen, Image):
                self._shown[digest] = len(chosen.data)
                parts += [image_tag(digest), chosen]
            else:
                parts.append(self.ctx.word("model.image_left_out", name=name, cause=chosen))
            tell_maintainer(self.ctx, name, None if isinstance(chosen, Image) else chosen)
        return parts

    def _choose(self, image: Image, beside: Sequence[Image]) -> Image | str:
        """Returns the image, or why it is left out."""
        word, route = self.ctx.word, self.route
        if not route.images:
            return word("images.not_taken", route=route.name)
        if image.digest in self._refused():
            return word("images.refused", route=route.name)
        if len(self._shown) >= MAX_PER_REQUEST or sum(self._shown.values()) + len(image.data) > MAX_REQUEST_BYTES:
            return word("images.conversation_full")
        tokens = sum(each.tokens for each in (*beside, image))
        is_crowded = beside and route.context_window and tokens > route.context_window * WINDOW_SHARE
        return word("images.message_full") if is_crowded or len(beside) >= MAX_PER_TEXT else image

    def _refused(self) -> list[str]:
        return (self.ctx.find(self._refusals) or "").split()
