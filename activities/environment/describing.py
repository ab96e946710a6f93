"""A task's environment in words: for each conversation, and for the first review."""

from collections.abc import Iterator

from a2d2.activities.context import ActivityContext
from a2d2.adapters.git.whole import missing_parts
from a2d2.domain.environment.state import Environment
from a2d2.domain.text.lazy_text import code_block


def describe_environment(ctx: ActivityContext, environment: Environment) -> str:
    """Empty if the project has nothing to set up or check."""
    return "\n\n".join(_paragraphs(ctx, environment))


def _paragraphs(ctx: ActivityContext, environment: Environment) -> Iterator[str]:
    recipe, word, sandbox = environment.recipe, ctx.word, ctx.settings.sandbox
    for part in missing_parts(ctx.bare, environment.commit):
        yield word("warning.missing_part", part=part)
    if recipe.setup:
        yield word("model.environment.set_up", command=code_block(recipe.setup, "sh"))
        if sandbox.network == "ask" and sandbox.kind != "none" and ctx.task.stage.role != "reviewer":
            yield word("model.environment.manifests")
    if recipe.packages:
        yield word("model.environment.packages", packages=", ".join(recipe.packages))
    if recipe.services:
        yield word("model.environment.services", services=", ".join(recipe.services))
    if recipe.check:
        yield word("model.environment.check", commands=code_block("\n".join(recipe.check), "sh"))
        base = environment.current_base
        yield word("model.base_checked", report=base.report) if base else word("model.environment.base_pending")


def recipe_for_review(ctx: ActivityContext) -> str:
    """People get to see a recipe that a model wrote, with their task's first review."""
    environment = ctx.task.environment
    if not (environment and environment.by_model and ctx.task.reviews_made == ctx.task.reviews_before + 1):
        return ""
    return ctx.word("review.recipe", recipe=ctx.redact(environment.recipe.markdown))
