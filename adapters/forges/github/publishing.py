"""How publishing a pull request differs on GitHub."""

from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.publishing import Published, Publishing
from a2d2.adapters.forges.http.transport import Query, Rejected
from a2d2.adapters.forges.http.triage import Triage
from a2d2.domain.forge.pulls import Draft

NO_DRAFTS = "Draft pull requests are not supported"


class GitHubTriage(Triage):
    def _reference(self, label: schemas.Label) -> str:
        return label.name


class GitHubPublishing(Publishing):
    async def head(self, pull: schemas.Pull) -> str:
        return pull.head.sha

    def _branch_filter(self, source: schemas.Repository, branch: str) -> Query:
        return {"head": f"{source.owner.login}:{branch}"}

    def _triage(self, number: int) -> Triage:
        return GitHubTriage(self.api, self.repository, number)

    async def _create(self, opening: dict[str, object], draft: Draft) -> Published:
        try:
            return await super()._create(opening | {"draft": draft.draft}, draft)
        except Rejected as error:
            if NO_DRAFTS not in str(error):  # nothing tells beforehand whether the owner's plan has them
                raise
        pull, _ = await super()._create(opening, draft)
        warning = (
            f"{self.repository} has no draft pull requests, so this is an ordinary one. Unset `pull_request.draft`."
        )
        return pull, (warning,)
