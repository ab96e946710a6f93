"""Checks a person's deferred command against the settings, which a workflow cannot read."""

from a2d2.activities.context import ActivityContext
from a2d2.activities.registry import register
from a2d2.adapters.models.routes import Route, check_rotation_target, routes_for
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.task.assignment import Choices
from a2d2.domain.task.commands import Set, SwitchStage
from a2d2.domain.task.rules.deferred_commands import chosen
from a2d2.domain.task.stages import Role, Stage
from a2d2.domain.task.state import Task


@register("find_stage")
async def find_stage(task: Task) -> Stage:
    command = task.deferred_commands[0]
    assert isinstance(command, SwitchStage)
    return task.stage if command.name == task.stage.name else ActivityContext(task).settings.stage(command.name)


@register("check_choices")
async def check_choices(task: Task) -> None:
    ctx, command = ActivityContext(task), task.deferred_commands[0]
    assert isinstance(command, Set)
    first_route(task.stage.role, chosen(task, command), ctx.settings, ctx.secrets)


def first_route(role: Role, choices: Choices, settings: Settings, secrets: Secrets) -> Route:
    """Returns the model that would answer for the role. Raises if the choices do not suit it."""
    route = routes_for(role, settings, secrets, route=choices.model_for(role), effort=choices.effort)[0]
    check_rotation_target(route, choices.rotate_tokens)
    return route
