"""Text and images as content blocks, which ACP and MCP write alike."""

from base64 import b64encode
from collections.abc import Iterable

from a2d2.domain.images import Part


def content_blocks(parts: Iterable[Part]) -> list[dict[str, str]]:
    return [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image", "mimeType": part.media_type, "data": b64encode(part.data).decode()}
        for part in parts
    ]
