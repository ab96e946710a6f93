"""Fetches the images of a text that the model is given. Each gets a line under it: its tag, or why it has none."""

import asyncio
from collections.abc import Sequence

from pydantic import TypeAdapter

from a2d2.activities.context import ActivityContext
from a2d2.activities.task.image_notices import tell_maintainer
from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.images import BadImage
from a2d2.adapters.journal.images import store_image
from a2d2.domain.errors import Problem
from a2d2.domain.forge.comment_commands import CommandLine
from a2d2.domain.forge.issues import Comment, Origin
from a2d2.domain.images import MAX_PER_TEXT, plain_name, without_tags
from a2d2.domain.task.commands import TEXT_LIMIT
from a2d2.domain.text.image_links import images_in_markdown
from a2d2.domain.text.lazy_text import Stored, clip
from a2d2.domain.text.sanitize_input import strip_hidden
from a2d2.domain.value import Value

FETCHED = Stored(stored="images/fetched")
MAX_PER_TASK = 100
TRIES = 3


class Fetched(Value):
    line: str = ""
    tries_left: int = TRIES
    """Unless the image itself is at fault, the next reading of the text tries again."""


_BY_ADDRESS = TypeAdapter(dict[str, Fetched])


async def with_images(
    ctx: ActivityContext, forge: Forge, body: str, origin: Origin, attached: Sequence[str] = ()
) -> str:
    """Returns the body as the model gets it: without what its page hides, and with a line for each image."""
    text = without_tags(strip_hidden(body))
    if not (addresses := list(dict.fromkeys([*images_in_markdown(text), *attached]))):
        return text
    lines = await _lines(ctx, forge, addresses[:MAX_PER_TEXT], origin)
    if len(addresses) > MAX_PER_TEXT:
        cause = ctx.word("images.too_many_in_text", limit=MAX_PER_TEXT)
        lines.append(_left_out(ctx, addresses[MAX_PER_TEXT], cause))
    return "\n\n".join(filter(None, (text.rstrip(), "\n".join(lines))))


async def line_with_images(ctx: ActivityContext, forge: Forge, line: CommandLine, comment: Comment) -> CommandLine:
    text = await with_images(ctx, forge, line.text, comment.origin, comment.attached)
    return line.but(text=clip(text.strip(), TEXT_LIMIT))


async def _lines(ctx: ActivityContext, forge: Forge, addresses: Sequence[str], origin: Origin) -> list[str]:
    known = _BY_ADDRESS.validate_json(ctx.find(FETCHED) or "{}")
    new = [each for each in addresses if each not in known]
    known |= dict.fromkeys(new[: max(MAX_PER_TASK - len(known), 0)], Fetched())
    if due := [each for each in addresses if each in known and known[each].tries_left]:
        fetches = (_fetch(ctx, forge, each, origin, known[each].tries_left) for each in due)
        known |= zip(due, await asyncio.gather(*fetches), strict=True)
        ctx.store(FETCHED, _BY_ADDRESS.dump_json(known).decode())
    too_many = ctx.word("images.too_many_in_task", limit=MAX_PER_TASK)
    return [known[each].line if each in known else _left_out(ctx, each, too_many) for each in addresses]


async def _fetch(ctx: ActivityContext, forge: Forge, address: str, origin: Origin, tries_left: int) -> Fetched:
    try:
        tag = await asyncio.to_thread(store_image, ctx.journal, await forge.image(address, origin), _name(address))
    except Problem as problem:
        line = _left_out(ctx, address, str(problem).rstrip("."))
        return Fetched(line=line, tries_left=0 if isinstance(problem, BadImage) else tries_left - 1)
    tell_maintainer(ctx, _name(address), None)
    return Fetched(line=tag, tries_left=0)


def _left_out(ctx: ActivityContext, address: str, cause: str) -> str:
    tell_maintainer(ctx, _name(address), cause)
    return ctx.word("model.image_left_out", name=_name(address), cause=cause)


def _name(address: str) -> str:
    return plain_name(address.partition("?")[0])
