"""Lists a task's participants: the model of each stage, and its conversations with their subagents."""

from contextlib import suppress

from a2d2.adapters.journal.journal import Outline
from a2d2.adapters.models.routes import Route, routes_for
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.environment.setup_log import RECIPE_CONVERSATION
from a2d2.domain.errors import Problem
from a2d2.domain.task.assignment import Choices
from a2d2.domain.task.children import SUBAGENT_PREFIX
from a2d2.domain.task.stages import Role
from a2d2.domain.task.states import State
from a2d2.domain.task.status import Milestone, Status
from a2d2.domain.value import Value


class RoadStage(Milestone):
    model: str | None
    """The model that the stage's role would use now."""


class Participant(Value):
    name: str
    """A main conversation's number, or a subagent's ID."""
    route: str | None
    context_tokens: int
    running: bool
    differs: bool = False
    """Its model is not that of the conversation that dispatched it."""
    subagents: tuple["Participant", ...] = ()


def route_of(role: Role, chosen: str | None, settings: Settings, secrets: Secrets) -> Route | None:
    with suppress(Problem):  # the task says what is wrong when it gets there
        return routes_for(role, settings, secrets, route=chosen)[0]
    return None


def stops(status: Status, choices: Choices, settings: Settings, secrets: Secrets) -> tuple[RoadStage, ...]:
    roles = {each.role for each in status.road}
    routes = {role: route_of(role, choices.model_for(role), settings, secrets) for role in roles}
    models = {role: route and route.name for role, route in routes.items()}
    models[status.conversation.role] = status.conversation.model or models.get(status.conversation.role)
    return tuple(RoadStage(**dict(each), model=models[each.role]) for each in status.road)


def recipe_participant(outlines: dict[str, Outline], *, setting_up: bool) -> Participant | None:
    """The conversation in which a model repaired the recipe, if one had to."""
    if (outline := outlines.get(RECIPE_CONVERSATION)) is None:
        return None
    return Participant(
        name=RECIPE_CONVERSATION, route=outline.route, context_tokens=outline.context_tokens, running=setting_up
    )


def side_replies_of(outlines: dict[str, Outline]) -> tuple[Participant, ...]:
    """Lists the side conversations in which the model replied to a person."""
    return tuple(
        Participant(name=name, route=outline.route, context_tokens=outline.context_tokens, running=False)
        for name, outline in sorted(outlines.items(), key=lambda each: (len(each[0]), each[0]))
        if name.startswith("reply-")
    )


def conversations_of(status: Status, outlines: dict[str, Outline]) -> tuple[Participant, ...]:
    """Lists the main conversations in order, each with its subagents. `outlines` are by conversation name."""
    at_work = [each.id for each in status.subagents]
    names = sorted({*outlines, *at_work}, key=lambda name: (len(name), name))

    def participant(name: str, parent: str | None = None) -> Participant:
        outline = outlines.get(name, Outline())
        return Participant(
            name=name,
            route=outline.route,
            context_tokens=outline.context_tokens,
            running=name in at_work or (name == str(status.conversation.number) and status.state == State.RUNNING),
            differs=bool(parent and outline.route and outline.route != parent),
            subagents=tuple(
                participant(it, outline.route) for it in names if it.startswith(f"{SUBAGENT_PREFIX}{name}-")
            ),
        )

    return tuple(participant(str(number)) for number in range(1, status.conversation.number + 1))
