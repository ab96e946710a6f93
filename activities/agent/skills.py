"""Renders a skill as text, for a tool's result or for one of a2d2's own messages."""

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
    """Appends the named skill to the text, if it is installed. An unreadable skill does not block the task."""
    if (skill := ctx.skills.get(name)) is None:
        return text
    try:
        return f"{text}\n\n{word_skill(ctx, skill)}"
    except Problem as problem:
        return f"{text}\n\n{ctx.word('model.skill_unreadable', name=name, cause=str(problem))}"
