"""Which models a role may use, and in what order. Nothing here imports a provider's SDK, so commands can ask."""

from typing import Literal

from a2d2.adapters.models import prices
from a2d2.adapters.models.efforts import efforts_of
from a2d2.adapters.models.images import takes_images
from a2d2.config.secrets import Secrets
from a2d2.config.settings import SILENCE_SECONDS, Candidate, ModelFacts, Price, Provider, Settings
from a2d2.domain.errors import BadCredentials, Problem
from a2d2.domain.task.stages import Role
from a2d2.domain.text.yaml_io import suggest
from a2d2.domain.value import Value

CLAUDE_PLAN_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"


class Route(Value):
    name: str
    """provider/model"""
    provider: Provider
    model: str
    reasoning_effort: str | None = None
    context_window: int | None = None
    priced: bool = False
    price: Price | None = None
    """The user's own price, which overrides the published one."""
    silence_seconds: float = SILENCE_SECONDS
    images: bool = True

    @property
    def provider_name(self) -> str:
        return self.name.partition("/")[0]

    @property
    def rates(self) -> Price | None:
        """The user's own price, or else the published one."""
        return self.price or (prices.listed_price(self.name, self.provider.base_url) if self.priced else None)


def routes_for(
    role: Role | Literal["consult"],
    settings: Settings,
    secrets: Secrets,
    *,
    route: str | None = None,
    effort: str | None = None,
) -> list[Route]:
    """The role's usable candidates, never none. A task's own `route` replaces them; its `effort` is for the first."""
    named = [(route, None)] if route else [(each.route, each.reasoning_effort) for each in _listed(role, settings)]
    variables = [_provider(name, settings).key_variables for name, _ in named]
    usable = [each for each, keys in zip(named, variables, strict=True) if not keys or any(map(secrets.get, keys))]
    if not usable:
        raise no_key(f"`{route}`" if route else f"the {role}'s model", sum(variables, ()), secrets)
    if effort:
        usable[0] = usable[0][0], effort
    return [route_named(name, level, settings) for name, level in usable]


def listed_routes(role: Role | Literal["consult"], settings: Settings) -> list[Route]:
    """All of the role's candidates, with a key or without."""
    return [route_named(each.route, each.reasoning_effort, settings) for each in _listed(role, settings)]


def check_rotation_target(route: Route, tokens: int | None) -> None:
    if tokens and route.context_window and tokens > route.context_window:
        raise Problem(
            f"A rotation target of {tokens:,} tokens is above the window of {route.name}, which is "
            f"{route.context_window:,}. Choose a lower one with --rotate-tokens."
        )


def binds_reasoning_to_tools(route: Route) -> bool:
    """Whether the model loses its earlier reasoning when the list of tools changes."""
    from a2d2.adapters.models.claude import profile_of

    return bool(profile_of(route.model).get("anthropic_binds_thinking_blocks"))


def held_keys(settings: Settings, secrets: Secrets) -> list[str]:
    """The names, not the values, of the providers' key variables that are set."""
    variables = dict.fromkeys(name for provider in settings.providers.values() for name in provider.key_variables)
    return [variable for variable in variables if secrets.get(variable)]


def no_key(subject: str, variables: tuple[str, ...], secrets: Secrets) -> BadCredentials:
    variables = tuple(dict.fromkeys(variables))
    return BadCredentials(
        f"There is no key for {subject}. Put {' or '.join(variables)} in {secrets.home.secrets_file}, "
        "or name a model that needs none, such as `--model ollama/qwen3`."
        + (" For a subscription, `claude setup-token` prints the token." if CLAUDE_PLAN_TOKEN in variables else ""),
        variables=variables,
    )


def _listed(role: Role | Literal["consult"], settings: Settings) -> tuple[Candidate, ...]:
    if candidates := settings.roles.get(role):
        return candidates
    if settings.model:
        return (Candidate(route=settings.model),)
    if role == "consult":
        return _listed("ceo", settings)
    return tuple(
        Candidate(route=f"{name}/{provider.default_models[role]}")
        for name, provider in settings.providers.items()
        if role in provider.default_models
    )


def _provider(route: str, settings: Settings) -> Provider:
    name, _, model = route.partition("/")
    if not name or not model.strip():
        raise Problem(f"`{route}` is not a route. Write it as provider/model, such as ollama/qwen3.")
    if name not in settings.providers:
        raise Problem(
            f"`{route}` names an unknown provider. {suggest(name, list(settings.providers))} "
            "Others can be added under `providers` in your config.yaml."
        )
    return settings.providers[name]


def route_named(name: str, effort: str | None, settings: Settings) -> Route:
    provider, model = _provider(name, settings), name.partition("/")[2]
    facts = settings.models.get(name, ModelFacts())
    images = takes_images(name, settings)
    if provider.external:
        if effort:
            raise Problem(f"`{name}` is an external agent, which takes no reasoning effort. Leave the effort out.")
        route = Route(name=name, provider=provider, model=model, context_window=facts.context_window, images=images)
        return route.but(priced=facts.price is not None, price=facts.price)
    listing = None if facts.context_window and facts.price else prices.listing(name, provider.base_url)
    route = Route(
        name=name,
        provider=provider,
        model=model,
        reasoning_effort=effort.lower() if effort else None,
        context_window=facts.context_window or (listing.model.context_window if listing else None),
        priced=facts.price is not None or listing is not None,
        price=facts.price,
        silence_seconds=facts.silence_seconds,
        images=images,
    )
    _check_effort(route)
    return route


def _check_effort(route: Route) -> None:
    effort = route.reasoning_effort
    if effort is None or effort in (efforts := efforts_of(route.provider.api, route.model)):
        return
    fix = f"Use one of: {', '.join(efforts)}." if efforts else "It takes none, so leave the effort out."
    raise Problem(f"`{route.name}` cannot take the reasoning effort `{effort}`. {fix}")
