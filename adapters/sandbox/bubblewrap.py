"""The bubblewrap command line. It starts from an empty root, so whatever is not named here does not exist."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.sandbox.toolchains import toolchain_paths

# No /run, /var or /tmp: a socket can be connected to even on a read-only mount.
SYSTEM = tuple(
    map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix/store", "/snap"))
)
ETC = Path("/etc")
TMP = Path("/tmp")
PASSWD = Path("/etc/passwd")
USER_FOR_ROOT = (1000, "sandbox")
"""The user that root becomes in a sandbox. PostgreSQL refuses root, and tar fails if root cannot change owners."""

# When a namespace's first process ends, the kernel kills all the others before its exit is reported. That process
# ignores signals, so it must not be the command itself.
INIT = ("/bin/sh", "-c", 'exec 2>/dev/null; (exec "$@" 2>&1); exit', "sh")


def bubblewrap_command(
    program: Path, sandbox: Sandbox, *, programs: Sequence[Path] = (), read: Sequence[Path] = (), own_user: bool = False
) -> list[str]:
    """The bubblewrap command, up to the sandbox's first process. `programs` are mounted like the folders on PATH."""
    system = [path for path in SYSTEM if path.exists()]
    homes = {Path.home(), Path.home().resolve()} - {Path("/")}
    covered = [path for path in (*homes, *_private_files(ETC)) if _is_within(path, system)]
    readable = _readable(sandbox, system, covered, homes, programs, read)
    own = [sandbox.folder, *sandbox.also_readable, *filter(None, [sandbox.packages])]
    # Commands can rearrange /tmp, so each mount below it gets a parent mount, which cannot be moved.
    tmp_parents = {TMP / path.parts[2] for path in (*readable, *own) if TMP in path.parents and path.is_dir()}
    before = sorted({*filter(Path.is_dir, covered), *tmp_parents})
    after = [path for path in _aliases(sandbox.hidden, readable) if _is_within(path, [*system, *readable])]
    return [
        str(program),
        *("--unshare-all", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"),
        *_each("--ro-bind", system, twice=True),
        *(_user_options(sandbox) if own_user else ()),
        *("--proc", "/proc", "--dev", "/dev", "--bind", str(sandbox.temporary), str(TMP)),
        *(word for file in filter(Path.is_file, covered) for word in ("--ro-bind", os.devnull, str(file))),
        *_each("--tmpfs", before),
        *_each("--ro-bind-try", readable, twice=True),
        *_each("--tmpfs", after),
        *_each("--ro-bind", own, twice=True),
        *_each("--bind", [sandbox.clone, sandbox.home, *sandbox.also_writable], twice=True),
        *("--bind", str(sandbox.clone), str(sandbox.clone_inside)),
        *("--bind", str(sandbox.home), str(sandbox.home_inside)),
        *("--bind-try", str(sandbox.reports), str(sandbox.reports_inside)),
        *_each("--remount-ro", [*before, *after, Path("/")]),
        *("--chdir", str(sandbox.clone_inside), "--"),
    ]


def _user_options(sandbox: Sandbox) -> list[str]:
    """Lists the user with the private home, for programs such as Java and ssh that ignore $HOME."""
    uid, name = (os.geteuid(), os.environ.get("USER", "sandbox")) if os.geteuid() else USER_FOR_ROOT
    entry = f"{name}:x:{uid}:{os.getegid()}::{sandbox.home_inside}:/bin/bash\n"
    passwd = sandbox.folder / PASSWD.name
    if not passwd.exists() or not passwd.read_bytes().startswith(entry.encode()):
        passwd.write_bytes(entry.encode() + PASSWD.read_bytes())
    return ["--uid", str(uid), "--ro-bind", str(passwd), str(PASSWD)]


def _readable(
    sandbox: Sandbox,
    system: list[Path],
    covered: list[Path],
    homes: set[Path],
    programs: Sequence[Path],
    read: Sequence[Path],
) -> list[Path]:
    def is_visible(path: Path) -> bool:
        return _is_within(path, system) and not _is_within(path, covered)

    folders = [*sandbox.program_folders, *programs]
    tools = {path for folder in folders if not is_visible(folder) for path in toolchain_paths(folder)}
    wanted = {path for path in tools if not any(_is_within(home, [path]) for home in (*homes, TMP))}
    wanted |= {Path.home() / Path(path).expanduser() for path in sandbox.settings.read}
    wanted |= set(read)
    outermost: list[Path] = []
    for path in sorted(wanted):
        if not is_visible(path) and not _is_within(path, outermost[-1:]):
            outermost.append(path)
    return outermost


def _aliases(hidden: Path, readable: list[Path]) -> set[Path]:
    """All paths of the hidden folder. A readable path that is a link shows it under another name."""
    real = {path: os.path.realpath(path) for path in readable}
    return {hidden} | {path / hidden.relative_to(to) for path, to in real.items() if hidden.is_relative_to(to)}


@cache
def _private_files(folder: Path) -> list[Path]:
    """The files and folders in it that this user may read and others may not, such as keys and passwords."""
    found = []
    with suppress(OSError):
        for path in folder.iterdir():
            mode = path.lstat().st_mode
            if not mode & stat.S_IROTH:
                found += [path] if os.access(path, os.R_OK) else []
            elif stat.S_ISDIR(mode):
                found += _private_files(path)
    return found


def _is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def _each(option: str, paths: Iterable[Path], *, twice: bool = False) -> list[str]:
    return [word for path in paths for word in (option, *[str(path)] * (2 if twice else 1))]
