"""Opens or updates the pull request of a branch. Any step may be the last before a retry, so each looks first."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.branches import read_branch
from a2d2.adapters.forges.http.description import Text, compose, has_key, revise
from a2d2.adapters.forges.http.transport import Query, Rejected, Transport, items
from a2d2.adapters.forges.http.triage import Triage
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.forge.pulls import Draft
from a2d2.domain.forge.refs import Repository

Published = tuple[schemas.Pull, tuple[str, ...]]
"""A pull request, and warnings of what was not done as asked."""


@dataclass(frozen=True)
class Publishing(ABC):
    DRAFT_PREFIX: ClassVar[str] = ""
    """How a title marks a draft, on a forge where it does."""

    api: Transport
    repository: Repository

    @abstractmethod
    async def head(self, pull: schemas.Pull) -> str:
        """The commit that is offered, or was merged."""

    @abstractmethod
    def _branch_filter(self, source: schemas.Repository, branch: str) -> Query:
        """The query that narrows a list of pull requests to those of this branch."""

    @abstractmethod
    def _triage(self, number: int) -> Triage: ...

    @property
    def _path(self) -> str:
        return f"/repos/{self.repository}/pulls"

    async def publish(self, draft: Draft, source: schemas.Repository) -> Published:
        if found := await self._find_open(draft, source):
            pull, warnings = await self._update(found, draft)
        elif ended := await self._find_ended(draft, source):
            return ended, ()
        else:
            pull, warnings = await self._open(draft, source)
        if pull.number != draft.updates:
            warnings += await self._triage(pull.number).apply(draft)
        return pull, warnings

    async def _open(self, draft: Draft, source: schemas.Repository) -> Published:
        head = f"{source.owner.login}:{draft.branch}" if draft.fork else draft.branch
        text = compose(draft, self.DRAFT_PREFIX)
        try:
            return await self._create({"title": text.title, "body": text.body, "head": head, "base": draft.base}, draft)
        except (Rejected, NotFound) as error:
            # Another attempt may have opened it since the search.
            if found := await self._find_open(draft, source):
                return await self._update(found, draft)
            raise Problem(
                f"No pull request could be opened from {head} into {draft.base}: {error} "
                f"Check at {self.repository.url}/{self.repository}/branches that both exist and differ."
            ) from error

    async def _create(self, opening: dict[str, object], draft: Draft) -> Published:
        return await self.api.write("POST", self._path, schemas.Pull, opening), ()

    async def _update(self, found: schemas.Pull, draft: Draft) -> Published:
        # Neither forge can write on a condition. A fresh read, and sending only what changes, keep the race short.
        path = f"{self._path}/{found.number}"
        pull = await self.api.get(path, schemas.Pull)
        text = revise(Text(pull.title, pull.body), draft, self.DRAFT_PREFIX)
        fields = ("title", pull.title, text.title), ("body", pull.body, text.body)
        if changes := {name: new for name, old, new in fields if new != old}:
            pull = await self.api.write("PATCH", path, schemas.Pull, changes)
        return pull, text.warnings

    async def _find_open(self, draft: Draft, source: schemas.Repository) -> schemas.Pull | None:
        """Finds it whatever its base. A person may have offered the same branch to a second one."""
        query = {"state": "open", **self._branch_filter(source, draft.branch)}
        pulls = await self.api.every(self._path, schemas.Pull, query)
        return max(
            (pull for pull in pulls if pull.comes_from(source, draft.branch)),
            key=lambda pull: (pull.number == draft.updates, has_key(pull.body, draft.key), pull.base.ref == draft.base),
            default=None,
        )

    async def _find_ended(self, draft: Draft, source: schemas.Repository) -> schemas.Pull | None:
        """A recent pull request that merged the branch as it stands now, or was closed before the task knew."""
        query = {"state": "closed", **self._branch_filter(source, draft.branch)}
        recent = items(await anext(self.api.pages(self._path, query)), schemas.Pull)
        merged = {await self.head(it): it for it in recent if it.merged_at and it.comes_from(source, draft.branch)}
        tip = await read_branch(self.api, draft.fork or self.repository, draft.branch) if merged else None
        if tip and tip.commit.sha in merged:
            return merged[tip.commit.sha]
        # Not by the branch's name, which Gitea forgets once the branch is deleted.
        own = (
            pull
            for pull in recent
            if pull.head.repo == schemas.Identified(id=source.id)
            and (pull.number == draft.updates or has_key(pull.body, draft.key))
        )
        last = max(own, key=lambda pull: pull.number, default=None)
        return last if last and not last.merged_at and last.number > (draft.replaces or 0) else None
