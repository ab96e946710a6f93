"""How repositories and issues are named: to people, to Temporal and on disk."""

from typing import Literal
from urllib.parse import urlsplit

from a2d2.domain.value import Value

ForgeKind = Literal["github", "gitea", "local"]


class Repository(Value):
    kind: ForgeKind
    url: str
    """The forge's web address with no trailing slash, or the path of a local checkout."""
    owner: str
    """For a local checkout, a digest of its path, which tells apart folders of the same name."""
    name: str

    @property
    def host(self) -> str:
        return "local" if self.kind == "local" else urlsplit(self.url).netloc

    @property
    def key(self) -> str:
        """Forges ignore letter case, so one repository has one key however it was typed."""
        return f"{self.host}/{self.owner}/{self.name}".lower()

    def __str__(self) -> str:
        return "local" if self.kind == "local" else f"{self.owner}/{self.name}"


class IssueRef(Value):
    repository: Repository
    number: int

    @property
    def workflow_id(self) -> str:
        return f"task/{self.repository.key}/{self.number}"

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"
