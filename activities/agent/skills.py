"""Skills in words, for a tool's result or beside one of the product's own messages."""

from a2d2.activities.context import ActivityContext
from a2d2.config.skills import Skill
from a2d2.domain.errors import Problem


def word_skill(ctx: ActivityContext, skill: Skill) -> str:
    (_, own), *linked = skill.load().items()
    parts = [ctx.word("model.skill", name=skill.name), own]
    for file, text in linked:
        parts += [ctx.word("model.skill_file", file=file), text]
    return "\n\n".join(parts)


def with_skill(ctx: ActivityContext, text: str, name: str) -> str:
    """The message, and that skill if it is installed. One that cannot be read holds nothing up."""
    if (skill := ctx.skills.get(name)) is None:
        return text
    try:
        return f"{text}\n\n{word_skill(ctx, skill)}"
    except Problem as problem:
        return f"{text}\n\n{ctx.word('model.skill_unreadable', name=name, cause=str(problem))}"
