"""Reads an issue's timeline, which on both forges holds every pull request that names the issue, as it is now."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import TypeVar

from pydantic import AliasChoices, AliasPath, Field

from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.description import STAMP, UNMARKED_FINDINGS, has_key
from a2d2.adapters.forges.http.transport import Transport
from a2d2.domain.forge.issue_history import LinkedPull, StateChange, offers_to_close
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.value import Value

Shape = TypeVar("Shape")

IS_OPEN_AFTER = {"closed": False, "close": False, "reopened": True, "reopen": True}


class Merging(Value):
    merged_at: datetime | None = None


class Referrer(Value):
    """An issue or a pull request, of any repository, that names the issue."""

    number: int
    title: str
    body: schemas.Text = ""
    user: schemas.Author
    state: str
    html_url: str
    pull_request: Merging | None = None
    repository: schemas.Identified | None = None

    def as_linked(self, login: str, key: str) -> LinkedPull:
        is_marked = bool(STAMP.search(self.body) or UNMARKED_FINDINGS.search(self.body))
        return LinkedPull(
            number=self.number,
            url=self.html_url,
            title=self.title,
            author=self.user.login,
            is_open=self.state == "open",
            merged_at=self.pull_request.merged_at if self.pull_request else None,
            by_a2d2=is_marked and self.user.login.lower() == login.lower(),
            of_this_run=has_key(self.body, key),
        )


class Entry(Value):
    kind: str = Field("", validation_alias=AliasChoices("event", "type"))
    created_at: datetime | None = None
    referrer: Referrer | None = Field(None, validation_alias=AliasChoices(AliasPath("source", "issue"), "ref_issue"))


async def read_timeline(api: Transport, repository: Repository, number: int, shape: type[Shape]) -> list[Shape]:
    """Every entry in the timeline of an issue or a pull request, oldest first."""
    path = f"/repos/{repository}/issues/{number}/timeline"
    return await (api.every(path, shape) if repository.traits.pages_timelines else api.unpaged(path, shape))


def state_changes(entries: Sequence[Entry]) -> Iterator[StateChange]:
    for entry in entries:
        if entry.created_at and entry.kind in IS_OPEN_AFTER:
            yield StateChange(at=entry.created_at, is_open=IS_OPEN_AFTER[entry.kind])


def closing_pulls(entries: Sequence[Entry], ref: IssueRef) -> Collection[Referrer]:
    """The pull requests whose title or description has a closing keyword with the issue's number."""
    pulls = (entry.referrer for entry in entries if entry.referrer and entry.referrer.pull_request)
    return {pull.html_url: pull for pull in pulls if offers_to_close(f"{pull.title}\n{pull.body}", ref)}.values()
