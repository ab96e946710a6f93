"""The journal's images. Each is stored once, under its digest, however many texts and tasks show it."""

from sqlalchemy import select

from a2d2.adapters.images import prepare_image
from a2d2.adapters.journal import tables
from a2d2.adapters.journal.journal import Journal
from a2d2.domain.images import Image, image_tag


def store_image(journal: Journal, data: bytes, name: str) -> str:
    """Returns the tag that puts the image in a text, or raises `BadImage`. It is slow, so call it in a thread."""
    image, database = prepare_image(data), journal.database
    with database.transaction() as connection:
        connection.execute(database.insert(tables.images).values(dict(image)).on_conflict_do_nothing())
    return image_tag(image.digest, name)


def find_image(journal: Journal, digest: str) -> Image | None:
    with journal.database.transaction() as connection:
        row = connection.execute(select(tables.images).filter_by(digest=digest)).mappings().one_or_none()
    return Image.model_validate(dict(row)) if row else None
