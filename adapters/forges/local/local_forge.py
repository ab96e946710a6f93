"""A git checkout as a forge: an issue is a file, and its pull request is a branch, with the issue's number."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Sequence
from datetime import UTC, datetime
from functools import wraps
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar

from a2d2.adapters.forges.forge import Account, Changes, Facts, Reaction, Remote
from a2d2.adapters.forges.local.checkout import Checkout
from a2d2.adapters.forges.local.issue_file import read_issue_file, read_linked_image, title_and_body
from a2d2.adapters.forges.local.registry import Entry, LocalPull, enrol, open_registry
from a2d2.config.files import write_text
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.forge.issue_history import IssueHistory
from a2d2.domain.forge.issues import Comment, Issue, Origin, Standing
from a2d2.domain.forge.pulls import Check, Draft, Feedback, MergeQueueState, Obstacle, Pull, PullSource, PullText
from a2d2.domain.forge.refs import Repository
from a2d2.domain.forge.sources import Listed

P = ParamSpec("P")
T = TypeVar("T")

OWNER = "local"
"""The only login: whoever has the checkout."""


def in_thread(blocking: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(blocking)
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(blocking, *args, **kwargs)

    return call


class LocalForge:
    def __init__(self, root: Path) -> None:
        self._checkout = Checkout(root)

    async def aclose(self) -> None:
        pass

    @in_thread
    def account(self) -> Account:
        name, email = (self._checkout.ask("config", key) for key in ("user.name", "user.email"))
        return Account(login=OWNER, name=name or "a2d2", email=email or "a2d2@localhost")

    @in_thread
    def facts(self) -> Facts:
        branch = self._checkout.git("branch", "--show-current")
        if not branch:
            raise Problem(f"{self._checkout.path} is on no branch. Run `git switch BRANCH` with the one to build on.")
        return Facts(
            default_branch=branch, can_push=True, empty=branch not in self._checkout.branches(), archived=False
        )

    async def remote(self, fork: Repository | None = None) -> Remote:
        return Remote(url=str(self._checkout.path))

    async def fork(self) -> Repository:
        raise Problem(f"{self._checkout.path} is a checkout, which has no forks. Push the branch to it instead.")

    @in_thread
    def tip(self, branch: str) -> str | None:
        return self._checkout.branches().get(branch)

    @in_thread
    def renamed_branch(self, name: str) -> str | None:
        return self._checkout.renamed(name)

    async def obstacles(self, base: str, branch: str, fork: Repository | None, signs: bool) -> list[Obstacle]:
        return []

    @in_thread
    def issue(self, number: int, *, or_pull: bool = False) -> Issue:
        with open_registry(self._checkout) as entries:
            entry = entries[number] = self._reread(self._entry(entries, number))
        title, body = title_and_body(entry.text)
        url = (self._checkout.path / entry.path).as_uri()
        return Issue(number=number, title=title, body=body, author=OWNER, is_open=True, url=url)

    async def issue_history(self, number: int, key: str = "") -> IssueHistory:
        return IssueHistory()

    async def open_issues(self, labels: Sequence[str] = ()) -> list[Listed]:
        return []

    async def listed(self, number: int) -> Listed:
        raise NotFound("A checkout with no forge has no list of issues.")

    async def is_blocked(self, number: int) -> bool:
        return False

    async def comments(self, number: int) -> list[Comment]:
        return []

    @in_thread
    def image(self, address: str, origin: Origin) -> bytes:
        with open_registry(self._checkout) as entries:
            folder = (self._checkout.path / self._entry(entries, origin.id).path).parent
        return read_linked_image(address, folder, self._checkout.path)

    async def post(self, number: int, key: str, body: str) -> None:
        pass

    @in_thread
    def open_issue(self, key: str, title: str, body: str) -> int:
        """Keeps the issue in a file inside .git, where a person can edit it and git does not see it."""
        file = (self._checkout.common_folder() / "a2d2" / "issues" / f"{key.replace('/', '-')}.md").resolve()
        if not file.exists():
            write_text(file, f"# {title}\n\n{body}\n")
        return enrol(self._checkout, file, read_issue_file(file))

    async def link_sub_issue(self, parent: int, number: int) -> None:
        pass

    async def react(self, comment_id: int, reaction: Reaction) -> None:
        pass

    async def can_write(self, login: str, *, must_know: bool = False) -> bool:
        return login == OWNER

    async def standing(self, written: Comment | Feedback) -> Standing:
        return "writer" if await self.can_write(written.author) else "outsider"

    @in_thread
    def publish_pull(self, draft: Draft, issue: int) -> Pull:
        head = self._checkout.branches().get(draft.branch)
        if head is None:
            raise Problem(f"{self._checkout.path} has no branch {draft.branch} to offer. Push it there first.")
        with open_registry(self._checkout) as entries:
            entry = self._entry(entries, issue)
            if entry.pull:
                before = entry.pull.draft
                draft = draft.but(title=draft.title or before.title, body=draft.body or before.body)
            merged_at = entry.pull.merged_at if entry.pull and entry.pull.head_sha == head else None
            entries[issue] = entry.but(pull=LocalPull(draft=draft, head_sha=head, merged_at=merged_at))
            return self._pull_state(entries, issue)

    @in_thread
    def pull_text(self, number: int) -> PullText:
        with open_registry(self._checkout) as entries:
            if (pull := self._entry(entries, number).pull) is None:
                raise NotFound(f"{self._checkout.path} has no branch on offer for local#{number}.")
        return PullText(title=pull.draft.title, body=f"{pull.draft.body}\n\n{pull.draft.findings}".strip())

    @in_thread
    def pull(self, number: int) -> Pull:
        with open_registry(self._checkout) as entries:
            return self._pull_state(entries, number)

    async def pull_source(self, number: int) -> PullSource | None:
        """A checkout has only the branches of its own tasks, so there is nothing to adopt."""
        return None

    async def checks(self, sha: str) -> list[Check]:
        return []

    async def merge_queue(self, pull: int) -> MergeQueueState:
        return MergeQueueState()

    async def log_tail(self, check: Check, limit_characters: int) -> str | None:
        return None

    async def requested_reviewers(self, pull: int) -> list[str]:
        return []

    async def feedback(self, pull: int) -> list[Feedback]:
        return []

    async def resolved_feedback(self, pull: int) -> list[str]:
        return []

    async def reply(self, pull: int, comment_id: int, key: str, body: str) -> None:
        pass

    @in_thread
    def changes(self, cursor: str | None, since: datetime | None = None) -> Changes:
        branches = self._checkout.branches()
        with open_registry(self._checkout) as entries:
            now = {str(number): _fingerprint(self._reread(entry), branches) for number, entry in entries.items()}
        before = now if cursor is None else json.loads(cursor)
        changed = frozenset(int(number) for number in now if now[number] != before.get(number))
        return Changes(cursor=json.dumps(now), numbers=changed)

    def _entry(self, entries: dict[int, Entry], number: int) -> Entry:
        if number not in entries:
            raise NotFound(f"{self._checkout.path} has no issue local#{number}. Start one with `a2d2 new TEXT`.")
        return entries[number]

    def _reread(self, entry: Entry) -> Entry:
        try:
            return entry.but(text=read_issue_file(self._checkout.path / entry.path))
        except Problem:  # deleted, or caught halfway through being saved
            return entry

    def _pull_state(self, entries: dict[int, Entry], number: int) -> Pull:
        """Derives the pull request's state from the branches, and records its head and its merge in the entry."""
        url = self._checkout.path.as_uri()
        if number not in entries or (pull := entries[number].pull) is None:
            return Pull(number=number, url=url, state="not_found", checks="none")
        branches, draft = self._checkout.branches(), pull.draft
        if not pull.merged_at:
            if draft.base not in branches:
                if (renamed := self._checkout.renamed(draft.base)) is None:
                    raise Problem(f"{self._checkout.path} no longer has the base branch {draft.base}. Restore it.")
                draft = draft.but(base=renamed)
            head = branches.get(draft.branch, pull.head_sha)
            merged = self._checkout.contains(branches[draft.base], head)
            pull = pull.but(draft=draft, head_sha=head, merged_at=datetime.now(UTC) if merged else None)
            entries[number] = entries[number].but(pull=pull)
        unmerged: Literal["open", "closed"] = "open" if draft.branch in branches else "closed"
        return Pull(
            number=number,
            url=f"{url}#{draft.branch}",
            state="merged" if pull.merged_at else unmerged,
            base=draft.base,
            head_sha=pull.head_sha,
            merged_at=pull.merged_at,
            checks="none",
        )


def _fingerprint(entry: Entry, branches: dict[str, str]) -> str:
    watched = (entry.pull.draft.branch, entry.pull.draft.base) if entry.pull else ()
    return sha256(json.dumps([entry.text, *map(branches.get, watched)]).encode()).hexdigest()[:16]
