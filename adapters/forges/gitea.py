"""Gitea and Forgejo."""

from a2d2.adapters.forges import replies
from a2d2.adapters.forges.hosted import HostedForge
from a2d2.adapters.forges.transport import Forbidden, Query


class Gitea(HostedForge):
    async def can_write(self, login: str) -> bool:
        try:
            return await super().can_write(login)
        except Forbidden:
            # Only a repository's admin may ask about others, and every other list of people includes mere readers.
            # The owner is certain: no person can have an organisation's name.
            return login.lower() == (await self._read_repository()).owner.login.lower()

    def _noreply_address(self, user: replies.User, hostname: str) -> str:
        return f"{user.login}@noreply.{hostname}"

    async def _is_empty(self, repository: replies.Repository) -> bool:
        return repository.empty

    async def _branch_filter(self, branch: str) -> Query:
        """Gitea has none that is right."""
        return {}

    async def _head(self, pull: replies.Pull) -> str:
        if not pull.merged_at:
            return pull.head.sha
        # `head` goes on following the branch, which would pass a later push off as merged.
        refs = await self._api.get(f"{self._path}/git/refs/pull/{pull.number}/head", list[replies.Ref])
        return refs[0].object.sha
