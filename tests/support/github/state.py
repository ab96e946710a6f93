"""What the stand-in for GitHub remembers. Branches and commits are in real bare repositories."""

import itertools
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.people import git_line

_ids = itertools.count(1000)


def now():
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(kw_only=True, eq=False)
class Record:
    id: int = field(default_factory=lambda: next(_ids))
    created_at: datetime = field(default_factory=now)


@dataclass(eq=False)
class User(Record):
    login: str
    token: str = field(default_factory=lambda: f"ghp_{secrets.token_hex(18)}")
    scopes: tuple[str, ...] = ("repo", "read:org", "read:project")

    @property
    def is_fine_grained(self):
        return self.token.startswith("github_pat_")


@dataclass(eq=False)
class Comment(Record):
    user: User
    body: str
    reactions: dict[tuple[User, str], int] = field(default_factory=dict)


@dataclass(eq=False)
class Inline(Record):
    user: User
    path: str
    line: int
    body: str
    in_reply_to: int | None = None
    resolved: bool = False


@dataclass(eq=False)
class App(Record):
    user: User
    public_key: object
    token_lifetime: timedelta
    tokens: dict[str, datetime] = field(default_factory=dict)


@dataclass(eq=False)
class Review(Record):
    user: User
    state: str
    body: str
    commit_id: str
    inline: list[Inline]


@dataclass(eq=False)
class Pull(Record):
    source: "Repository"
    branch: str
    base: str
    head_sha: str
    base_sha: str
    draft: bool
    takes_edits: bool = False
    merged_at: datetime | None = None
    reviews: list[Review] = field(default_factory=list)
    reviewers: list[User] = field(default_factory=list)
    teams: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Event(Record):
    kind: str
    label: str | None = None
    reviewer: User | None = None
    team: str | None = None
    reason: str | None = None
    tested: str | None = None
    """These two are for a removal from the merge queue."""


@dataclass(eq=False)
class Ruleset(Record):
    pattern: str
    rules: dict[str, dict | None]
    """The parameters of each type of rule."""
    bypassers: tuple[str, ...] = ()


@dataclass
class Protection:
    signed: bool
    locked: bool
    reviews: int | None = None
    """How many approvals a change needs, from admins too."""


@dataclass(eq=False)
class Issue(Record):
    """A pull request is an issue too, and they share their numbers."""

    number: int
    user: User
    title: str
    body: str | None
    pull: Pull | None = None
    parent: int | None = None
    state: str = "open"
    updated_at: datetime = field(default_factory=now)
    comments: list[Comment] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    assignees: list[User] = field(default_factory=list)
    blockers: list["Issue"] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    linked: list["Issue"] = field(default_factory=list)
    """The pull requests that people linked to it by hand."""

    def update(self, **changes):
        if changes.get("state", self.state) != self.state:
            self.events.append(Event("reopened" if changes["state"] == "open" else "closed"))
        vars(self).update(changes, updated_at=now())


@dataclass(eq=False)
class Status(Record):
    sha: str
    state: str
    context: str = "default"
    description: str | None = None
    target_url: str | None = None


@dataclass(eq=False)
class CheckRun(Record):
    sha: str
    name: str
    conclusion: str | None
    suite: int
    title: str | None
    log: str | None = None
    """Only a job of Actions has one."""
    annotations: list[tuple[str, str]] = field(default_factory=list)


@dataclass(eq=False)
class WorkflowRun(Record):
    sha: str
    conclusion: str | None
    suite: int
    workflow: int
    event: str


@dataclass(eq=False)
class Repository(Record):
    owner: User
    name: str
    folder: Path
    private: bool
    default_branch: str = "main"
    archived: bool = False
    allow_forking: bool = True
    has_drafts: bool = True
    parent: "Repository | None" = None
    copied: bool = True
    """False for a fork that GitHub has yet to fill."""
    former_names: list[str] = field(default_factory=list)
    renamed_branches: dict[str, str] = field(default_factory=dict)
    rulesets: list[Ruleset] = field(default_factory=list)
    protections: dict[str, Protection] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    teams: list[str] = field(default_factory=list)
    roles: dict[User, str] = field(default_factory=dict)
    associations: dict[User, str] = field(default_factory=dict)
    """What an organisation's repository shows instead: MEMBER, or for a private member CONTRIBUTOR or NONE."""
    issues: dict[int, Issue] = field(default_factory=dict)
    statuses: list[Status] = field(default_factory=list)
    check_runs: list[CheckRun] = field(default_factory=list)
    workflow_runs: list[WorkflowRun] = field(default_factory=list)

    @property
    def full_name(self):
        return f"{self.owner.login}/{self.name}"

    def role(self, user):
        return "admin" if user is self.owner else self.roles.get(user, "none" if self.private else "read")

    def allows(self, user, role):
        ranks = ["none", "read", "triage", "write", "maintain", "admin"]
        return ranks.index(self.role(user)) >= ranks.index(role)

    def takes_pushes_by(self, user):
        """A fork also takes those of its parent's writers, while a pull request allows it. Any branch will do here."""
        offers = [it.pull for it in self.parent.pulls() if it.state == "open"] if self.parent else []
        invited = any(it.source is self and it.takes_edits for it in offers) and self.parent.allows(user, "write")
        return self.allows(user, "write") or (invited and not user.is_fine_grained)

    def git(self, *arguments):
        return git_line(self.folder, *arguments)

    def branches(self):
        listing = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(map(str.split, listing.splitlines()))

    def add_issue(self, user, title, body, pull=None):
        number = len(self.issues) + 1
        self.issues[number] = Issue(number, user, title, body or None, pull)
        return self.issues[number]

    def pulls(self):
        return [issue for issue in self.issues.values() if issue.pull]

    def notice_push(self):
        """The first branch becomes the default. A pull request follows its branch, and closes if that is deleted."""
        branches = self.branches()
        if branches and self.default_branch not in branches:
            self.default_branch = next(iter(branches))
        self.git("symbolic-ref", "HEAD", f"refs/heads/{self.default_branch}")
        for base in filter(None, (self, self.parent)):
            for issue in (it for it in base.pulls() if it.state == "open" and it.pull.source is self):
                if issue.pull.branch not in branches:
                    issue.update(state="closed")
                elif issue.pull.head_sha != branches[issue.pull.branch]:
                    issue.pull.head_sha = base.take(self, issue.pull.branch)
                    issue.update(events=[*issue.events, Event("committed")])

    def take(self, source, branch):
        """Brings a branch's commits here, and returns its tip."""
        self.git("fetch", source.folder, f"refs/heads/{branch}")
        return source.branches()[branch]

    def finish_copying(self):
        if not self.copied:
            self.git("fetch", self.parent.folder, "refs/heads/*:refs/heads/*")
            self.copied = True
            self.notice_push()


@dataclass
class Card:
    """With no issue it is a draft."""

    repository: Repository | None = None
    issue: Issue | None = None
    archived: bool = False
    status: str | None = None


@dataclass
class Board:
    """A Project."""

    title: str
    cards: list[Card] = field(default_factory=list)
    views: dict[int, tuple[str, str]] = field(default_factory=dict)
    """Each one's name and filter, by number."""


@dataclass
class Upload:
    data: bytes
    private: bool
    moved_to: str | None = None


@dataclass
class State:
    url: str
    folder: Path
    users: dict[str, User]
    repositories: dict[int, Repository] = field(default_factory=dict)
    app: App | None = None
    uploads: dict[str, Upload] = field(default_factory=dict)
    boards: dict[tuple[str, int], Board] = field(default_factory=dict)

    @property
    def api_url(self):
        return f"{self.url}/api/v3"

    def user_with(self, token):
        if self.app and self.app.tokens.get(token, now()) > now():
            return self.app.user
        return next((user for user in self.users.values() if user.token == token), None)

    def repository_named(self, owner, name):
        """By its present name or a former one, in any letter case."""
        for repository in self.repositories.values():
            names = map(str.lower, [repository.name, *repository.former_names])
            if repository.owner.login == owner.lower() and name.lower() in names:
                return repository
        return None
