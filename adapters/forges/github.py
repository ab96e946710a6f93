"""GitHub and GitHub Enterprise."""

import asyncio
from contextlib import suppress
from typing import Literal

from a2d2.adapters.forges import replies
from a2d2.adapters.forges.hosted import HostedForge
from a2d2.adapters.forges.transport import Forbidden, Query, Rejected
from a2d2.domain.errors import NotFound, Problem, Unavailable
from a2d2.domain.pulls import Check

FORK_PAUSES_SECONDS = (0, 0.5, 1, 2, 4, 8)


class GitHub(HostedForge):
    async def checks(self, sha: str) -> list[Check]:
        runs = await self._check_runs(sha)
        return await super().checks(sha) + [
            Check(name=run.name, result=_result(run), url=run.html_url, summary=run.output.title)
            for run in runs
            if not _was_superseded(run, runs)
        ]

    async def _check_runs(self, sha: str) -> list[replies.CheckRun]:
        path = f"{self._path}/commits/{sha}/check-runs"
        try:
            return await self._api.every(path, replies.CheckRun, {"filter": "latest"}, key="check_runs")
        except Forbidden as error:
            raise Problem(
                f"The token cannot read the check runs of {self._repository}, so the result of CI is unknown. "
                "Fine-grained tokens may lack this access: use a classic token with the `repo` scope, "
                "or `gh auth login`."
            ) from error

    def _noreply_address(self, user: replies.User, hostname: str) -> str:
        return f"{user.id}+{user.login}@users.noreply.{hostname}"

    async def _is_empty(self, repository: replies.Repository) -> bool:
        # Its `size` is no guide: that stays 0 for a while after the first push.
        return not await self._api.get(f"/repos/{repository.full_name}/branches", list[object], {"per_page": 1})

    async def _find_or_create_fork(self) -> replies.Repository:
        # This answers with the fork that the account has already, if any. Asking for a name would rename that one.
        fork = await self._api.write("POST", f"{self._path}/forks", replies.Repository, {})
        for seconds in FORK_PAUSES_SECONDS:
            await asyncio.sleep(seconds)
            with suppress(NotFound, Rejected):  # the answer comes before the fork's contents do
                if not await self._is_empty(fork):
                    return fork
        raise Unavailable(
            f"{self._repository.host} is still creating the fork {fork.full_name}. Try again in a minute."
        )

    def _branch_filter(self, source: replies.Repository, branch: str) -> Query:
        return {"head": f"{source.owner.login}:{branch}"}

    async def _head(self, pull: replies.Pull) -> str:
        return pull.head.sha


def _result(run: replies.CheckRun) -> Literal["success", "failure", "pending"]:
    if run.status != "completed":
        return "pending"
    return "success" if run.conclusion in ("success", "neutral", "skipped") else "failure"


def _was_superseded(run: replies.CheckRun, runs: list[replies.CheckRun]) -> bool:
    """`latest` holds per check suite, and two workflows may share a job's name. So only an abandoned run gives way."""
    return run.conclusion in ("cancelled", "stale") and any(it.name == run.name and it.id > run.id for it in runs)
