"""Installs the manifests that an adopted pull request changes, since a dependency update fails only with them."""

from a2d2.activities.context import ActivityContext
from a2d2.activities.environment.building import open_builder
from a2d2.activities.environment.installing import install_own
from a2d2.activities.environment.manifests import approve_manifests, changed_manifests, may_set_up
from a2d2.activities.registry import register
from a2d2.activities.task.checking import review_of_manifests
from a2d2.adapters.environment.builder import SetupFailed
from a2d2.domain.task.requests import Installation
from a2d2.domain.task.rules.adoption import Installed
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import Stored, lazy_text, listing
from a2d2.domain.text.sanitize_input import fence


@register("install_manifests", startup_seconds=2)
async def install_manifests(task: Task) -> Installed:
    """Needs the same approval as a manifest that the model has changed, and the delivery does not ask again."""
    ctx, environment = ActivityContext(task), task.environment
    if environment is None:
        return Installed()
    with open_builder(ctx) as builder:
        if not (changes := await changed_manifests(ctx, builder, environment)):
            return Installed()
        files = listing(sorted(changes))
        if task.action(Installation).approved:
            approve_manifests(ctx, changes)
        if not may_set_up(ctx, changes):
            if ctx.settings.sandbox.network == "ask":
                return Installed(review=await review_of_manifests(ctx, environment, changes))
            return Installed(news=lazy_text("model.adopted.not_installed", files=files))
        try:
            await install_own(ctx, builder, environment, ctx.workspace)
        except SetupFailed as failure:
            output = fence(ctx.redact(str(failure)), ctx.word("model.adopted.setup_by"))
            cause = ctx.store(Stored(stored=f"setup-failure/{task.kept}"), output)
            return Installed(news=lazy_text("model.adopted.setup_failed", files=files, cause=cause))
    return Installed(news=lazy_text("model.adopted.installed", files=files))
