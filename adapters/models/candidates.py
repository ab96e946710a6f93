"""Every role's candidates as people see them, and a trial of each. Only a trial imports a provider's SDK."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from typing import Literal, get_args

from pydantic import ValidationError

from a2d2.adapters.acp.trial import try_agent
from a2d2.adapters.models.routes import Route, listed_routes
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Candidate, Price, Settings
from a2d2.domain.errors import BadCredentials, Problem, RateLimited
from a2d2.domain.task.stages import Role
from a2d2.domain.transcript import Message, Reply
from a2d2.domain.value import Value

ROLES: tuple[Role | Literal["consult"], ...] = (*get_args(Role), "consult")
TRIAL_SECONDS = 120  # a local server may have to load the model first
GREETING = Message(id="trial", text="Reply with one word: ready")


class Trial(Value):
    outcome: Literal["ok", "refused", "rate-limited", "error"]
    """`refused` is about the key or its quota."""
    cause: str | None = None


class Offer(Value):
    """One candidate of one role."""

    role: Role | Literal["consult"]
    route: Route
    missing_key: str | None
    """The variable that has to be set before it can be used."""
    chosen: bool
    """Whether this is the role's first usable candidate."""
    price: Price | None
    trial: Trial | None = None

    def public(self) -> dict[str, object]:
        route = self.route.model_dump(include={"reasoning_effort", "context_window"})
        return {"role": self.role, "route": self.route.name, **route} | self.model_dump(exclude={"route"})


def parse_candidate(text: str) -> Candidate:
    """Reads a route, and optionally a space and an effort."""
    route, _, effort = text.strip().partition(" ")
    try:
        return Candidate(route=route, reasoning_effort=effort.strip().lower() or None)
    except ValidationError:
        raise Problem(f"`{route}` is not a route. Write it as provider/model, such as ollama/qwen3.") from None


def list_offers(settings: Settings, secrets: Secrets) -> list[Offer]:
    """Lists the candidates by role, in the order in which they are tried."""
    offers = []
    for role in ROLES:
        taken = False
        for route in listed_routes(role, settings):
            variable = route.provider.key_variable(secrets.get)
            missing = variable if variable and not secrets.get(variable) else None
            offers.append(
                Offer(role=role, route=route, missing_key=missing, chosen=not (taken or missing), price=route.rates)
            )
            taken |= not missing
    return offers


async def try_offers(offers: Sequence[Offer], settings: Settings, secrets: Secrets) -> list[Offer]:
    """Tries each candidate that has its key. A candidate that several roles share is called once."""
    routes = {(each.route.name, each.route.reasoning_effort): each.route for each in offers if not each.missing_key}
    outcomes = await asyncio.gather(*(try_route(route, settings, secrets) for route in routes.values()))
    trials = dict(zip(routes, outcomes, strict=True))
    return [each.but(trial=trials.get((each.route.name, each.route.reasoning_effort))) for each in offers]


async def _greet(route: Route, settings: Settings, secrets: Secrets) -> Reply:
    from a2d2.adapters.models.chat import Chat

    if route.provider.external:
        return await try_agent(route, secrets, settings.sandbox)
    async with aclosing(Chat(route, secrets, system="", cache_key="trial")) as chat:
        return await chat.ask([GREETING], tools=[])


async def try_route(route: Route, settings: Settings, secrets: Secrets) -> Trial:
    try:
        async with asyncio.timeout(TRIAL_SECONDS):
            reply = await _greet(route, settings, secrets)
    except BadCredentials as problem:
        return Trial(outcome="refused", cause=str(problem))
    except RateLimited as problem:
        return Trial(outcome="rate-limited", cause=str(problem))
    except Problem as problem:
        return Trial(outcome="error", cause=str(problem))
    except TimeoutError:
        return Trial(outcome="error", cause=f"`{route.name}` did not answer within {TRIAL_SECONDS} s.")
    if reply.empty:
        return Trial(outcome="error", cause=f"`{route.name}` sent an empty reply. Try again, or choose another model.")
    return Trial(outcome="ok")
