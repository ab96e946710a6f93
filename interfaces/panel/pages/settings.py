"""Each stage's role and each role's candidates, in the user's own settings file."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from fastapi import Response

from a2d2.adapters.models import roles
from a2d2.adapters.models.candidates import ROLES, Offer, list_offers, parse_candidate, try_offers
from a2d2.adapters.models.catalogue import efforts_for
from a2d2.adapters.models.routes import routes_for
from a2d2.config.home import Home
from a2d2.config.loading import settings_of
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import Problem
from a2d2.domain.task.stages import Role, Stage
from a2d2.domain.task.status import Status
from a2d2.domain.value import Value
from a2d2.interfaces.panel.rendering import task_url
from a2d2.interfaces.panel.routing import Client, Notice, Router

router = Router()


class Line(Value):
    """A candidate as the page shows it, without its provider's settings, which may hold a secret."""

    route: str
    effort: str | None
    efforts: tuple[str, ...]
    """Those that it can take."""
    missing_key: str | None
    chosen: bool
    outcome: str | None
    cause: str | None


class Unchanged(Value):
    """A task whose conversation goes on with another model than these settings give its role."""

    ref: str
    url: str
    model: str


class Roles(Value):
    file: str
    revision: str
    stages: tuple[Stage, ...]
    candidates: dict[str, tuple[Line, ...]]
    unchanged: tuple[Unchanged, ...] = ()
    notice: Notice | None = None


class Trials(Value):
    candidates: dict[str, tuple[Line, ...]]


class Edit(Value):
    """An edit of the roles. Omitted fields stay. A candidate is a route, and optionally a space and an effort."""

    revision: str
    stage: list[str] = []
    role: list[Role] = []
    """One for each `stage`."""
    ceo: list[str] | None = None
    engineer: list[str] | None = None
    reviewer: list[str] | None = None
    consult: list[str] | None = None


@router.page("/settings", "settings/page.html")
async def settings_page(tasks: Client) -> Roles:
    return await asyncio.to_thread(_roles, tasks.home, await tasks.statuses())


@router.action("/settings", "settings/form.html")
async def save(tasks: Client, form: Edit, response: Response) -> Roles:
    """Returns the latest values, with the status 409 if the revision was stale and nothing was saved."""
    notice = Notice(text="New tasks use these settings at once, and a task under way from its next handoff.")
    try:
        await asyncio.to_thread(roles.save, tasks.home, _role_table(form), form.revision)
    except roles.Stale as stale:
        response.status_code = 409
        notice = Notice(text=str(stale), progress="failed")
    return (await settings_page(tasks)).but(notice=notice)


@router.action("/settings/test", "settings/trials.html")
async def try_candidates(tasks: Client, form: Edit) -> Trials:
    """Makes one tiny call to each candidate that has its key, as edited. Nothing is saved."""
    settings, secrets = await asyncio.to_thread(roles.preview, tasks.home, _role_table(form)), Secrets(tasks.home)
    offers = await asyncio.to_thread(list_offers, settings, secrets)
    return Trials(candidates=_by_role(await try_offers(offers, settings, secrets)))


def _roles(home: Home, statuses: list[Status]) -> Roles:
    settings, revision = roles.read_revision(home)
    candidates = _by_role(list_offers(settings, Secrets(home)))
    return Roles(
        file=str(home.settings_file),
        revision=revision,
        stages=settings.stages,
        candidates=candidates,
        unchanged=tuple(_unchanged(home, statuses)),
    )


def _unchanged(home: Home, statuses: list[Status]) -> Iterator[Unchanged]:
    for status in statuses:
        if (model := status.conversation.model) and not status.state.over:
            with suppress(Problem):  # the task itself says what is wrong with its project's settings
                settings = settings_of(home, status.assignment.ref.repository)
                if routes_for(status.conversation.role, settings, Secrets(home))[0].name != model:
                    yield Unchanged(ref=status.ref, url=task_url(status), model=model)


def _by_role(offers: list[Offer]) -> dict[str, tuple[Line, ...]]:
    return {role: tuple(_line(offer) for offer in offers if offer.role == role) for role in ROLES}


def _line(offer: Offer) -> Line:
    return Line(
        route=offer.route.name,
        effort=offer.route.reasoning_effort,
        efforts=efforts_for(offer.route),
        missing_key=offer.missing_key,
        chosen=offer.chosen,
        outcome=offer.trial.outcome if offer.trial else None,
        cause=offer.trial.cause if offer.trial else None,
    )


def _role_table(edit: Edit) -> roles.RoleTable:
    if len(edit.stage) != len(edit.role):
        raise Problem("Give one role for each stage.")
    given = {role: texts for role in ROLES if (texts := getattr(edit, role)) is not None}
    return roles.RoleTable(
        stages=dict(zip(edit.stage, edit.role, strict=True)),
        candidates={role: tuple(map(parse_candidate, filter(str.strip, texts))) for role, texts in given.items()},
    )
