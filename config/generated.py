"""Keeps the files that a2d2 generates in a project's `.a2d2/` out of `git status`."""

import os
from pathlib import Path

from a2d2.config.files import project_file, write_text

IGNORE_FILE = ".gitignore"
IGNORED = """\
# Written by a2d2, to keep what it generates out of `git status`.
# To commit those files, empty this one and commit it too. It is never changed, but comes back if you delete it.
/.gitignore
/tasks/
/handoffs/
/task-stack/
.*.tmp
"""


def has_ignore_file(project: Path) -> bool:
    return os.path.lexists(project / ".a2d2" / IGNORE_FILE)


def ignore_generated(project: Path) -> None:
    """Writes `.a2d2/.gitignore`, unless there is one: what it says is then the user's choice."""
    if not has_ignore_file(project):
        write_text(project_file(project, IGNORE_FILE), IGNORED)
