"""Serves the journal's images, and takes those that a person attaches to a message."""

import asyncio
from typing import Annotated

from fastapi import Path, Request, Response

from a2d2.adapters.journal.images import find_image
from a2d2.adapters.journal.journal import Journal
from a2d2.domain.errors import NotFound
from a2d2.domain.images import DIGEST_LENGTH, Image
from a2d2.domain.value import Value
from a2d2.interfaces.panel.guard import UPLOADS
from a2d2.interfaces.panel.routing import Client, Router

router = Router()


class Uploaded(Value):
    tag: str
    """In the text of a command, it shows the image to the model."""


def image_response(image: Image) -> Response:
    return Response(image.data, media_type=image.media_type)


@router.get("/images/{digest}", include_in_schema=False)
def stored_image(tasks: Client, digest: Annotated[str, Path(pattern=f"^[0-9a-f]{{{DIGEST_LENGTH}}}$")]) -> Response:
    if image := find_image(Journal.open(tasks.home, tasks.settings), digest):
        return image_response(image)
    raise NotFound("The journal has no such image.")


@router.post(UPLOADS)
async def upload(tasks: Client, request: Request, name: str = "") -> Uploaded:
    """Stores the image that is the request's body."""
    return Uploaded(tag=await asyncio.to_thread(tasks.attach, await request.body(), name))
