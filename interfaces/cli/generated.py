"""Says, once for each checkout, that git ignores what a2d2 generates there, and how to commit it."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from a2d2.config.generated import IGNORE_FILE, has_ignore_file, ignore_generated
from a2d2.interfaces.cli.terminal import tell


@contextmanager
def explaining_ignored(project: Path) -> Iterator[None]:
    """Wraps work that may generate the project's first files. If it fails, nothing is written or said."""
    is_news = (project / ".git").exists() and not has_ignore_file(project)
    yield
    if is_news:
        ignore_generated(project)
        folder = project / ".a2d2"
        shown = Path(".a2d2") if project == Path.cwd() else folder
        command = f"true > {shlex.quote(str(shown / IGNORE_FILE))} && git add {shlex.quote(str(shown))}"
        tell(f"Git ignores the task documents and handoffs in {folder}. To commit them: {command}", "dim")
