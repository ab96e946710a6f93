"""The base class of the GitHub and Gitea adapters. Their own modules hold the differences."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import ClassVar
from urllib.parse import quote, urlsplit

from a2d2.adapters.forges.forge import Account, Changes, Facts, Reaction, Remote
from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.branches import BranchRules, read_branch
from a2d2.adapters.forges.http.description import fit_title, without_markers
from a2d2.adapters.forges.http.polling import poll
from a2d2.adapters.forges.http.publishing import Publishing
from a2d2.adapters.forges.http.pull_source import Ends
from a2d2.adapters.forges.http.reviews import Reviews
from a2d2.adapters.forges.http.threads import Threads
from a2d2.adapters.forges.http.timeline import Entry, Referrer, closing_pulls, read_timeline, state_changes
from a2d2.adapters.forges.http.transport import Query, Rejected, Transport
from a2d2.adapters.forges.tokens import Credentials
from a2d2.domain.errors import Forbidden, NotFound, Problem
from a2d2.domain.forge.issue_history import IssueHistory
from a2d2.domain.forge.issues import Comment, Issue, Standing
from a2d2.domain.forge.pulls import (
    Check,
    CheckOutcome,
    Draft,
    Feedback,
    Obstacle,
    Opinion,
    Pull,
    PullSource,
    PullText,
    verdict,
)
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.forge.sources import Listed

CANCELLED = "Has been cancelled"
"""Only this description tells a cancelled job of Gitea Actions from a failed one."""

STATUS_RESULTS: dict[str, CheckOutcome] = {
    "success": "success",
    "warning": "success",
    "skipped": "success",
    "failure": "failure",
    "error": "failure",
}


class HostedForge(ABC):
    SUB_ISSUES: ClassVar[str]
    """The API path, under an issue, that lists its sub-issues or what the forge has instead."""
    BLOCKERS: ClassVar[str]
    """The API path, under an issue, that lists the issues that block it."""

    def __init__(self, repository: Repository, tokens: Credentials, review_bots: Sequence[str] = ()) -> None:
        self._repository = repository
        self._tokens = tokens
        self._api = Transport(tokens)
        self._path = f"/repos/{repository}"
        self._outsiders: set[str] = set()
        self._unconfirmed: set[str] = set()
        """Those of them about whom the forge refused to answer."""
        self._standings: dict[tuple[str, bool], Standing] = {}
        self._threads = Threads(self._api, self._path, self.account, review_bots)

    @abstractmethod
    def _reviews(self, pull: int) -> Reviews: ...

    @abstractmethod
    def _noreply_address(self, user: schemas.User, hostname: str) -> str: ...

    @abstractmethod
    async def _is_empty(self, repository: schemas.Repository) -> bool: ...

    @abstractmethod
    async def _find_or_create_fork(self) -> schemas.Repository: ...

    @abstractmethod
    def _issue_filter(self, labels: Sequence[str]) -> Query:
        """The query that narrows a list of issues, and loses none that has all these labels."""

    @abstractmethod
    async def _is_assignable(self, login: str) -> bool:
        """Whether the repository's issues can be assigned to this person, which takes being given access to it."""

    @abstractmethod
    def _publishing(self) -> Publishing: ...

    @abstractmethod
    def _branch_rules(self, repository: Repository) -> BranchRules: ...

    async def aclose(self) -> None:
        await self._api.aclose()

    async def account(self) -> Account:
        accounts = (await self._api.traffic()).accounts
        if (account := accounts.get(None)) is None:
            account = accounts[None] = await self._read_account()
        return account

    async def _read_account(self) -> Account:
        return self._account_of(await self._api.get("/user", schemas.User))

    def _account_of(self, user: schemas.User) -> Account:
        email = user.email or self._noreply_address(user, urlsplit(self._repository.url).hostname or "")
        return Account(login=user.login, name=user.name or user.login, email=email)

    async def facts(self) -> Facts:
        repository = await self._read_repository()
        return Facts(
            default_branch=repository.default_branch,
            can_push=repository.permissions.push and not repository.archived,
            empty=await self._is_empty(repository),
            archived=repository.archived,
            id=repository.id,
        )

    async def remote(self, fork: Repository | None = None) -> Remote:
        # Not the clone URL that the forge reports: the token goes only to the address that the user gave.
        url = f"{self._repository.url}/{fork or self._repository}.git"
        login = b64encode(f"x-access-token:{await self._tokens.token()}".encode()).decode()
        return Remote(url=url, forge_url=self._repository.url, authorization=f"Basic {login}")

    async def fork(self) -> Repository:
        try:
            fork = await self._find_or_create_fork()
        except (Forbidden, Rejected, NotFound) as error:
            raise Problem(
                f"{(await self.account()).login} can neither push to {self._repository} nor fork it. "
                f"Give that account write access, or fork it as that account, under any name, at {self._web('fork')}"
                f"\n{error}"
            ) from error
        if fork.archived:
            raise Problem(f"The fork {fork.full_name} is archived, so it takes no branch. Unarchive it first.")
        return self._repository.but(owner=fork.owner.login, name=fork.name)

    async def tip(self, branch: str) -> str | None:
        found = await read_branch(self._api, self._repository, branch)
        return found.commit.sha if found and found.name == branch else None

    async def renamed_branch(self, name: str) -> str | None:
        found = await read_branch(self._api, self._repository, name)
        return found.name if found and found.name != name else None

    async def obstacles(self, base: str, branch: str, fork: Repository | None, signs: bool) -> list[Obstacle]:
        if (await self._read_repository()).archived:
            text = f"{self._repository} is archived, so it takes no pull request. Unarchive it first."
            return [Obstacle(blocks="merge" if fork else "push", text=text)]
        source, target = self._branch_rules(fork or self._repository), self._branch_rules(self._repository)
        return [*await source.against_push(branch, signs), *await target.against_merge(base, signs)]

    async def issue(self, number: int, *, or_pull: bool = False) -> Issue:
        try:
            issue = await self._api.get(f"{self._path}/issues/{number}", schemas.Issue)
        except NotFound:
            await self._read_repository()  # raises the right error if it is the repository that is missing
            raise NotFound(
                f"{self._repository} has no issue #{number}. Check the number at {self._web('issues')}"
            ) from None
        if issue.pull_request is not None and not or_pull:
            raise Problem(f"{self._repository}#{number} is a pull request. Give the issue that you want solved.")
        if issue.number != number:
            raise Problem(f"{self._repository}#{number} has moved. Use its new address, {issue.html_url}")
        return Issue(
            number=number,
            title=issue.title,
            body=issue.body,
            author=issue.user.login,
            is_open=issue.state == "open",
            url=issue.html_url,
            labels=tuple(label.name for label in issue.labels or ()),
            attached=issue.attached,
            is_pull=issue.pull_request is not None,
        )

    async def issue_history(self, number: int, key: str = "") -> IssueHistory:
        ref = IssueRef(repository=self._repository, number=number)
        entries = await read_timeline(self._api, self._repository, number, Entry)
        if found := list(closing_pulls(entries, ref)):
            here = schemas.Identified(id=(await self._read_repository()).id)
            found = [pull for pull in found if pull.repository == here]
        pulls = {pull.number: pull for pull in (*found, *await self._linked_by_hand(ref, entries))}
        login = (await self.account()).login if pulls else ""
        linked = (pull.as_linked(login, key) for pull in pulls.values())
        return IssueHistory(pulls=tuple(linked), changes=tuple(state_changes(entries)))

    async def _linked_by_hand(self, ref: IssueRef, entries: Sequence[Entry]) -> list[Referrer]:
        return []

    async def open_issues(self, labels: Sequence[str] = ()) -> list[Listed]:
        await self._read_repository()  # raises if the repository is missing
        query = {"state": "open", **self._issue_filter(labels)}
        return [self._listed(row) for row in await self._api.every(f"{self._path}/issues", schemas.Row, query)]

    async def labels(self) -> list[str]:
        """The names of the labels that its issues can have."""
        return [label.name for label in await self._api.every(f"{self._path}/labels", schemas.Label)]

    async def browse(self, *, pulls: bool, state: str, labels: Sequence[str], page: int) -> tuple[list[Listed], bool]:
        """One page of issues or pull requests, newest first, and whether another follows. Some may lack the labels."""
        query = {**self._issue_filter(labels), **self._kind_filter(pulls), "state": state, "direction": "desc"}
        rows, more = await self._api.page(f"{self._path}/issues", schemas.Row, query, page)
        return [listed for listed in map(self._listed, rows) if listed.is_pull == pulls], more

    def _kind_filter(self, pulls: bool) -> Query:
        """The query that lists only issues or only pull requests. GitHub has none, and lists both together."""
        return {}

    async def listed(self, number: int) -> Listed:
        row = await self._api.get(f"{self._path}/issues/{number}", schemas.Row)
        if row.number != number:
            raise NotFound(f"{self._repository}#{number} has moved to {row.html_url}")
        listed = self._listed(row)
        return listed.but(blocked=await self.is_blocked(number)) if listed.blocked is None else listed

    def _listed(self, row: schemas.Row) -> Listed:
        return Listed(
            ref=IssueRef(repository=self._repository, number=row.number),
            title=row.title,
            url=row.html_url,
            created_at=row.created_at,
            is_open=row.state == "open",
            is_pull=row.pull_request is not None,
            is_draft=bool(row.draft),
            labels=tuple(label.name for label in row.labels or ()),
            assignees=tuple(user.login for user in row.assignees or ()),
            blocked=row.issue_dependencies_summary.blocked_by > 0 if row.issue_dependencies_summary else None,
        )

    async def sub_issues(self, number: int) -> list[Listed]:
        """Lists the issues that are linked below this one. They may be in other repositories."""
        try:
            rows = await self._api.every(f"{self._path}/issues/{number}/{self.SUB_ISSUES}", schemas.Row)
        except NotFound:  # the server or the repository has no such links
            return []
        found = []
        for row in rows:
            owner, name, _kind, _number = urlsplit(row.html_url).path.split("/")[-4:]
            ref = IssueRef(repository=self._repository.but(owner=owner, name=name), number=row.number)
            found.append(self._listed(row).but(ref=ref))
        return found

    async def is_blocked(self, number: int) -> bool:
        try:
            blockers = await self._api.every(f"{self._path}/issues/{number}/{self.BLOCKERS}", schemas.Blocker)
        except NotFound:  # the server or the repository has no dependencies
            return False
        return any(blocker.state == "open" for blocker in blockers)

    async def comments(self, number: int) -> list[Comment]:
        return await self._threads.comments(number)

    async def post(self, number: int, key: str, body: str) -> None:
        await self._threads.post(number, key, body)

    async def open_issue(self, key: str, title: str, body: str) -> int:
        return await self._threads.open_issue(key, fit_title(title), body)

    async def react(self, comment_id: int, reaction: Reaction) -> None:
        await self._threads.react(comment_id, reaction)

    async def can_write(self, login: str, *, must_know: bool = False) -> bool:
        """Checks write access. A refusal is cached only while this forge is open, so a new writer is obeyed at once."""
        writers, person = (await self._api.traffic()).writers, (self._path, login.lower())
        if person in writers:
            return True
        if (login in self._outsiders and not must_know) or not await self._ask_can_write(login, must_know):
            self._outsiders.add(login)
            return False
        writers[person] = True
        return True

    async def standing(self, written: Comment | Feedback) -> Standing:
        """Asks once for each author: even a cached answer reads the token, which may run gh."""
        author = written.author, written.associated
        if author not in self._standings:
            self._standings[author] = await self._ask_standing(*author)
        return self._standings[author]

    async def _ask_standing(self, login: str, associated: bool) -> Standing:
        if await self.can_write(login):
            return "writer"
        # GitHub shows no association for a private member of an organisation, and Gitea none for anyone.
        with suppress(NotFound, Forbidden):
            if login in self._unconfirmed and (associated or await self._is_assignable(login)):
                return "member"
        return "outsider"

    async def _ask_can_write(self, login: str, must_know: bool) -> bool:
        try:
            grant = await self._api.get(f"{self._path}/collaborators/{quote(login, safe='')}/permission", schemas.Grant)
        except NotFound:
            return False
        except Forbidden:
            # Asking about others takes write access on GitHub, and admin on Gitea.
            self._unconfirmed.add(login)
            is_certain = login.lower() in map(str.lower, await self._certain_writers())
            if must_know and not is_certain:
                raise
            return is_certain
        return grant.permission in ("write", "admin", "owner")

    async def _certain_writers(self) -> list[str]:
        """Lists known writers without asking. The owner is one: no person can have an organisation's name."""
        return [(await self._read_repository()).owner.login]

    async def publish_pull(self, draft: Draft, issue: int) -> Pull:
        # Read afresh, since it or its owner may have been renamed since the task began.
        source = await self._read_repository(draft.fork)
        pull, warnings = await self._publishing().publish(draft, source)
        return (await self._pull_state(pull)).but(warnings=tuple(warnings))

    async def pull_text(self, number: int) -> PullText:
        pull = await self._api.get(f"{self._path}/pulls/{number}", schemas.Pull)
        return PullText(title=pull.title, body=without_markers(pull.body), draft=pull.draft)

    async def pull_source(self, number: int) -> PullSource | None:
        ends, writes = await self._api.get(f"{self._path}/pulls/{number}", Ends), (await self.facts()).can_push
        if (holder := ends.head.repo) is None:
            return None
        if ends.base.repo and holder.id == ends.base.repo.id:
            return PullSource(branch=ends.head.ref, can_push=writes)
        fork = self._repository.but(owner=holder.owner.login, name=holder.name)
        try:
            found = await self._read_repository(fork)
        except NotFound:
            return None
        can_push = not found.archived and (found.permissions.push or (writes and ends.takes_edits))
        return PullSource(branch=ends.head.ref, fork=fork, takes_edits=ends.takes_edits, can_push=can_push)

    async def pull(self, number: int) -> Pull:
        try:
            pull = await self._api.get(f"{self._path}/pulls/{number}", schemas.Pull)
        except NotFound:
            return Pull(number=number, url=self._web("pulls"), state="not_found")
        return await self._pull_state(pull)

    async def checks(self, sha: str) -> list[Check]:
        # This lists the latest status of each context. Its combined state is not used: it is wrong on both forges.
        statuses = await self._api.every(f"{self._path}/commits/{sha}/status", schemas.Status, key="statuses")
        return [
            Check(
                name=status.context,
                result="inconclusive"
                if status.description == CANCELLED
                else STATUS_RESULTS.get(status.state, "pending"),
                url=status.target_url or None,
                summary=status.description,
            )
            for status in statuses
        ]

    async def requested_reviewers(self, pull: int) -> list[str]:
        found = await self._api.get(f"{self._path}/pulls/{pull}", schemas.Pull)
        people = [user.login for user in found.requested_reviewers or () if user and not self._threads.is_bot(user)]
        return people + [f"{self._repository.owner}/{team.slug}" for team in found.requested_teams or ()]

    async def feedback(self, pull: int) -> list[Feedback]:
        return await self._reviews(pull).feedback()

    async def resolved_feedback(self, pull: int) -> list[str]:
        return await self._reviews(pull).resolved_feedback()

    async def reply(self, pull: int, comment_id: int, key: str, body: str) -> None:
        await self._reviews(pull).reply(comment_id, key, body)

    async def changes(self, cursor: str | None, since: datetime | None = None) -> Changes:
        return await poll(self._api, f"{self._path}/issues", cursor, since)

    def _web(self, page: str) -> str:
        return f"{self._repository.url}/{self._repository}/{page}"

    async def _read_repository(self, fork: Repository | None = None) -> schemas.Repository:
        repository = fork or self._repository
        try:
            return await self._api.get(f"/repos/{repository}", schemas.Repository)
        except NotFound:
            raise NotFound(
                f"{repository.host} has no repository {repository}, or the token cannot see it. "
                "Check the name, and that the token's account has access."
            ) from None

    async def _pull_state(self, pull: schemas.Pull) -> Pull:
        head = await self._publishing().head(pull)
        return Pull(
            number=pull.number,
            url=pull.html_url,
            state="merged" if pull.merged_at else pull.state,
            draft=pull.draft,
            base=pull.base.ref,
            head_sha=head,
            merged_at=pull.merged_at,
            checks=verdict(await self.checks(head)),
            review=await self._review(pull.number),
            mergeable=self._mergeable(pull) if pull.state == "open" else None,
        )

    def _mergeable(self, pull: schemas.Pull) -> bool | None:
        return pull.mergeable

    async def _review(self, number: int) -> Opinion | None:
        latest = await self._reviews(number).opinions()
        opinions = {opinion for login, opinion in latest.items() if await self.can_write(login)}
        return "changes_requested" if "changes_requested" in opinions else next(iter(opinions), None)
