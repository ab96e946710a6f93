"""Each guard of bubblewrap, met from inside."""

import os
import socket
import sys
from pathlib import Path

import pytest

from a2d2.adapters.sandbox import bubblewrap, check
from a2d2.adapters.sandbox.check import check_sandbox
from a2d2.config.loading import load_settings
from a2d2.domain.errors import Problem
from tests.adapters.workspace.origin import bash


def plant(path, text="secret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


async def works(workspace, command, **options):
    return (await workspace.shell.run(command, timeout_seconds=60, **options)).exit_code == 0


async def test_the_users_files_and_a2d2s_own_are_hidden(workspace, user_home, home, origin, bare):
    key = plant(user_home / ".ssh/key")
    for path in (key, plant(home.secrets_file), plant(home.workspaces / "other/file"), origin.path, bare.path):
        assert not await works(workspace, f"test -e '{path}'"), path
    assert not await works(workspace, f"ln -s {key} link; cat link")


async def test_system_files_that_not_everyone_may_read_are_hidden_unless_named(
    workspace, open_with, tmp_path, monkeypatch
):
    etc = tmp_path / "etc"
    monkeypatch.setattr(bubblewrap, "ETC", etc)
    monkeypatch.setattr(bubblewrap, "SYSTEM", (*bubblewrap.SYSTEM, etc))
    monkeypatch.setattr(bubblewrap, "TMP", Path("/var/tmp"))  # which would cover tmp_path
    for name in ("hosts", "vpn/key", "cluster/admin", "named"):
        plant(etc / name, name + " ")
    for name in ("vpn/key", "cluster", "named"):
        (etc / name).chmod(0o750)
    workspace = open_with(read=(str(etc / "named"),))

    assert await bash(workspace, f"cat {etc}/{{hosts,vpn/key,cluster/admin,named}} 2>&-; true") == "hosts named "


async def test_only_the_clone_and_private_folders_are_writable(workspace, user_home, home):
    await bash(workspace, "touch here ~/there /tmp/scratch")
    await bash(workspace, "test -f here -a -f ~/there -a -f /tmp/scratch")
    for folder in ("..", "../ledger", "../outputs", user_home, home.path, "/", "/usr", "/etc"):
        assert not await works(workspace, f"test -w {folder}"), folder


async def test_the_workers_process_is_out_of_sight(workspace):
    assert not await works(workspace, f"test -e /proc/{os.getpid()}")


async def test_a_socket_on_the_host_is_hidden_even_with_network(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("agent")
        assert not await works(workspace, f"test -S {tmp_path}/agent", network=True)


async def test_toolchains_on_the_path_work_and_their_neighbours_stay_hidden(workspace, open_with, user_home):
    library = plant(user_home / "tools/kit/lib/greeting", "hello")
    program = plant(user_home / "tools/kit/bin/greet", f"#!/bin/sh\ncat {library}")
    plant(user_home / ".local/bin/other")
    (user_home / ".local/bin/greet").symlink_to(program)
    secrets = [plant(user_home / name) for name in (".local/share/keyring", "tools/kit/credentials.toml", ".netrc")]
    workspace = open_with(path=f"{user_home}/.local/bin:{user_home}:{user_home.parent}")

    assert await bash(workspace, "greet") == "hello"
    for path in secrets:
        assert not await works(workspace, f"test -e {path}"), path


async def test_a_virtual_environment_on_the_path_works(workspace, open_with):
    await bash(open_with(path=str(Path(sys.executable).parent)), "python -c 'import pytest, ssl'")


@pytest.mark.parametrize("name", ["user", "link"])
async def test_a_readable_folder_is_read_only_and_never_shows_a2d2s_home(workspace, open_with, home, tmp_path, name):
    plant(tmp_path / "user/data", "shared")
    plant(home.secrets_file)
    (tmp_path / "link").symlink_to(tmp_path / "user")
    workspace = open_with(read=("~" if name == "user" else str(tmp_path / name),))

    assert await bash(workspace, f"touch mine; cat {tmp_path / name}/data") == "shared"
    assert not await works(workspace, f"touch {tmp_path / name}/data")
    assert not await works(workspace, f"cat {tmp_path / name}/.a2d2/.env")


@pytest.fixture
def sandbox(home):
    return load_settings(home).sandbox


async def test_a_working_sandbox_passes_its_check(sandbox):
    await check_sandbox(sandbox)
    await check_sandbox(sandbox.model_copy(update={"kind": "none"}))


@pytest.mark.parametrize("launcher", ["no-such-launcher", "true"])
async def test_a_launcher_that_runs_nothing_fails_the_check(sandbox, launcher):
    with pytest.raises(Problem, match=r"(?s)sandbox\.command.*kind: none"):
        await check_sandbox(sandbox.model_copy(update={"kind": "command", "command": (launcher,)}))


async def test_macos_is_told_the_alternatives(sandbox, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(Problem, match=r"(?s)kind: command.*kind: none"):
        await check_sandbox(sandbox)


@pytest.mark.parametrize(
    ("mark", "restricted", "fix"),
    [
        ("none", "1", "apparmor_parser"),
        ("none", "0", "max_user_namespaces"),
        (".dockerenv", "1", "Docker container.*systempaths=unconfined"),
        (".containerenv", "1", "Podman container.*unmask=ALL"),
    ],
)
async def test_a_refused_bubblewrap_gets_the_fix_for_its_cause(sandbox, tmp_path, monkeypatch, mark, restricted, fix):
    (tmp_path / mark).touch()
    marks = {tmp_path / path.name: options for path, options in check.CONTAINER_OPTIONS.items()}
    monkeypatch.setattr(check, "CONTAINER_OPTIONS", marks)
    refusing = plant(tmp_path / "bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied'; exit 1")
    monkeypatch.setattr("a2d2.adapters.sandbox.launch._bubblewrap", lambda: refusing)
    monkeypatch.setattr(check, "APPARMOR_SWITCH", plant(tmp_path / "switch", restricted))
    with pytest.raises(Problem, match=rf"(?s)uid map.*{fix}.*kind: none"):
        await check_sandbox(sandbox)
