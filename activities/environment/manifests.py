"""Manifests that the model has changed. Set-up runs them with network, so a person approves that first."""

import json

from a2d2.activities.context import ActivityContext
from a2d2.adapters.environment.builder import Builder
from a2d2.domain.environment.detection.rules import manifests
from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.environment.state import Environment
from a2d2.domain.text.lazy_text import Stored

APPROVED = Stored(stored="approved-manifests")

Changes = dict[str, str]
"""The ID of each changed manifest's content, by its path. A deleted one has an empty ID."""


async def changed_manifests(ctx: ActivityContext, builder: Builder, environment: Environment) -> Changes:
    """Those of the kept commit."""
    return await manifests_between(builder, environment.recipe, environment.commit, ctx.task.kept)


async def manifests_between(builder: Builder, recipe: Recipe, base: str, commit: str) -> Changes:
    if commit == base:
        return {}
    old, new = [await builder.manifests(recipe, each) for each in (base, commit)]
    return {path: new.get(path, "") for path in old | new if old.get(path) != new.get(path)}


def may_set_up(ctx: ActivityContext, changes: Changes) -> bool:
    sandbox = ctx.settings.sandbox
    has_network = sandbox.network == "always" or sandbox.kind == "none"
    return has_network or changes.items() <= _approved(ctx).items()


def approve_manifests(ctx: ActivityContext, changes: Changes) -> None:
    ctx.store(APPROVED, json.dumps(_approved(ctx) | changes))


def void_approval_after_push(ctx: ActivityContext, branch_tip: str | None) -> None:
    """Set-up may run any file, so an approval does not cover what an adopted pull request's author pushes later."""
    if ctx.assignment.adopted and branch_tip not in (None, ctx.task.pushed, ctx.task.kept):
        ctx.store(APPROVED, "{}")


async def approve_manifests_in_clone(ctx: ActivityContext) -> None:
    """For after a command that a person has let onto the network, which could run any of them itself."""
    environment = ctx.task.environment
    if environment and environment.recipe.setup:
        changed = await ctx.workspace.changed_blobs(ctx.task.base_commit)
        paths = {*await ctx.bare.list_files(ctx.task.base_commit), *changed}
        approve_manifests(ctx, {it: changed[it] for it in manifests(paths, environment.recipe.setup) if it in changed})


def _approved(ctx: ActivityContext) -> Changes:
    return dict(json.loads(ctx.find(APPROVED) or "{}"))
