"""A workspace's stored state, which lets an operation that runs again give the same result."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from a2d2.config.files import write_atomically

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
    """The commits made so far, by their parents and tree, so that a retry reuses one."""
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

    @property
    def checked_out(self) -> str:
        """The commit whose files the work tree was given."""
        merge = self.merge_on(self.head)
        return merge.draft if merge else self.head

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
