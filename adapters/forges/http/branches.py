"""Reading a branch, and what both forges' rules for branches have in common."""

from typing import Protocol
from urllib.parse import quote

from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.transport import Transport
from a2d2.domain.errors import NotFound
from a2d2.domain.forge.pulls import Obstacle
from a2d2.domain.forge.refs import Repository

SIGN = "Name a key under `signing` in your settings, or set up git's `commit.gpgsign`, or lift the rule."


class BranchRules(Protocol):
    """The rules of one repository. One that the account cannot read is no obstacle."""

    async def against_push(self, branch: str, signs: bool) -> list[Obstacle]: ...

    async def against_merge(self, base: str, signs: bool) -> list[Obstacle]: ...


async def read_branch(api: Transport, repository: Repository, name: str) -> schemas.Tip | None:
    """Reads a branch. For one that was renamed, GitHub answers with the new name."""
    try:
        return await api.get(f"/repos/{repository}/branches/{quote(name)}", schemas.Tip)
    except NotFound:
        return None


def protected_from_pushes(repository: Repository, branch: str) -> Obstacle:
    text = (
        f"{repository} protects {branch} from pushes by a2d2's account. "
        f"Let it push, or narrow the rule, at {repository.url}/{repository}/settings/branches"
    )
    return Obstacle(blocks="push", text=text)


def unsigned_push(repository: Repository, branch: str) -> Obstacle:
    return Obstacle(blocks="push", text=f"{repository} takes only signed commits on {branch}. {SIGN}")


def unsigned_merge(repository: Repository, base: str) -> Obstacle:
    return Obstacle(blocks="merge", text=f"{repository} merges only signed commits into {base}. {SIGN}")
