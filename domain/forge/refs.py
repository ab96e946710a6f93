"""The kinds of forge, and how repositories and issues are named: to people, to Temporal and on disk."""

from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from a2d2.domain.value import Value

HostedKind = Literal["github", "gitea"]
"""The kinds that `forges` in the settings may name."""
ForgeKind = Literal[HostedKind, "local"]


class ForgeTraits(NamedTuple):
    """What differs between kinds of forge. Code outside adapters/forges asks this, and never compares kinds."""

    is_checkout: bool = False
    """The repository is a folder on one machine: its URL is a path, it needs no token, and its tasks cannot move."""
    has_threads: bool = True
    """People read and write comments there, so it carries notifications, commands, reviews and subtasks."""
    has_webhooks: bool = False
    """The relay can receive its events."""
    has_projects: bool = False
    has_sub_issues: bool = False
    """Without them, people link the issues that an issue depends on."""
    pages_timelines: bool = True
    """Otherwise a timeline is read whole. Asked for a page of one, Gitea gives that page's length as the total."""
    has_apps: bool = False
    has_gh_login: bool = False
    """With no `token_env`, the token comes from gh's variables or its login."""
    api_path: str = ""
    """Where a self-hosted server has its API, under its web address."""


FORGE_KINDS: dict[ForgeKind, ForgeTraits] = {
    "github": ForgeTraits(
        api_path="/api/v3", has_webhooks=True, has_projects=True, has_sub_issues=True, has_apps=True, has_gh_login=True
    ),
    "gitea": ForgeTraits(api_path="/api/v1", has_webhooks=True, pages_timelines=False),
    "local": ForgeTraits(is_checkout=True, has_threads=False),
}


class Repository(Value):
    kind: ForgeKind
    url: str
    """The forge's web address with no trailing slash, or the path of a local checkout."""
    owner: str
    """For a local checkout, a digest of its path, which tells apart folders of the same name."""
    name: str

    @property
    def traits(self) -> ForgeTraits:
        return FORGE_KINDS[self.kind]

    @property
    def host(self) -> str:
        return "local" if self.traits.is_checkout else urlsplit(self.url).netloc

    @property
    def key(self) -> str:
        """The repository's identity, in lower case, because forges ignore letter case."""
        return f"{self.host}/{self.owner}/{self.name}".lower()

    def __str__(self) -> str:
        return "local" if self.traits.is_checkout else f"{self.owner}/{self.name}"


NOT_FILED = 0
"""The number of an issue that is yet to be filed."""


class IssueRef(Value):
    repository: Repository
    number: int

    @property
    def workflow_id(self) -> str:
        return f"task/{self.repository.key}/{self.number}"

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"
