"""Reading and editing each stage's role and each role's candidates in the user's own settings."""

from collections.abc import Mapping
from hashlib import sha256

from a2d2.adapters.models.candidates import ROLES
from a2d2.adapters.models.routes import listed_routes
from a2d2.config.editing import rewrite, with_roles
from a2d2.config.files import locked, read_optional
from a2d2.config.home import Home
from a2d2.config.loading import LIMIT_BYTES, settings_from
from a2d2.config.settings import Candidate, Settings
from a2d2.domain.errors import Problem
from a2d2.domain.task.stages import Role
from a2d2.domain.value import Value


class Stale(Problem):
    """The file has changed since the edit's revision was read."""


class RoleTable(Value):
    stages: dict[str, Role]
    candidates: dict[str, tuple[Candidate, ...]]


def read_revision(home: Home) -> tuple[Settings, str]:
    text = _text(home)
    return settings_from(home, text), _revision(text)


def preview(home: Home, wanted: RoleTable) -> Settings:
    """The settings as a save would leave them."""
    return settings_from(home, _edited(home, _text(home), wanted))


def save(home: Home, wanted: RoleTable, revision: str) -> None:
    """Saves the edit. One that the file holds already, such as a form sent twice, is never stale."""
    file = home.settings_file.resolve()  # it may be a link into someone's dotfiles
    with locked(file):
        text = _text(home)
        if _changes(home, text, wanted) == RoleTable(stages={}, candidates={}):
            return
        if _revision(text) != revision:
            raise Stale("The settings have changed since you opened them. These are the latest; make your change anew.")
        rewrite(file, _edited(home, text, wanted))


def _changes(home: Home, text: str, wanted: RoleTable) -> RoleTable:
    before = _role_table(settings_from(home, text))
    return RoleTable(
        stages={name: role for name, role in wanted.stages.items() if before.stages.get(name) != role},
        candidates={role: each for role, each in wanted.candidates.items() if before.candidates[role] != each},
    )


def _edited(home: Home, text: str, wanted: RoleTable) -> str:
    """Only what differs is written, so that the rest goes on following the defaults."""
    changes = _changes(home, text, wanted)
    if empty := [role for role, listed in changes.candidates.items() if not listed]:
        raise Problem(f"The {empty[0]} needs a candidate. Add one, such as ollama/qwen3.")
    edited = with_roles(text, changes.stages, changes.candidates)
    settings = settings_from(home, edited)
    _role_table(settings)  # an unknown provider or effort shows only now
    _require_only(changes.candidates, settings_from(home, text), settings)
    return edited


def _require_only(changed: Mapping[str, object], before: Settings, after: Settings) -> None:
    for role in ROLES:
        if role not in changed and before.roles.get(role) != after.roles.get(role):
            raise Problem(f"The {role} shares that list through a YAML anchor. Edit the file by hand.")


def _role_table(settings: Settings) -> RoleTable:
    routes = {role: listed_routes(role, settings) for role in ROLES}
    return RoleTable(
        stages={stage.name: stage.role for stage in settings.stages},
        candidates={
            role: tuple(Candidate(route=route.name, reasoning_effort=route.reasoning_effort) for route in listed)
            for role, listed in routes.items()
        },
    )


def _text(home: Home) -> str:
    return read_optional(home.settings_file, LIMIT_BYTES)


def _revision(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]
