"""Manifests that the model has changed. Set-up runs them with network, so a person approves that first."""

import json

from a2d2.activities.context import Desk
from a2d2.adapters.environment.builder import Builder
from a2d2.domain.environment.detection.rules import manifests
from a2d2.domain.environment.state import Environment
from a2d2.domain.text.lazy_text import Stored

APPROVED = Stored(stored="approved-manifests")

Changes = dict[str, str]
"""The ID of each changed manifest's content, by its path. A deleted one has an empty ID."""


async def changed_manifests(desk: Desk, builder: Builder, environment: Environment) -> Changes:
    """Those of the kept commit."""
    if desk.task.kept == environment.commit:
        return {}
    base, kept = [await builder.manifests(environment.recipe, each) for each in (environment.commit, desk.task.kept)]
    return {path: kept.get(path, "") for path in base | kept if base.get(path) != kept.get(path)}


def may_set_up(desk: Desk, changes: Changes) -> bool:
    sandbox = desk.settings.sandbox
    has_network = sandbox.network == "always" or sandbox.kind == "none"
    return has_network or changes.items() <= _approved(desk).items()


def approve_manifests(desk: Desk, changes: Changes) -> None:
    desk.store(APPROVED, json.dumps(_approved(desk) | changes))


async def approve_manifests_in_clone(desk: Desk) -> None:
    """For after a command that a person has let onto the network, which could run any of them itself."""
    environment = desk.task.environment
    if environment and environment.recipe.setup:
        changed = await desk.workspace.changed_blobs(desk.task.base_commit)
        paths = {*await desk.bare.list_files(desk.task.base_commit), *changed}
        approve_manifests(desk, {it: changed[it] for it in manifests(paths, environment.recipe.setup) if it in changed})


def _approved(desk: Desk) -> Changes:
    return dict(json.loads(desk.find(APPROVED) or "{}"))
