"""What a sandbox can reach of this machine, with and without network."""

import asyncio
from dataclasses import replace

import pytest

from a2d2.adapters.sandbox.shell import Shell
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.domain.environment.recipe import Recipe, Service
from tests.adapters.workspace.origin import bash
from tests.adapters.workspace.test_standing import said


def direct(port):
    return f"(exec 3<>/dev/tcp/127.0.0.1/{port} && echo hello >&3 && head -1 <&3)"


def through_proxy(port):
    request = rf"CONNECT 127.0.0.1:{port} HTTP/1.1\r\nHost: x\r\n\r\n"
    return f"(exec 3<>/dev/tcp/127.0.0.1/${{https_proxy##*:}} && printf '{request}' >&3 && head -1 <&3)"


@pytest.fixture
async def port():
    async def answer(reader, writer):
        writer.write((await reader.readline()).upper())
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]


@pytest.mark.parametrize("network", ["ask", "always"])
async def test_a_port_of_this_machine_is_refused_by_name_even_with_network(workspace, open_with, port, network):
    sandbox = replace(open_with(network=network).sandbox, recipe=Recipe())
    command = f"{direct(port)}; {through_proxy(port)}"
    alone = await Shell(sandbox).run(command, timeout_seconds=60, network=True)
    for output in (alone, await StandingSandbox(sandbox).run(command, timeout_seconds=60)):
        assert "Connection refused" in output.text
        assert "HTTP/1.1 403" in output.text
        assert output.refused_hosts == (f"127.0.0.1:{port}",)
    assert not (await StandingSandbox(sandbox).run("true", timeout_seconds=60)).refused_hosts


async def test_an_allowed_port_is_on_the_sandboxs_own_loopback(workspace, open_with, port):
    standing = StandingSandbox(open_with(allow=(f"localhost:{port}", "localhost:80")).sandbox)
    assert await said(standing, direct(port)) == "HELLO\n"


async def test_a_check_has_no_proxy_variables_unless_a_host_is_allowed(workspace, open_with):
    assert await said(StandingSandbox(workspace.sandbox), "echo $https_proxy", offline=True) == "\n"
    allowing = StandingSandbox(open_with(allow=("example.org",)).sandbox)
    assert (await said(allowing, "echo $https_proxy", offline=True)).startswith("http://127.0.0.1:")


async def test_a_command_with_network_shares_none_with_the_standing_sandbox(workspace):
    command = "readlink /proc/self/ns/net"
    assert await said(StandingSandbox(workspace.sandbox), command) != await bash(workspace, command, network=True)


async def test_the_users_mirror_is_written_to_the_home_and_through_no_link(workspace, user_home):
    (user_home / ".npmrc").write_text("registry=https://mirror.example/\n")
    assert "mirror.example" in await bash(workspace, f"cat ~/.npmrc; ln -sf {user_home}/mine ~/.npmrc", network=True)
    await bash(workspace, "true", network=True)
    assert not (user_home / "mine").exists()


async def test_an_attached_program_has_the_services_and_takes_its_network_with_it(workspace, port):
    recipe = Recipe(services={"db": Service(command="readlink /proc/self/ns/net >net; sleep 600", ready="test -s net")})
    standing, refused = StandingSandbox(replace(workspace.sandbox, recipe=recipe)), []
    script = f"read word; echo $word $KEY >&2; readlink /proc/self/ns/net | cmp - net && {through_proxy(port)}"

    async with standing.attach(["bash", "-c", script], {"KEY": "key"}, lambda _: None, refused.extend) as job:
        job.stdin.write(b"hello\n")
        assert (await job.stdout.read()).startswith(b"HTTP/1.1 403")
        assert await job.stderr.read() == b"hello key\n"

    assert (refused, standing.is_up) == ([f"127.0.0.1:{port}"], False)
