"""Skills: `<name>/SKILL.md` under the user's `skills_root` or the project's `.agents/skills`, which wins."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from a2d2.config.files import read_text
from a2d2.domain.errors import Problem
from a2d2.domain.text.yaml_io import parse_yaml

PROJECT_SKILLS = ".agents/skills"
MARKDOWN_FILE = re.compile(r".*\.md", re.IGNORECASE)
FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---", re.DOTALL)
FILE_LIMIT_BYTES = 100_000
TOTAL_LIMIT_CHARACTERS = 100_000


@dataclass(frozen=True)
class Skill:
    name: str
    file: Path
    source: str
    """The skill's location, in a form that is safe to show to others."""
    bounds: tuple[Path, ...]
    """The real folders that its files must be in."""

    def description(self) -> str:
        """The skill's description: from its front matter, or else its first line."""
        text = self._read(self.file)
        if front := FRONT_MATTER.match(text):
            with suppress(Problem):
                return " ".join(str(parse_yaml(front[1]).get("description") or "").split())
            return " ".join(front[1].split())
        return text.strip().partition("\n")[0].lstrip("# ")

    def load(self) -> dict[str, str]:
        """Returns texts by file name: the skill's own, then each linked file's, or why that file is left out."""
        texts = {self.file: self._read(self.file)}
        self._follow(self.file, texts)
        return {os.path.relpath(path, self.file.parent): text for path, text in texts.items()}

    def _follow(self, file: Path, texts: dict[Path, str]) -> None:
        for link in _local_links(texts[file]):
            if (path := Path(os.path.normpath(file.parent / link))) in texts:
                continue
            try:
                text = self._read(path)
                if len(text) + sum(map(len, texts.values())) > TOTAL_LIMIT_CHARACTERS:
                    raise Problem(f"With {link} the skill would pass {TOTAL_LIMIT_CHARACTERS:,} characters.")
            except Problem as problem:
                texts[path] = f"(Left out. {problem})"
            else:
                texts[path] = text
                self._follow(path, texts)

    def _read(self, path: Path) -> str:
        # Anyone may have committed a project's skill, so no link of either kind may reach the user's other files.
        real = Path(os.path.realpath(path))
        if not (MARKDOWN_FILE.fullmatch(real.name) and any(map(real.is_relative_to, self.bounds))):
            raise Problem(f"{path} leads out of the skill's Markdown files. Put a copy in the skill's folder.")
        return read_text(path, FILE_LIMIT_BYTES)


def installed_skills(skills_root: str, project: Path) -> dict[str, Skill]:
    root, skills = Path(os.path.expanduser(skills_root)), {}  # noqa: PTH111 (Path's own raises on an unknown ~user)
    for file in _skill_files(root):
        name = file.parent.name
        skills[name] = Skill(name, file, f"{skills_root}/{name}/{file.name}", (_real(root), _real(file.parent)))
    for file in _skill_files(project / PROJECT_SKILLS):
        name = file.parent.name
        skills[name] = Skill(name, file, f"{PROJECT_SKILLS}/{name}/{file.name}", (_real(project),))
    return skills


def _skill_files(root: Path) -> Iterator[Path]:
    for folder in sorted(root.glob("[!.]*")):
        with suppress(OSError):  # it is no folder, or not the user's to read
            yield from (file for file in sorted(folder.iterdir()) if file.name.lower() == "skill.md")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _local_links(text: str) -> Iterator[str]:
    from markdown_it import MarkdownIt  # slow to import, and every command imports this module

    for block in MarkdownIt().parse(text):
        for token in block.children or ():
            target = unquote(str(token.attrGet("href") or "").partition("#")[0])
            if MARKDOWN_FILE.fullmatch(target) and target.isprintable() and not re.match(r"[\w+.-]+:|/", target):
                yield target
