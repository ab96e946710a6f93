"""Turns a file's bytes into an image that every provider takes.

It is decoded and written anew. So a damaged file is found here and not by a provider, and metadata is left behind.
"""

import re
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from a2d2.domain.errors import Problem
from a2d2.domain.images import DIGEST_LENGTH, MAX_FILE_BYTES, Image

if TYPE_CHECKING:
    from PIL.Image import Image as Pixels

FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
SIGNATURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
SIGNATURE_BYTES = 12
MAX_FILE_PIXELS = 50_000_000
MAX_SIDE_PIXELS = 2000
"""Anthropic's limit in a request with more than 20 images."""
MIN_SIDE_PIXELS = 32
"""Some servers refuse an image that is smaller than one of their model's patches."""
MAX_BYTES = 1_000_000
JPEG_QUALITY = 85

_decoding = Lock()
"""The largest image takes hundreds of megabytes, so one is decoded at a time."""


class BadImage(Problem):
    """Its message is a clause, to follow the image's name."""


def too_large() -> BadImage:
    return BadImage(f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB")


def is_image(data: bytes) -> bool:
    return bool(SIGNATURE.match(data))


def read_image_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise BadImage("there is no such file")
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadImage(f"it cannot be read ({error.strerror})") from None


def prepare_image(data: bytes) -> Image:
    """Scales it down to the limits. Of an animation, it keeps the first frame."""
    if len(data) > MAX_FILE_BYTES:
        raise too_large()
    if not is_image(data):
        raise BadImage("it is not a PNG, JPEG, GIF or WebP image")
    with _decoding:
        pixels = _decoded(data)
    encoded, kind = _encoded(pixels, "PNG"), "png"
    side = max(pixels.size)
    while len(encoded) > MAX_BYTES:
        pixels = _fitted(pixels, side)
        encoded, kind, side = _encoded(pixels, "JPEG"), "jpeg", side * 3 // 4
    digest = sha256(encoded).hexdigest()[:DIGEST_LENGTH]
    return Image(digest=digest, media_type=f"image/{kind}", width=pixels.width, height=pixels.height, data=encoded)


def _decoded(data: bytes) -> "Pixels":
    from PIL import Image as pillow  # slow to import, and seldom needed
    from PIL.ImageOps import exif_transpose

    too_many = BadImage(f"it has more than {MAX_FILE_PIXELS // 1_000_000} million pixels")
    try:
        with pillow.open(BytesIO(data), formats=FORMATS) as opened:
            if opened.width * opened.height > MAX_FILE_PIXELS:
                raise too_many
            upright = exif_transpose(opened)
            if upright.mode.startswith("I"):  # 16 bits of grey, which a conversion would clip to white
                upright = upright.point(lambda value: value / 256)
            return _fitted(upright, MAX_SIDE_PIXELS)
    except BadImage:
        raise
    except pillow.DecompressionBombError:
        raise too_many from None
    except Exception as error:  # its decoders raise many kinds
        raise BadImage("it is damaged") from error


def _fitted(pixels: "Pixels", side: int) -> "Pixels":
    """Puts it on white, as a page shows it. Providers differ in what they put behind transparent pixels."""
    from PIL import Image as pillow

    scaled = pixels.convert("RGBA")
    scaled.thumbnail((side, side), pillow.Resampling.LANCZOS)
    canvas = pillow.new("RGB", (max(scaled.width, MIN_SIDE_PIXELS), max(scaled.height, MIN_SIDE_PIXELS)), "white")
    canvas.paste(scaled, mask=scaled)
    return canvas


def _encoded(pixels: "Pixels", kind: str) -> bytes:
    pixels.save(file := BytesIO(), kind, quality=JPEG_QUALITY)
    return file.getvalue()
