"""The contexts that give an activity its settings, secrets and clients: for a home, a repository or a task.

Each activity makes its own, so edits to settings apply at once. A test hands in a home and clients with `inject`.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from temporalio import activity

from a2d2.adapters.documents import Documents
from a2d2.adapters.environment.builder import with_recipe
from a2d2.adapters.focus import FocusStacks
from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.forges.forge import Forge, Remote
from a2d2.adapters.git.bare import Bare, open_bare
from a2d2.adapters.git.signing import Signer, find_signer
from a2d2.adapters.git.workspace import Workspace, open_workspace
from a2d2.adapters.held_secrets import all_held
from a2d2.adapters.journal.fence import Fenced
from a2d2.adapters.journal.fleet import Fleet
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.journal.transcript import Epoch, Superseded, Transcript
from a2d2.adapters.lessons import Lessons
from a2d2.adapters.mcp_servers import Servers
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.temporal.runs import Runs
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.config.projects import has_checkout, project_folder
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.config.skills import Skill, installed_skills
from a2d2.config.wording import Wording, load_wording
from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.task.budgets import Budget
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, Stored, lazy_text
from a2d2.domain.text.redaction import redact


@dataclass(frozen=True)
class Dependencies:
    """The home that activities work in, and the functions that open their clients."""

    home: Home
    forge: Callable[[Repository, Settings, Secrets], AbstractAsyncContextManager[Forge]] = open_forge
    tasks: Callable[[Home, Settings], Tasks] = Tasks
    runs: Callable[[Home, Settings], Runs] = Runs


_injected: ContextVar[Dependencies | None] = ContextVar("dependencies", default=None)


@contextmanager
def inject(dependencies: Dependencies) -> Iterator[None]:
    """Makes the contexts that are created inside use these, in place of the user's home and the real clients."""
    token = _injected.set(dependencies)
    try:
        yield
    finally:
        _injected.reset(token)


class HomeContext:
    """The context of an activity that has no repository. It reads only the user's own settings."""

    def __init__(self) -> None:
        self.dependencies = _injected.get() or Dependencies(Home.locate())
        self.home = self.dependencies.home
        self.secrets = Secrets(self.home)
        self.settings, self.settings_error = self._load_settings()

    def _load_settings(self) -> tuple[Settings, str | None]:
        return current_settings(self.home, None)

    @cached_property
    def journal(self) -> Journal:
        return Journal.open(self.home, self.settings)

    @cached_property
    def fleet(self) -> Fleet:
        return Fleet(Journal.open(self.home, self.settings), self.settings.machine)  # never on a task's fenced journal

    @cached_property
    def tasks(self) -> Tasks:
        return self.dependencies.tasks(self.home, self.settings)

    @cached_property
    def runs(self) -> Runs:
        return self.dependencies.runs(self.home, self.settings)

    def forge_for(self, repository: Repository) -> AbstractAsyncContextManager[Forge]:
        return self.dependencies.forge(repository, self.settings, self.secrets)

    def redact(self, text: str) -> str:
        return redact(text, self.held_secrets())

    def held_secrets(self) -> list[str]:
        return all_held(self.settings, self.secrets)


class RepositoryContext(HomeContext):
    """The context of an activity that has a repository but no task. It reads the project's settings too."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        super().__init__()

    def _load_settings(self) -> tuple[Settings, str | None]:
        return current_settings(self.home, self.project)

    @cached_property
    def project(self) -> Path:
        return project_folder(self.home, self.repository)

    @cached_property
    def documents(self) -> Documents:
        return Documents(self.project)

    @cached_property
    def lessons(self) -> Lessons:
        return Lessons(self.home, self.settings, self.repository, self.project)

    @cached_property
    def bare(self) -> Bare:
        return open_bare(self.home, self.repository)

    def forge(self) -> AbstractAsyncContextManager[Forge]:
        return self.forge_for(self.repository)

    async def signer(self) -> Signer | None:
        signing, checkout = self.settings.signing, self.project if has_checkout(self.home, self.repository) else None
        return await find_signer(signing.key, checkout) if signing.enabled else None

    def wording(
        self, ref: IssueRef, read: Callable[[Stored], str] = str, local: dict[str, str] | None = None
    ) -> Wording:
        return load_wording(self.home, self.project, self.settings.language, ref=str(ref), read=read, local=local)


class ActivityContext(RepositoryContext):
    """The context of an activity that works on a task."""

    def __init__(self, task: Task) -> None:
        super().__init__(task.assignment.ref.repository)
        self.task = task
        self.assignment = task.assignment
        names = {"branch": self.assignment.branch, "base": self.assignment.base}
        self.word = self.wording(task.assignment.ref, self.read, names if self.repository.traits.is_checkout else None)

    @cached_property
    def journal(self) -> Journal:
        journal = Journal.open(self.home, self.settings)
        return Journal(Fenced(journal.database, self.assignment)) if self.assignment.movable else journal

    @cached_property
    def focus(self) -> FocusStacks:
        return FocusStacks(self.project, self.settings.focus)

    @cached_property
    def skills(self) -> dict[str, Skill]:
        return installed_skills(self.settings.skills_root, self.project)

    @cached_property
    def servers(self) -> Servers:
        """The task's MCP servers. The caller that runs tools must close them."""
        return Servers(self.settings.mcp_servers, self.secrets)

    @cached_property
    def workspace(self) -> Workspace:
        side = self.task.conversation.side
        return open_workspace(
            self.home, self.settings, self.assignment, copy=side.id if side and not side.edits else None
        )

    @cached_property
    def sandbox(self) -> Sandbox:
        """The workspace's sandbox with the project's environment, for the project's and the model's commands."""
        environment = self.task.environment
        return with_recipe(self.workspace.sandbox, environment.recipe if environment else Recipe())

    @property
    def budget(self) -> Budget:
        return self.settings.budget.chosen(self.task.choices)

    def forge(self) -> AbstractAsyncContextManager[Forge]:
        """Opens the forge, unless the task has moved to another machine: this one must then neither push nor post."""
        if self.assignment.movable and self.fleet.placement(self.assignment).moves != self.assignment.moves:
            raise Superseded
        return super().forge()

    async def branch_remote(self) -> Remote:
        """Returns the remote that holds the task's branch. The base is always at the forge's own remote."""
        async with self.forge() as forge:
            return await forge.remote(self.assignment.fork)

    def bill(self) -> LazyText:
        spend = self.journal.spend(self.assignment.id)
        if spend.unreported and not (spend.input_tokens or spend.usd):
            return lazy_text("pull.spend_unknown", calls=spend.calls)
        known = lazy_text(
            "pull.spend" if spend.usd is None else "pull.spend_priced",
            usd=f"{spend.usd or 0:.2f}",
            calls=spend.calls,
            input_tokens=f"{spend.input_tokens:,}",
            output_tokens=f"{spend.output_tokens:,}",
        )
        return lazy_text("pull.spend_in_part", known=known, count=spend.unreported) if spend.unreported else known

    def transcript(self) -> Transcript:
        """Opens the conversation's transcript for writing, which shuts out any earlier attempt."""
        epoch = Epoch.of(self.task, attempt=activity.info().attempt)
        return Transcript(self.journal, self.task.conversation_id, epoch)

    def request_yield(self) -> None:
        """Asks the running turn to yield, if the task wants it to. The turn reads the request from the journal."""
        if self.task.working and self.task.working.yielding:
            if self.task.pause:
                self.store(self.pause_mark, "")
            self.journal.ask_to_yield(self.task.conversation_id, self.task.conversation.turn)

    @property
    def pause_mark(self) -> Stored:
        """Stored if the turn is to yield for a pause, which does not wait for the model's reply."""
        return Stored(stored=f"paused/{self.task.conversation_id}/{self.task.conversation.turn}")

    def read(self, name: Stored) -> str:
        return self.journal.text(self.assignment.id, name)

    def find(self, name: Stored) -> str | None:
        return self.journal.find(self.assignment.id, name)

    def store(self, name: Stored, text: str) -> Stored:
        return self.journal.store(self.assignment.id, name, text)
