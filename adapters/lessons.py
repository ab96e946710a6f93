"""A project's lessons: reads and appends to its file, and keeps or drops what the model proposes.

Whoever calls `add` or `keep` has checked that a writer asks. Both are safe to repeat.
"""

from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from a2d2.adapters.held_secrets import all_held
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.journal.proposals import Proposals, noted_repositories
from a2d2.config.bookmarks import bookmarks
from a2d2.config.files import locked, project_file, read_optional, write_bytes
from a2d2.config.home import Home
from a2d2.config.projects import LESSONS, base_lessons, project_folder
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.config.wording import Wording, load_wording
from a2d2.domain import lessons
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.lessons import FILE_CHARACTERS, LESSON_CHARACTERS, Lesson, Proposal
from a2d2.domain.text.redaction import redact
from a2d2.domain.value import Value

OPEN_PROPOSALS = 20


class Listing(Value):
    """What people are shown of a project's lessons."""

    project: str
    key: str
    file: str
    lessons: tuple[Lesson, ...]
    proposals: tuple[Proposal, ...]
    """Those that are open."""
    characters: int
    limit: int = FILE_CHARACTERS
    fault: str | None


class Lessons:
    def __init__(self, home: Home, settings: Settings, repository: Repository, project: Path | None = None) -> None:
        self.home, self.settings, self.repository = home, settings, repository
        self.project = project or project_folder(home, repository)

    @cached_property
    def word(self) -> Wording:
        return load_wording(self.home, self.project, self.settings.language, ref=str(self.repository))

    @cached_property
    def proposals(self) -> Proposals:
        return Proposals(Journal.open(self.home, self.settings), self.repository)

    @property
    def path(self) -> Path:
        return project_file(self.project, LESSONS)

    def read(self) -> tuple[str, str | None]:
        """Returns the text, redacted, and why tasks get less than all of the file, if they do."""
        try:
            text = self._text()
            text = text and self._redact(text)
        except Problem as problem:
            return "", self.word("lessons.unreadable", cause=str(problem))
        if left_out := lessons.within_limit(text)[1]:
            return text, self.word("lessons.over_limit", count=left_out, limit=f"{FILE_CHARACTERS:,}")
        return text, None

    def listing(self) -> Listing:
        text, fault = self.read()
        return Listing(
            project=self.repository.name if self.repository.traits.is_checkout else str(self.repository),
            key=self.repository.key,
            file=str(self.project / ".a2d2" / LESSONS),
            lessons=tuple(lessons.lessons_in(text)),
            proposals=tuple(self.open_proposals()),
            characters=len(text),
            fault=fault,
        )

    def open_proposals(self) -> list[Proposal]:
        return [each for each in self.proposals.all() if each.state == "open"]

    def add(self, text: str, source: str) -> bool:
        """Appends a lesson. Returns False if the file has it already."""
        text = self._checked(text)
        self.proposals.note_repository()
        with locked(self.path):
            return self._append(text, source)

    def propose(self, text: str, issue: IssueRef, thread: int) -> None:
        text = self._checked(text)
        if len(self.open_proposals()) < OPEN_PROPOSALS and not lessons.holds(self._text(), text):
            self.proposals.add(lessons.proposal_of(text, issue, thread))

    def keep(self, id: str, by: str) -> Proposal:
        with locked(self.path):
            proposal = self._proposal(id)
            if proposal.state == "kept":
                return proposal
            self._append(proposal.text, self.word("lessons.source.proposal", by=by, issue=str(proposal.issue)))
            return self.proposals.save(proposal.but(state="kept", by=by))

    def drop(self, id: str, by: str) -> Proposal:
        with locked(self.path):
            proposal = self._proposal(id)
            if proposal.state == "kept":
                raise Problem(self.word("lessons.kept_already", by=proposal.by or ""))
            return self.proposals.save(proposal.but(state="dropped", by=proposal.by or by))

    def _proposal(self, id: str) -> Proposal:
        if proposal := self.proposals.find(id.lower()):
            return proposal
        raise NotFound(self.word("lessons.no_proposal"))

    def _text(self) -> str:
        own = read_optional(self.path)
        if not (base := base_lessons(self.home, self.repository)):
            return own
        return lessons.appended(base.encode(), lessons.lines_missing_from(base, own)).decode()

    def _append(self, text: str, source: str) -> bool:
        present = self._text()
        if lessons.holds(present, text):
            return False
        line = [lessons.line_of(text, source, datetime.now(UTC).date())]
        if len(lessons.appended(present.encode(), line).decode()) > FILE_CHARACTERS:
            raise Problem(self.word("lessons.full", characters=f"{len(present):,}", limit=f"{FILE_CHARACTERS:,}"))
        write_bytes(self.path, lessons.appended(self.path.read_bytes() if self.path.exists() else b"", line))
        return True

    def _checked(self, text: str) -> str:
        # Twice: a private key is known by its lines, and an invisible character can split a token.
        text = self._redact(lessons.as_one_line(self._redact(text)))
        if not text:
            raise Problem(self.word("lessons.empty"))
        if len(text) > LESSON_CHARACTERS:
            raise Problem(self.word("lessons.too_long", characters=f"{len(text):,}", limit=LESSON_CHARACTERS))
        if lessons.imitates_source(text):
            raise Problem(self.word("lessons.has_source"))
        return text

    def _redact(self, text: str) -> str:
        return redact(text, all_held(self.settings, Secrets(self.home)))


def known_lessons(home: Home, settings: Settings) -> list[Lessons]:
    """The lessons of each repository that has had a task, a lesson or a proposal, or was added in the panel."""
    journal = Journal.open(home, settings)
    repositories = [
        *(each.source for each in bookmarks(home) if isinstance(each.source, Repository)),
        *(status.assignment.ref.repository for status in journal.last_statuses()),
        *noted_repositories(journal),
    ]
    by_key = {repository.key: repository for repository in repositories}
    # Writing to a checkout that is gone would make its folder again.
    present = (each for _, each in sorted(by_key.items()) if not each.traits.is_checkout or Path(each.url).is_dir())
    return [Lessons(home, settings, repository) for repository in present]
