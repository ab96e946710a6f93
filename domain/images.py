"""An image, and the tag that stands for it in a text.

The tag holds the image's digest. So an image goes wherever its text goes, and its bytes stay in the journal.
"""

import re

from pydantic import Field

from a2d2.domain.value import Value

MAX_FILE_BYTES = 20_000_000
"""Of a file as it is given, before it is scaled down."""
MAX_PER_TEXT = 10
DIGEST_LENGTH = 32
NAME_CHARACTERS = 200
PIXELS_PER_TOKEN = 750

_TAG = re.compile(rf"\[image ([0-9a-f]{{{DIGEST_LENGTH}}})(?:: ([^\[\]<>`\n]{{1,{NAME_CHARACTERS}}}))?\]")


class Image(Value):
    digest: str
    media_type: str
    width: int
    height: int
    data: bytes = Field(repr=False)

    @property
    def tokens(self) -> int:
        return self.width * self.height // PIXELS_PER_TOKEN


Part = str | Image
"""What follows a text in a request: an image, its label, or why one is not shown."""


def image_tag(digest: str, name: str = "") -> str:
    name = plain_name(name)
    return f"[image {digest}: {name}]" if name else f"[image {digest}]"


def plain_name(name: str) -> str:
    """A file's name or address on one short line, with nothing that could end a tag or be taken for markup."""
    printable = "".join(each if each.isprintable() else " " for each in name)
    return " ".join(re.sub(r"[\[\]<>`]", " ", printable).split())[-NAME_CHARACTERS:]


def without_tags(text: str) -> str:
    """The text with no tag in it. One that a person typed could name an image of another project."""
    return re.sub(rf"\[image (?=[0-9a-f]{{{DIGEST_LENGTH}}})", "[image: ", text)


def tagged_images(text: str) -> dict[str, str]:
    """The names of a text's images, by digest and in order. An image with no name goes by its digest."""
    return {digest: name or digest for digest, name in _TAG.findall(text)}
