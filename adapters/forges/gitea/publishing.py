"""How publishing a pull request differs on Gitea."""

from contextlib import suppress

from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.publishing import Publishing
from a2d2.adapters.forges.http.transport import Query
from a2d2.adapters.forges.http.triage import Triage
from a2d2.domain.errors import Forbidden, NotFound


class GiteaTriage(Triage):
    def _reference(self, label: schemas.Label) -> int:
        return label.id

    async def _known_labels(self) -> list[schemas.Label]:
        shared: list[schemas.Label] = []
        with suppress(NotFound, Forbidden):  # the owner is a person, or the token may not read organisations
            shared = await self.api.every(f"/orgs/{self.repository.owner}/labels", schemas.Label)
        return shared + await super()._known_labels()


class GiteaPublishing(Publishing):
    DRAFT_PREFIX = "WIP: "

    async def head(self, pull: schemas.Pull) -> str:
        if not pull.merged_at:
            return pull.head.sha
        # `head` goes on following the branch, which would pass a later push off as merged.
        refs = await self.api.get(f"/repos/{self.repository}/git/refs/pull/{pull.number}/head", list[schemas.Ref])
        return refs[0].object.sha

    def _branch_filter(self, source: schemas.Repository, branch: str) -> Query:
        """Returns no filter: Gitea has no correct one for a branch."""
        return {}

    def _triage(self, number: int) -> Triage:
        return GiteaTriage(self.api, self.repository, number)
