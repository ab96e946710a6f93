"""Backing a home up while its tasks run, and restoring it.

A backup is what a crash would leave, and tasks recover from it in the same way. Temporal may be one activity behind the
journal, since any activity may run twice. A clone may be one command ahead of it, since that command is marked as
started. Any more would repeat or lose work, so the workers are held until everything is copied.
"""

import os
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from a2d2.adapters.backup.archive import FORMAT, Manifest, Packer, is_backup, packing, unpack
from a2d2.adapters.backup.sqlite import copy_database
from a2d2.adapters.service.locks import hold
from a2d2.adapters.temporal.embedded.program import recorded_version
from a2d2.config.files import writing
from a2d2.config.home import Home
from a2d2.config.projects import claimed_documents
from a2d2.config.settings import Settings
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.value import Value


class Backup(Value):
    manifest: Manifest
    unreadable: tuple[str, ...]
    """The files that commands have made unreadable in their workspaces."""


def back_up(home: Home, settings: Settings, path: Path, *, with_secrets: bool) -> Backup:
    _check_destination(home, path)
    outside = {"temporal.address": settings.temporal.address, "journal.url": settings.journal.url}
    manifest = Manifest(
        format=FORMAT,
        version=version("a2d2"),
        made_at=datetime.now(UTC),
        home=str(home.path),
        has_secrets=with_secrets and home.secrets_file.exists(),
        elsewhere=tuple(name for name, value in outside.items() if value),
        temporal_server=recorded_version(home),
    )
    with (
        TemporaryDirectory(dir=path.parent, prefix=".a2d2-backup-") as scratch,
        packing(path, manifest, Path(scratch)) as packer,
        hold(home),
    ):
        for database in filter(Path.exists, (home.temporal_file, home.journal_file)):
            copy_database(database, copy := Path(scratch, database.name))
            packer.add(copy, PurePosixPath(database.name))
        _add_files(packer, home, with_secrets=with_secrets)
    return Backup(manifest=manifest, unreadable=tuple(map(str, packer.unreadable)))


def _check_destination(home: Home, path: Path) -> None:
    if not home.path.is_dir():
        raise NotFound(f"There is nothing to back up: {home.path} does not exist. Check A2D2_HOME.")
    if path.resolve().is_relative_to(home.path):
        raise Problem(f"{path} is inside the home, and would be lost with it. Choose a path outside {home.path}.")
    if not path.parent.is_dir():
        raise Problem(f"There is no folder {path.parent}. Make it, or choose another path.")
    if path.exists() and not (path.is_file() and is_backup(path)):
        raise Problem(f"{path} exists and is not a backup, so it is left alone. Name a new file.")


def _add_files(packer: Packer, home: Home, *, with_secrets: bool) -> None:
    # By prefix, because SQLite and editors keep files of their own beside these.
    left_out = [home.temporal_file, home.journal_file, *([] if with_secrets else [home.secrets_file])]
    for path in sorted(
        set(home.path.iterdir()) - {home.run, home.logs, home.environments, home.projects, home.workspaces}
    ):
        if not any(path.name.startswith(each.name) for each in left_out):
            packer.add(path, PurePosixPath(path.name))
    # A checkout's documents go where they are looked for once the checkout is gone.
    stand_ins = claimed_documents(home)
    packer.add(home.projects, PurePosixPath(home.projects.name), without=stand_ins.keys())
    for own, documents in stand_ins.items():
        packer.add_untrusted(documents, PurePosixPath(own.relative_to(home.path)))
    packer.add_untrusted(home.workspaces, PurePosixPath(home.workspaces.name))


def restore(path: Path, home: Home) -> Manifest:
    """Restores a backup. The home appears atomically, once the whole archive has been verified."""
    if not path.is_file():
        raise NotFound(f"There is no file {path}. Check the path.")
    if home.path.exists() and any(home.path.iterdir()):
        raise Problem(
            f"{home.path} is not empty, so nothing was restored. "
            "Run `a2d2 down` and move it aside, or set A2D2_HOME to a new folder."
        )
    if home.path.is_mount():
        raise Problem(f"{home.path} is a mount point, which cannot be replaced. Set A2D2_HOME to a folder inside it.")
    with writing(home.path):
        home.path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=home.path.parent, prefix=".a2d2-restore-") as scratch:
            draft = Home(Path(scratch, "home"))
            draft.create()
            manifest = unpack(path, draft.path)
            os.sync()
            draft.path.replace(home.path)
    return manifest
