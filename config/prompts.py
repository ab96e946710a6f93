"""A role's system prompt: the packaged text, then what the user and the project add, taken literally."""

from pathlib import Path

from a2d2.config.files import project_file, read_optional, read_text
from a2d2.config.home import Home
from a2d2.config.projects import is_home
from a2d2.domain.task.stages import Role

ROLES_FOLDER = Path(__file__).with_name("roles")
LIMIT_BYTES = 64 * 1024

USER_HEADING = "# The user's instructions\n\nWhere these differ from the above, follow these."
PROJECT_HEADING = "# This project's instructions\n\nWhere these differ from any of the above, follow these."


def system_prompt(role: Role, home: Home, project: Path | None) -> str:
    names = ["SOUL.md", "agents/ceo.md"] if role == "ceo" else [f"agents/{role}.md"]
    parts = [read_text(ROLES_FOLDER / name).strip() for name in (f"{role}.md", "common.md")]
    parts += _section(USER_HEADING, [home.path / name for name in names])
    if project is not None and not is_home(home, project):
        parts += _section(PROJECT_HEADING, [project_file(project, name) for name in names])
    return "\n\n".join(parts)


def _section(heading: str, paths: list[Path]) -> list[str]:
    texts = [text for path in paths if (text := read_optional(path, LIMIT_BYTES).strip())]
    return [heading, *texts] if texts else []
