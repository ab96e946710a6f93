"""Which files the programs on a PATH need.

The folder above a `bin` may hold secrets (~/.cargo, ~/.local, a project with its .env), so only its known parts count.
"""

import os
from functools import lru_cache
from pathlib import Path

PROGRAM_FOLDERS = {"bin", "sbin", "shims"}
PARTS = (
    *("bin", "lib", "lib64", "libexec", "include", "share", "ssl"),
    *("pyvenv.cfg",),
    *("shims", "versions", "version", "installs", "plugins"),  # pyenv, rbenv, asdf, mise
    *("Cellar", "opt"),  # Homebrew
)
PARTS_BESIDE = {"go.env": ("go.env", "VERSION", "pkg", "src"), "release": ("release", "conf", "jmods")}  # Go; Java
MAX_LINKS = 8


def toolchain_paths(folder: Path) -> frozenset[Path]:
    """The paths that the programs in one entry of PATH need."""
    try:
        return _paths(folder, folder.stat().st_mtime_ns)
    except OSError:
        return frozenset()


def rustup_home() -> Path:
    """Rustup's folder, with the real programs for which those in Cargo's `bin` are proxies."""
    return Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")


@lru_cache(maxsize=256)
def _paths(folder: Path, _changed_at: int) -> frozenset[Path]:
    targets = {target for program in folder.iterdir() for target in _link_targets(program)}
    folders = {folder} | {target.parent for target in targets if target.parent.name in PROGRAM_FOLDERS}
    paths = targets | folders | {part for each in folders for part in _parts(each)}
    if (folder / "rustup").exists():
        paths.add(rustup_home())
    return frozenset(filter(os.path.exists, paths))


def _link_targets(program: Path) -> list[Path]:
    targets: list[Path] = []
    while program.is_symlink() and len(targets) < MAX_LINKS:
        program = Path(os.path.normpath(program.parent / program.readlink()))
        targets.append(program)
    return targets if os.path.isfile(program) and os.access(program, os.X_OK) else []  # noqa: PTH113


def _parts(folder: Path) -> list[Path]:
    prefix = folder.parent
    if folder.name not in PROGRAM_FOLDERS or prefix == Path.home():
        return []
    if prefix.name == ".local":  # its `share` has the data of every desktop program, keyrings too
        return [prefix / "lib"]
    extra = [name for sign, names in PARTS_BESIDE.items() if os.access(prefix / sign, os.F_OK) for name in names]
    return [prefix / name for name in (*PARTS, *extra)]
