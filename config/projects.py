"""Which folder holds a repository's `.a2d2/`: the first checkout to claim it, else a folder under the home."""

import json
import re
from pathlib import Path

from a2d2.config.files import locked, project_file, read_if_present, read_text, write_bytes, write_text, writing
from a2d2.config.generated import ignore_generated
from a2d2.config.home import Home
from a2d2.config.skills import PROJECT_SKILLS
from a2d2.domain.forge.refs import Repository
from a2d2.domain.lessons import appended, lines_missing_from

CLAIM = "checkout.json"

# Slightly misnamed files match too, so that reading them can say how to rename them.
SETTINGS_FILE = re.compile(r"(?:config|wording)\.ya?ml|SOUL\.md|agents/[\w-]+\.md", re.IGNORECASE)
LESSONS = "lessons.md"
BASE_FILE = re.compile(f"{SETTINGS_FILE.pattern}|{re.escape(LESSONS)}", re.IGNORECASE)
"""What a project with no checkout takes from its base branch's `.a2d2/`."""


def project_folder(home: Home, repository: Repository) -> Path:
    return _checkout(home, repository) or _own_folder(home, repository)


def has_checkout(home: Home, repository: Repository) -> bool:
    return _checkout(home, repository) is not None


def local_settings_file(project: Path) -> Path:
    """This machine's settings for a project with no checkout. Each start replaces those in its `.a2d2/`."""
    return project / "local.yaml"


def is_home(home: Home, project: Path) -> bool:
    """Whether the project's `.a2d2/` is the home, as it is when the user's own folder is a checkout."""
    return project.resolve() / ".a2d2" == home.path


def claim_project(home: Home, repository: Repository, checkout: Path) -> Path:
    """Makes the checkout the project folder, unless another is. Returns the one that is."""
    checkout = checkout.resolve()
    # A task's clone is the model's to write, so settings must never be read from it.
    if repository.traits.is_checkout or checkout.is_relative_to(home.workspaces):
        return project_folder(home, repository)
    home.create()
    claim = _claim_file(home, repository)
    with locked(claim):
        if earlier := _checkout(home, repository):
            return earlier
        # The originals go last, so that a crash at any point leaves them all in the folder that is in force.
        copied = _copy_documents(_own_folder(home, repository), checkout)
        write_text(claim, json.dumps(str(checkout)))
        for original in copied:
            original.unlink(missing_ok=True)
    return checkout


def copy_base_settings(home: Home, repository: Repository, files: dict[str, bytes]) -> None:
    """Gives a project with no checkout the settings of its base branch, whose `.a2d2/` is in `files`."""
    folder = _own_folder(home, repository)
    wanted = {relative: content for relative, content in files.items() if SETTINGS_FILE.fullmatch(relative)}
    home.create()
    with locked(_claim_file(home, repository)):
        for relative, path in _files(folder).items():
            if SETTINGS_FILE.fullmatch(relative) and relative not in wanted:
                path.unlink()
        for relative, content in wanted.items():
            write_bytes(project_file(folder, relative), content)
        # Outside `.a2d2/`, where the file of that name has the lessons that were added on this machine.
        if LESSONS in files:
            write_bytes(folder / LESSONS, files[LESSONS])
        else:
            (folder / LESSONS).unlink(missing_ok=True)


def base_lessons(home: Home, repository: Repository) -> str | None:
    """The lessons on the base branch of a project with no checkout, as of its latest task's start."""
    return None if has_checkout(home, repository) else read_if_present(_own_folder(home, repository) / LESSONS)


def claimed_documents(home: Home) -> dict[Path, Path]:
    """Each checkout's `.a2d2/`, by the folder under the home that would take its place if the checkout were gone."""
    claims = {claim.with_name(".a2d2"): _claimant(claim) for claim in home.projects.rglob(CLAIM)}
    folders = {own: checkout / ".a2d2" for own, checkout in claims.items() if checkout and not is_home(home, checkout)}
    return {own: folder for own, folder in folders.items() if not folder.is_symlink()}


def copy_base_skills(home: Home, repository: Repository, files: dict[str, bytes]) -> None:
    """Copies the base branch's skills. A clone's would let one conversation write the instructions of the next."""
    root = _own_folder(home, repository) / PROJECT_SKILLS
    with locked(_claim_file(home, repository)):
        for path in list(root.rglob("[!.]*")):
            if path.is_file() and path.relative_to(root).as_posix() not in files:
                path.unlink()
        for relative, content in files.items():
            write_bytes(root / relative, content)


def _own_folder(home: Home, repository: Repository) -> Path:
    return home.projects / repository.key


def _claim_file(home: Home, repository: Repository) -> Path:
    return _own_folder(home, repository) / CLAIM


def _checkout(home: Home, repository: Repository) -> Path | None:
    if repository.traits.is_checkout:
        return Path(repository.url)
    return _claimant(_claim_file(home, repository))


def _claimant(claim_file: Path) -> Path | None:
    claim = read_if_present(claim_file)
    return checkout if claim and (checkout := Path(json.loads(claim))).is_dir() else None


def _copy_documents(folder: Path, checkout: Path) -> list[Path]:
    """Copies documents to the checkout and returns the originals. A file that the checkout has already wins.

    Lessons are merged, since both files may have some.
    """
    copied = []
    for relative, original in _files(folder).items():
        if relative == LESSONS and (target := project_file(checkout, relative)).exists():
            missing = lines_missing_from(read_text(target), read_text(original))
            write_bytes(target, appended(target.read_bytes(), missing))
            copied.append(original)
        elif not SETTINGS_FILE.fullmatch(relative) and not (target := project_file(checkout, relative)).exists():
            ignore_generated(checkout)
            with writing(target):
                write_bytes(target, original.read_bytes())
            copied.append(original)
    return copied


def _files(folder: Path) -> dict[str, Path]:
    root = folder / ".a2d2"
    return {path.relative_to(root).as_posix(): path for path in root.rglob("[!.]*") if path.is_file()}
