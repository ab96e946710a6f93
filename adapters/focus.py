"""The focus stacks in a project's `.a2d2/task-stack/`, one file per conversation. No worker is needed to change one."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from pydantic import ValidationError

from a2d2.adapters.documents import Documents
from a2d2.config.files import locked, project_file, read_if_present, write_text, writing
from a2d2.config.generated import ignore_generated
from a2d2.config.settings import FocusSettings
from a2d2.config.wording import Wording
from a2d2.domain.documents.focus import Focus, Goal
from a2d2.domain.errors import Problem, describe_faults
from a2d2.domain.value import Value

FOLDER = "task-stack"
LIMIT_BYTES = 16 * 1024 * 1024
TEXT_LIMIT = 2000
SECONDS_PER_DAY = 86_400


class Reading(Value):
    """The result of reading a focus stack."""

    focus: Focus
    warning: str | None = None


@dataclass(frozen=True)
class FocusStacks:
    project: Path
    settings: FocusSettings

    def read(self, conversation: str) -> Reading:
        if not self._path(conversation).exists():  # taking the lock would make the folder
            return Reading(focus=Focus(session_id=conversation))
        return self._change(conversation, lambda focus: focus)

    def push(self, conversation: str, description: str) -> Reading:
        text = _checked(description, "description")
        goal = Goal(id=f"task-{uuid4()}", description=text, created_at=datetime.now(UTC), status="active")
        return self._change(conversation, lambda focus: focus.pushed(goal, self.settings.max_depth))

    def complete(self, conversation: str, conclusion: str) -> Reading:
        text = _checked(conclusion, "conclusion")
        return self._change(conversation, lambda focus: self._pop(focus, text))

    def clear(self, conversation: str, conclusion: str) -> Reading:
        def emptied(focus: Focus) -> Focus:
            while focus.stack:
                focus = self._pop(focus, conclusion)
            return focus

        return self._change(conversation, emptied)

    def copy(self, source: str, conversation: str) -> None:
        """Copies a stack to a conversation that has not begun, so a retry overwrites nothing of value."""
        inherited = self.read(source).focus
        if inherited.stack or inherited.history:
            self._change(conversation, lambda _: inherited.but(session_id=conversation))

    def prune(self) -> None:
        """Removes the old files of tasks whose documents say `done`. One that cannot be removed is skipped."""
        if not self.settings.prune_days:
            return
        cutoff = time.time() - self.settings.prune_days * SECONDS_PER_DAY
        with suppress(Problem, OSError):
            tasks = Documents(self.project).list_tasks().values()
            done = [task for task in tasks if not isinstance(task, Problem) and task.state == "done"]
            # A subagent's ID differs from its task's conversations' only in what follows the last dash.
            runs = tuple(f"{each.id.rpartition('-')[0]}-" for task in done for each in task.sessions)
            for path in project_file(self.project, FOLDER).glob("*.json"):
                if path.name.startswith(runs) and path.stat().st_mtime < cutoff:
                    path.unlink()

    def _pop(self, focus: Focus, conclusion: str) -> Focus:
        return focus.popped(conclusion, datetime.now(UTC), self.settings.history_limit)

    def _change(self, conversation: str, change: Callable[[Focus], Focus]) -> Reading:
        path = self._path(conversation)
        ignore_generated(self.project)
        with locked(path):
            before = _load(path, conversation)
            try:
                focus = change(before.focus)
            except Problem as problem:
                raise Problem(f"{problem} {before.warning or ''}".strip()) from None
            if focus != before.focus:
                write_text(path, focus.model_dump_json(by_alias=True, indent=2) + "\n")
        return before.but(focus=focus)

    def _path(self, conversation: str) -> Path:
        return project_file(self.project, f"{FOLDER}/{conversation}.json")


def word_focus(focus: Focus, word: Wording) -> str:
    """Renders both lists of a focus stack as Markdown, the newest first."""
    stack = [word(f"focus.{goal.status}", goal=goal.description) for goal in reversed(focus.stack)]
    history = [word("focus.concluded", goal=it.description, conclusion=it.conclusion) for it in reversed(focus.history)]
    empty = word("focus.empty")
    return word("focus.both", stack="\n".join(stack) or empty, history="\n".join(history) or empty)


def _checked(text: str, name: str) -> str:
    if not (text := text.encode(errors="replace").decode().strip()):
        raise Problem(f"The {name} is blank. Say it in a sentence.")
    if len(text) > TEXT_LIMIT:
        raise Problem(f"The {name} is longer than {TEXT_LIMIT} characters. Shorten it.")
    return text


def _load(path: Path, conversation: str) -> Reading:
    empty = Focus(session_id=conversation)
    try:
        text = read_if_present(path, LIMIT_BYTES)
        return Reading(focus=empty if text is None else Focus.model_validate_json(text, extra="forbid"))
    except ValidationError as error:
        cause = f"{path} is not a focus stack: {describe_faults(error.errors()[:1], 'the file')}."
    except Problem as problem:
        cause = str(problem)
    side = path.with_name(f"{path.name}.unreadable-{datetime.now(UTC):%Y%m%dT%H%M%S%f}")
    with writing(side):
        path.rename(side)
    return Reading(focus=empty, warning=f"{' '.join(cause.split())} It is kept as {side.name}, and reads as empty.")
