"""The files in a project's `.a2d2/` that both people and a2d2 write: task documents and handoffs."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from a2d2.config.files import blaming, locked, project_file, read_if_present, read_text, write_text, writing
from a2d2.config.generated import ignore_generated
from a2d2.domain.documents.handoff_file import HandoffFile, parse_handoff, render_handoff
from a2d2.domain.documents.task_document import VERSION, TaskDocument, parse_task, render_task
from a2d2.domain.errors import Problem
from a2d2.domain.task.assignment import Assignment
from a2d2.domain.text.yaml_io import parse_yaml


@dataclass(frozen=True)
class Documents:
    project: Path

    def path(self, relative: str) -> Path:
        return project_file(self.project, relative)

    def task_path(self, id: str) -> Path:
        return self.path(f"tasks/{id}.yaml")

    def read_task(self, id: str) -> TaskDocument | None:
        path = self.task_path(id)
        text = read_if_present(path)
        with blaming(path):
            return None if text is None else parse_task(text, id)

    def save_task(self, document: TaskDocument) -> TaskDocument:
        """Saves the document and returns the result. A file that cannot be read is left alone, and its error raised."""
        path = self.task_path(document.id)
        ignore_generated(self.project)
        with locked(path), blaming(path):
            if (text := read_if_present(path)) is not None:
                earlier = parse_task(text, document.id)
                document = document.over(earlier)
                # Comparing the content, not the text, spares a person's comments and layout while nothing changes.
                if document == earlier and parse_yaml(text)["version"] == VERSION:
                    return document
            write_text(path, render_task(document))
        return document

    def list_tasks(self) -> dict[str, TaskDocument | Problem]:
        """Returns each task document by its ID, or the reason why it cannot be read."""
        tasks: dict[str, TaskDocument | Problem] = {}
        for path in sorted(self.path("tasks").glob("[!.]*.yaml")):
            try:
                if document := self.read_task(path.stem):
                    tasks[path.stem] = document
            except Problem as problem:
                tasks[path.stem] = problem
        return tasks

    def write_handoff(self, handoff: HandoffFile) -> str:
        return self._write(_handoff_file(handoff.source), render_handoff(handoff))

    def take_handoff(self, source: str) -> HandoffFile:
        """Reads and validates that conversation's handoff file, and leaves the file in place."""
        path = self.path(_handoff_file(source))
        with blaming(path):
            handoff = parse_handoff(read_text(path))
            handoff.check(source)
        return handoff

    def latest_handoff(self, document: TaskDocument) -> HandoffFile | None:
        """The newest complete handoff file of any of the task's conversations."""
        written = []
        for session in document.sessions:
            path = self.path(_handoff_file(session.id))
            with blaming(path):
                if (text := read_if_present(path)) and (handoff := parse_handoff(text)).summary:
                    handoff.check(session.id)
                    written.append(handoff)
        return max(reversed(written), key=lambda handoff: handoff.created_at, default=None)

    def write_draft(self, conversation_id: str, stage: str, text: str) -> str:
        """Saves the handoff of a switch to that stage, for a person to review."""
        return self._write(f"handoffs/{conversation_id}/{stage}.md", text)

    def read(self, relative: str) -> str | None:
        return read_if_present(self.path(relative))

    def of_task(self, assignment: Assignment) -> dict[str, str]:
        """The task's files: its document, and the handoffs, drafts and focus stacks of its conversations."""
        root, named = self.project / ".a2d2", assignment.conversation_id("*")
        paths = [
            *root.glob(f"tasks/{assignment.document_id}.yaml"),
            *root.glob(f"*/{named}"),
            *root.glob(f"*/{named}/*"),
        ]
        texts = {}
        for relative in (path.relative_to(root).as_posix() for path in paths if path.is_file()):
            with suppress(Problem):  # whatever needs the file will say what is wrong with it
                texts[relative] = read_text(self.path(relative))
        return texts

    def restore(self, texts: dict[str, str]) -> None:
        for relative, text in texts.items():
            self._write(relative, text)

    def remove(self, relative: str) -> None:
        path = self.path(relative)
        with writing(path):
            path.unlink(missing_ok=True)
        # Only a conversation's own folder goes with its last file: other tasks may be about to write in the rest.
        if path.parent.parent == self.path("handoffs"):
            with suppress(OSError):
                path.parent.rmdir()

    def _write(self, relative: str, text: str) -> str:
        ignore_generated(self.project)
        write_text(self.path(relative), text)
        return relative


def _handoff_file(source: str) -> str:
    return f"handoffs/{source}.md"
