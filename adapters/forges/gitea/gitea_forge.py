"""The forge adapter for Gitea and Forgejo."""

import re
from collections.abc import Sequence
from contextlib import suppress

from a2d2.adapters.forges.gitea.publishing import GiteaPublishing
from a2d2.adapters.forges.gitea.rules import GiteaRules
from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.attachments import UUID, Attachments
from a2d2.adapters.forges.http.branches import BranchRules
from a2d2.adapters.forges.http.hosted import HostedForge
from a2d2.adapters.forges.http.publishing import Publishing
from a2d2.adapters.forges.http.reviews import GiteaReviews, Reviews
from a2d2.adapters.forges.http.transport import Query, Rejected
from a2d2.domain.errors import Forbidden, NotFound
from a2d2.domain.forge.issues import Origin
from a2d2.domain.forge.pulls import Check, MergeQueueState
from a2d2.domain.forge.refs import Repository


class Gitea(HostedForge):
    BLOCKERS = "dependencies"
    SUB_ISSUES = "dependencies"

    async def image(self, address: str, origin: Origin) -> bytes:
        """Asks for an upload under this repository's path, as Gitea's page does, whichever path the text gives."""
        uploads = f"/{self._repository}/attachments/"
        attachments = Attachments(self._repository.url, self._tokens.token, re.escape(uploads) + UUID)
        url = attachments.locate(address, f"/{self._repository}/")
        if upload := re.search(f"/attachments/({UUID})$", url.path):
            url = attachments.locate(upload[1], uploads)
        return await attachments.download(url)

    async def merge_queue(self, pull: int) -> MergeQueueState:
        return MergeQueueState()

    async def log_tail(self, check: Check, limit_characters: int) -> str | None:
        return None

    async def labels(self) -> list[str]:
        """Adds the organisation's labels; or where the token may not list those, the ones in use."""
        own = await super().labels()
        try:
            shared = await self._api.every(f"/orgs/{self._repository.owner}/labels", schemas.Label)
        except NotFound:  # a person's repository
            return own
        except Forbidden:
            return own + [label for issue in await self.open_issues() for label in issue.labels]
        return own + [label.name for label in shared]

    async def requested_reviewers(self, pull: int) -> list[str]:
        """Gitea also lists whoever has reviewed unasked. Only its list of reviews tells the requests apart."""
        reviews = await self._api.every(f"{self._path}/pulls/{pull}/reviews", schemas.Review)
        asked = {review.user.login for review in reviews if review.state == "REQUEST_REVIEW"}
        return [name for name in await super().requested_reviewers(pull) if name in asked or "/" in name]

    def _reviews(self, pull: int) -> Reviews:
        return GiteaReviews(self._threads, pull)

    def _mergeable(self, pull: schemas.Pull) -> bool | None:
        """Gitea calls every draft unmergeable."""
        return None if pull.draft else pull.mergeable

    async def link_sub_issue(self, parent: int, number: int) -> None:
        """Does nothing. Gitea has only dependencies, and an ended subtask's would keep the parent from closing."""

    async def _certain_writers(self) -> list[str]:
        """Lists the assignees of a person's repository: exactly its writers. An organisation's include readers."""
        with suppress(Forbidden, NotFound):
            try:
                await self._api.get(f"{self._path}/teams", object)
            except Rejected:  # "repo is not owned by an organization", which nothing else tells for sure
                return await self._assignees()
        return await super()._certain_writers()

    async def _is_assignable(self, login: str) -> bool:
        return login in await self._assignees()

    async def _assignees(self) -> list[str]:
        return [user.login for user in await self._api.get(f"{self._path}/assignees", list[schemas.User])]

    def _noreply_address(self, user: schemas.User, hostname: str) -> str:
        return f"{user.login}@noreply.{hostname}"

    async def _is_empty(self, repository: schemas.Repository) -> bool:
        return repository.empty

    async def _find_or_create_fork(self) -> schemas.Repository:
        if fork := await self._find_fork():
            return fork
        try:
            return await self._api.write(
                "POST", f"{self._path}/forks", schemas.Repository, {"name": self._repository.name}
            )
        except Rejected:
            # Another task may have created it since the search above.
            if fork := await self._find_fork():
                return fork
            raise

    async def _find_fork(self) -> schemas.Repository | None:
        login = (await self.account()).login
        forks = await self._api.every(f"{self._path}/forks", schemas.Repository)
        return next((fork for fork in forks if fork.owner.login == login), None)

    def _publishing(self) -> Publishing:
        return GiteaPublishing(self._api, self._repository)

    def _branch_rules(self, repository: Repository) -> BranchRules:
        return GiteaRules(self._api, repository, self.account)

    def _issue_filter(self, labels: Sequence[str]) -> Query:
        """Does not filter by label: Gitea's filter is case-sensitive, and would lose issues."""
        return {"type": "issues"}

    def _kind_filter(self, pulls: bool) -> Query:
        return {"type": "pulls" if pulls else "issues"}
