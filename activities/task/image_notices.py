"""Keeps which images did not reach the model and why, for the task's status and its comment on the issue."""

from pydantic import TypeAdapter

from a2d2.activities.context import ActivityContext
from a2d2.domain.text.lazy_text import Stored

LEFT_OUT = Stored(stored="images/left-out")
NOTICES_KEPT = 5

_CAUSES = TypeAdapter(dict[str, str])


def tell_maintainer(ctx: ActivityContext, name: str, cause: str | None) -> None:
    """Records why an image is left out. With no cause, it no longer is."""
    before = _causes(ctx)
    after = {each: why for each, why in (before | {name: cause}).items() if why}
    if after != before:
        ctx.store(LEFT_OUT, _CAUSES.dump_json(dict(list(after.items())[-NOTICES_KEPT:])).decode())


def image_notices(ctx: ActivityContext) -> tuple[str, ...]:
    return tuple(ctx.word("images.left_out", name=name, cause=cause) for name, cause in _causes(ctx).items())


def _causes(ctx: ActivityContext) -> dict[str, str]:
    return _CAUSES.validate_json(ctx.find(LEFT_OUT) or "{}")
