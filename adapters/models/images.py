"""What is known of which models take images. Any other is sent them, and goes on without if it refuses."""

import re
from typing import Protocol

from a2d2.config.settings import ModelFacts, Settings
from a2d2.domain.errors import Problem
from a2d2.domain.images import Part

TEXT_ONLY = re.compile(
    r"gpt-3\.5|gpt-oss|o[13]-mini|deepseek-(chat|reasoner|coder|r1|v3)|qwen(2\.5|3)(-coder|:|$)|codestral|codellama"
)
ABOUT_IMAGES = re.compile(r"(?<![a-z])(images?|multi-?modal|vision)(?![a-z])", re.IGNORECASE)
"""Providers have no code for a refused image, and use the statuses 400, 404, 422 and 500 for it."""


class ImagesRefused(Problem):
    """The request may succeed without its images."""


class ImageSource(Protocol):
    @property
    def shows_any(self) -> bool: ...

    def start_over(self) -> None: ...

    def parts_after(self, text: str) -> list[Part]: ...


def takes_images(route: str, settings: Settings) -> bool:
    stated = settings.models.get(route, ModelFacts()).images
    return not TEXT_ONLY.match(route.rpartition("/")[2].lower()) if stated is None else stated
