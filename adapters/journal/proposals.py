"""The lessons that the model has proposed for a repository. They are in the journal, so they outlast their tasks."""

from sqlalchemy import select

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.journal import Journal
from a2d2.domain.forge.refs import Repository
from a2d2.domain.lessons import Proposal
from a2d2.domain.text.lazy_text import Stored

REPOSITORIES = "lessons"


class Proposals:
    def __init__(self, journal: Journal, repository: Repository) -> None:
        self.journal, self.repository = journal, repository
        self.owner = f"lessons/{repository.key}"

    def all(self) -> list[Proposal]:
        return [Proposal.model_validate_json(text) for text in _texts(self.journal, self.owner)]

    def find(self, id: str) -> Proposal | None:
        return next((each for each in self.all() if each.id == id), None)

    def add(self, proposal: Proposal) -> None:
        """Adds it unless its ID is taken. So a text that was dropped stays dropped, and an ID keeps its text."""
        self.note_repository()
        row = {"task": self.owner, "name": proposal.id, "text": proposal.model_dump_json()}
        with self.journal.database.transaction() as connection:
            connection.execute(self.journal.database.insert(tables.texts).values(row).on_conflict_do_nothing())

    def save(self, proposal: Proposal) -> Proposal:
        self.journal.store(self.owner, Stored(stored=proposal.id), proposal.model_dump_json())
        return proposal

    def note_repository(self) -> None:
        """Has it listed among those with lessons, even if it never has a task."""
        self.journal.store(REPOSITORIES, Stored(stored=self.repository.key), self.repository.model_dump_json())


def noted_repositories(journal: Journal) -> list[Repository]:
    return [Repository.model_validate_json(text) for text in _texts(journal, REPOSITORIES)]


def _texts(journal: Journal, owner: str) -> list[str]:
    query = select(tables.texts.c.text).filter_by(task=owner).order_by(tables.texts.c.name)
    with journal.database.transaction() as connection:
        return list(connection.scalars(query))
