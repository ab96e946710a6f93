"""The models that a queue's tasks would use, and so whether they can start and what they can cost."""

from a2d2.adapters.acp.checks import check_agent
from a2d2.adapters.models.routes import Route, check_rotation_target, listed_routes, routes_for
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import BadCredentials, Problem
from a2d2.domain.task.assignment import Choices
from a2d2.domain.task.stages import Role


def check_choices(after: Choices, before: Choices, settings: Settings, secrets: Secrets, path: str) -> None:
    """Raises if every task would be refused for a model or a token target. What has not changed is not checked."""
    for model in dict.fromkeys(_models(after)):
        if model not in _models(before):
            check_agent(routes_for("ceo", settings, secrets, route=model)[0], settings.sandbox, path)
    if after != before:
        for role in dict.fromkeys(stage.role for stage in settings.stages):
            for route in _routes(role, after, settings, secrets)[:1]:
                check_rotation_target(route, after.rotate_tokens)


def unpriced_models(choices: Choices, settings: Settings, secrets: Secrets) -> list[str]:
    """The models, fallbacks included, whose calls no budget in dollars counts."""
    routes = (route for stage in settings.stages for route in _routes(stage.role, choices, settings, secrets))
    return list(dict.fromkeys(route.name for route in routes if not route.priced))


def _models(choices: Choices) -> list[str]:
    return [model for model in (choices.model, *choices.role_models.values()) if model]


def _routes(role: Role, choices: Choices, settings: Settings, secrets: Secrets) -> list[Route]:
    if model := choices.model_for(role):
        settings = settings.but(model=model, roles={})
    try:
        return routes_for(role, settings, secrets)
    except BadCredentials:  # the key may come later, or be in the service's environment only
        return listed_routes(role, settings)
    except Problem:  # no task starts, and each refusal says why
        return []
