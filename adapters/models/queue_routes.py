"""The models that a queue's tasks would use, and so whether they can start and what they can cost."""

from a2d2.adapters.acp.checks import check_agent
from a2d2.adapters.models.routes import Route, listed_routes, routes_for
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import BadCredentials, Problem
from a2d2.domain.task.stages import Role


def check_model(model: str, settings: Settings, secrets: Secrets, path: str) -> None:
    """Raises if every task would be refused for this model."""
    check_agent(routes_for("ceo", settings, secrets, route=model)[0], settings.sandbox, path)


def unpriced_models(model: str | None, settings: Settings, secrets: Secrets) -> list[str]:
    """The models, fallbacks included, whose calls no budget in dollars counts."""
    chosen = settings.but(model=model, roles={}) if model else settings
    routes = (route for stage in settings.stages for route in _routes(stage.role, chosen, secrets))
    return list(dict.fromkeys(route.name for route in routes if not route.priced))


def _routes(role: Role, settings: Settings, secrets: Secrets) -> list[Route]:
    try:
        return routes_for(role, settings, secrets)
    except BadCredentials:  # the key may come later, or be in the service's environment only
        return listed_routes(role, settings)
    except Problem:  # no task starts, and each refusal says why
        return []
