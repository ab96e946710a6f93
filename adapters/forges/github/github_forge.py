"""The forge adapter for GitHub and GitHub Enterprise."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote

from a2d2.adapters.forges.forge import Facts
from a2d2.adapters.forges.github.checks import GitHubChecks
from a2d2.adapters.forges.github.images import download_image
from a2d2.adapters.forges.github.links import read_linked_pulls
from a2d2.adapters.forges.github.merge_queue import read_merge_queue
from a2d2.adapters.forges.github.publishing import GitHubPublishing
from a2d2.adapters.forges.github.review_threads import read_resolved_threads
from a2d2.adapters.forges.github.rules import GitHubRules
from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.branches import BranchRules
from a2d2.adapters.forges.http.hosted import HostedForge
from a2d2.adapters.forges.http.publishing import Publishing
from a2d2.adapters.forges.http.reviews import GitHubReviews, Reviews
from a2d2.adapters.forges.http.timeline import Entry, Referrer
from a2d2.adapters.forges.http.transport import Query, Rejected
from a2d2.adapters.forges.tokens import FINE_GRAINED
from a2d2.domain.errors import Forbidden, NotFound, Unavailable
from a2d2.domain.forge.issues import Origin
from a2d2.domain.forge.pulls import Check, MergeQueueState
from a2d2.domain.forge.refs import IssueRef, Repository

FORK_PAUSES_SECONDS = (0, 0.5, 1, 2, 4, 8)


class GitHub(HostedForge):
    BLOCKERS = "dependencies/blocked_by"
    SUB_ISSUES = "sub_issues"

    async def facts(self) -> Facts:
        facts = await super().facts()
        if not (await self._tokens.token()).startswith(FINE_GRAINED):
            return facts
        login = (await self.account()).login
        return facts.but(
            why_no_fork=f"{login} cannot push to {self._repository}, and a fine-grained token cannot work from a fork: "
            "it writes to only one owner's repositories. Remove it and run `gh auth login`, or replace it with a "
            "classic token that has the scopes `repo` and `workflow`: "
            f"{self._repository.url}/settings/tokens/new?scopes=repo,workflow"
        )

    async def checks(self, sha: str) -> list[Check]:
        return await super().checks(sha) + await GitHubChecks(self._api, self._path).of(sha)

    async def log_tail(self, check: Check, limit_characters: int) -> str | None:
        if check.run_id is None:
            return None
        return await GitHubChecks(self._api, self._path).log_tail(check.run_id, limit_characters)

    async def image(self, address: str, origin: Origin) -> bytes:
        return await download_image(self._api, self._repository, self._tokens, address, origin)

    async def merge_queue(self, pull: int) -> MergeQueueState:
        return await read_merge_queue(self._api, self._repository, pull)

    async def _linked_by_hand(self, ref: IssueRef, entries: Sequence[Entry]) -> list[Referrer]:
        return await read_linked_pulls(self._api, ref) if any(each.kind == "connected" for each in entries) else []

    def _reviews(self, pull: int) -> Reviews:
        return GitHubReviews(self._threads, pull, lambda: read_resolved_threads(self._api, self._repository, pull))

    async def link_sub_issue(self, parent: int, number: int) -> None:
        issue = await self._api.get(f"{self._path}/issues/{number}", schemas.Issue)
        # It is linked already, or has another parent; or the server is too old, or the account may not.
        with suppress(Rejected, NotFound, Forbidden):
            path = f"{self._path}/issues/{parent}/sub_issues"
            await self._api.write("POST", path, object, {"sub_issue_id": issue.id})

    async def _is_assignable(self, login: str) -> bool:
        return await self._api.confirms(f"{self._path}/assignees/{quote(login, safe='')}")

    def _noreply_address(self, user: schemas.User, hostname: str) -> str:
        return f"{user.id}+{user.login}@users.noreply.{hostname}"

    async def _is_empty(self, repository: schemas.Repository) -> bool:
        # Its `size` is no guide: that stays 0 for a while after the first push.
        return not await self._api.get(f"/repos/{repository.full_name}/branches", list[object], {"per_page": 1})

    async def _find_or_create_fork(self) -> schemas.Repository:
        # This answers with the fork that the account has already, if any. Asking for a name would rename that one.
        fork = await self._api.write("POST", f"{self._path}/forks", schemas.Repository, {})
        for seconds in FORK_PAUSES_SECONDS:
            await asyncio.sleep(seconds)
            with suppress(NotFound, Rejected):  # the answer comes before the fork's contents do
                if not await self._is_empty(fork):
                    return fork
        raise Unavailable(
            f"{self._repository.host} is still creating the fork {fork.full_name}. Try again in a minute."
        )

    def _publishing(self) -> Publishing:
        return GitHubPublishing(self._api, self._repository)

    def _branch_rules(self, repository: Repository) -> BranchRules:
        return GitHubRules(self._api, repository)

    def _issue_filter(self, labels: Sequence[str]) -> Query:
        # Oldest first, so that an issue opened meanwhile shifts no page.
        named = ",".join(label for label in labels if "," not in label)
        return {"direction": "asc"} | ({"labels": named} if named else {})
