"""What providers demand of images: the strictest of Anthropic's and OpenAI's documented limits."""

import base64
import re
from io import BytesIO

from PIL import Image

from tests.support.model.request import Picture, Request, Violation

MAX_ENCODED_BYTES = 5 * 2**20
MAX_REQUEST_BYTES = 32_000_000


def pictures_in(role: str, content: str | list[dict] | None) -> tuple[Picture, ...]:
    parts = [part for part in content if "image" in part["type"]] if isinstance(content, list) else []
    if parts and role != "user":
        raise Violation(f"Image URLs are only allowed for messages with role 'user', not '{role}'.")
    return tuple(map(_picture, parts))


def _picture(part: dict) -> Picture:
    match part:
        case {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}:
            return _decoded(kind, data)
        case {"type": "image_url", "image_url": {"url": url}} | {"type": "input_image", "image_url": str(url)}:
            if inline := re.fullmatch(r"data:([\w/+]+);base64,(.*)", url):
                return _decoded(inline[1], inline[2])
    raise Violation("The image could not be downloaded.")


def _decoded(kind: str, data: str) -> Picture:
    if len(data) > MAX_ENCODED_BYTES:
        raise Violation("image exceeds 5 MB maximum")
    try:
        image = Image.open(BytesIO(base64.b64decode(data, validate=True)), formats=("PNG", "JPEG", "GIF", "WEBP"))
        colour = image.convert("RGB").getpixel((0, 0))
    except (OSError, ValueError):
        raise Violation("Could not process image") from None
    if Image.MIME[image.format] != kind or getattr(image, "is_animated", False):
        raise Violation(f"Image does not match the provided media type {kind}, or is animated.")
    return Picture(image.size, colour)


def check(request: Request) -> None:
    images = request.images
    side = 2000 if len(images) > 20 else 8000
    if any(max(image.size) > side for image in images):
        raise Violation(f"At least one of the image dimensions exceed max allowed size: {side} pixels")
    if len(images) > 100 or (images and len(request.raw) > MAX_REQUEST_BYTES):
        raise Violation("The request has too many images, or too many bytes.")
