"""A workspace's stored state, which lets an operation that runs again give the same result."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from a2d2.config.files import write_atomically

STATE_FILE = "notes.json"
STORED_NAMES = {"stashes": "asides", "finished_stashes": "finished_asides"}


@dataclass(frozen=True)
class OpenMerge:
    """A merge whose conflicts were left in the work tree. The next commit on top of `ours` finishes it."""

    ours: str
    theirs: str
    draft: str
    """A commit of the merged files, markers and all. It never joins the branch."""
    stages: list[str]
    """Index entries for each side of the files that conflict."""


@dataclass
class WorkspaceState:
    """The workspace state. It is not a Value, because pydantic refuses file names that are not UTF-8."""

    base: str
    head: str
    """The commit that the work tree was last kept as or reset to."""
    commits: dict[str, str] = field(default_factory=dict)
    """The commits made so far, by their parents and tree, so that a retry reuses one. Signed ones too."""
    stashes: dict[str, str] = field(default_factory=dict)
    """The commit of each stash, by ref."""
    finished_stashes: dict[str, list[str]] = field(default_factory=dict)
    """The refs of the stashes whose reset was completed, by label."""
    left_files: list[str] = field(default_factory=list)
    """Ignore patterns for leftovers: the files that set-up and checks have made."""
    left_edits: dict[str, str] = field(default_factory=dict)
    """Set-up's changes to tracked files: the new mode and object ID, by path."""
    before_set_up: str | None = None
    """The tree from before a set-up that has not finished."""
    base_tip: str | None = None
    """Where the base branch was at the last sync."""
    merge: OpenMerge | None = None
    marker_labels: list[str] = field(default_factory=list)
    """The commits named in conflict markers that a sync left, to tell those from a project's own examples."""
    submodules: dict[str, str] = field(default_factory=dict)
    """The commit that each submodule was checked out at, by its path in the clone."""
    submodule_edits: dict[str, str] = field(default_factory=dict)
    """The edited files in submodules, by path: as they were before an unfinished set-up, or when packed."""
    nested_before_set_up: list[str] = field(default_factory=list)
    """The nested repositories from before a set-up that has not finished."""
    branch_tip: str | None = None
    """The last tip of the task's branch on the forge that a sync has taken in."""
    messages: dict[str, list[str]] = field(default_factory=dict)
    """The messages of the model's own commits, by the kept or squashed commit that holds their work."""
    unkept: str | None = None
    """A commit on `head` with what the model has committed, merged or force-added since. It never joins the branch."""
    unknown_links: dict[str, str] = field(default_factory=dict)
    """The staged submodule pointers that cannot be delivered, by path. They stay staged until the model drops them."""
    conflicted: list[str] = field(default_factory=list)
    """The files that were kept with markers from a merge or rebase of the model's own."""
    git_is_outdated: bool = False
    """Whether the workspace has moved on from what the model's .git shows, which must then not be read."""

    @property
    def bases(self) -> list[str]:
        """Where the base branch was at the start, and at the last sync."""
        return [self.base, self.base_tip or self.base]

    @property
    def checked_out(self) -> str:
        """The commit whose files the work tree was given."""
        return self.files_on(self.head)

    @property
    def shown(self) -> str:
        """The commit whose files the model's index was given."""
        return self.unkept or self.checked_out

    def files_on(self, commit: str) -> str:
        """That commit, or the draft of an open merge on it: the files that a merge brings are tracked too."""
        merge = self.merge_on(commit)
        return merge.draft if merge else commit

    def rename_head(self, commit: str) -> None:
        """Puts a commit with the same files in the head's place. An open merge stays open."""
        if merge := self.merge_on(self.head):
            self.merge = replace(merge, ours=commit)
        self.head = commit

    def move_to(self, commit: str) -> None:
        """Makes the commit the head, in place of whatever the model's .git holds."""
        self.head, self.unkept, self.git_is_outdated = commit, None, True

    def merge_on(self, commit: str) -> OpenMerge | None:
        return self.merge if self.merge and self.merge.ours == commit else None

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls.of(json.loads(file.read_bytes()))

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        names = {stored: name for name, stored in STORED_NAMES.items()}
        named = {names.get(key, key): value for key, value in fields.items()}
        merge = named.pop("merge", None)
        return cls(**named, merge=OpenMerge(**merge) if merge else None)

    def stored(self) -> dict[str, Any]:
        return {STORED_NAMES.get(name, name): value for name, value in asdict(self).items()}

    def write(self, file: Path) -> None:
        write_atomically(file, json.dumps(self.stored()).encode())
