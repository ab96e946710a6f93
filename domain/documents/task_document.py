"""The task document: one YAML file per task, which people may edit and commit."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field, StringConstraints, model_validator
from pydantic.alias_generators import to_camel

from a2d2.domain.text.yaml_io import Invalid, fill, parse_yaml, render_yaml
from a2d2.domain.value import Value

VERSION = 2


def _as_written(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC).replace(microsecond=moment.microsecond // 1000 * 1000)
    except OverflowError as error:
        raise ValueError("should be a time such as 2026-12-03T09:15:00Z") from error


Moment = Annotated[AwareDatetime, AfterValidator(_as_written)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
IssueNumber = Annotated[int, Field(strict=True, gt=0)]


class Record(Value):
    """Part of a file whose keys are in camel case."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class ConversationLink(Record):
    """A conversation. It need not be known on this machine."""

    id: Name
    handoff_from: Name | None = None


class PendingHandoff(Record):
    source: Name


class IssueLink(Record):
    number: IssueNumber
    parent: IssueNumber | None = None
    main_session: Name
    handoff: PendingHandoff | None = None
    """Set from the moment that a rotation is prepared until its handoff is taken."""


class TaskDocument(Record):
    id: Name
    issue: IssueLink | None = None
    name: Name
    goal: str | None = None
    state: Literal["active", "paused", "done"]
    created_at: Moment
    sessions: tuple[ConversationLink, ...]

    @model_validator(mode="after")
    def _issue_fits(self) -> Self:
        if self.issue and self.id not in (f"issue-{self.issue.number}", f"local-{self.issue.number}"):
            raise Invalid(f"is {self.issue.number}, but `id` is {self.id}. Make them agree.", ("issue", "number"))
        if self.issue and self.issue.main_session not in (session.id for session in self.sessions):
            raise Invalid("is not among `sessions`. Name one that is.", ("issue", "mainSession"))
        return self

    def over(self, earlier: Self) -> Self:
        """Merges in what only the earlier document has: a person's edits, and the conversations of other runs."""
        sessions = {session.id: session for session in (*earlier.sessions, *self.sessions)}
        return self.but(
            name=earlier.name,
            goal=earlier.goal or self.goal,
            created_at=earlier.created_at,
            sessions=tuple(sessions.values()),
        )


def parse_task(text: str, id: str) -> TaskDocument:
    """The document in the file named after `id`."""
    data = parse_yaml(text)
    if take_version(data, readable=(1, VERSION)) == 1 and "issue" in data:
        raise Invalid(f"is not part of version 1. Set `version: {VERSION}`.", ("issue",))
    if data.get("id", id) != id:
        raise Invalid(f"should be {id}, like the file's name. Make them agree.", ("id",))
    return fill(TaskDocument, data)


def render_task(document: TaskDocument) -> str:
    return render_yaml({"version": VERSION} | document.model_dump(by_alias=True, exclude_none=True))


def take_version(data: dict[str, Any], readable: tuple[int, ...]) -> int:
    """Removes and checks the version. It goes first, since another version's keys would all look wrong."""
    version = data.pop("version", None)
    if version is None:
        raise Invalid(f"is missing. Add `version: {VERSION}`.", ("version",))
    if type(version) is not int or version not in readable:
        known = " or ".join(map(str, readable))
        raise Invalid(f"should be {known}, but is {version!r:.80}. Correct it, or upgrade a2d2.", ("version",))
    return version
