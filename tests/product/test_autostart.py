"""`service install`, in a temporary HOME and with a systemctl that only records."""

import os
import plistlib
import shlex
import shutil
import subprocess
import sys

import pexpect
import pytest

from a2d2.adapters.service.autostart import Launchd
from a2d2.adapters.service.record import running
from a2d2.config.home import Home
from tests.support.installed import COMMAND, A2d2
from tests.support.network import Authority
from tests.support.product import REST
from tests.support.waiting import wait_until

AWKWARD = """my "a2d2" 100%h $HOME o'clock \\n <家>"""


class Login:
    """What a session under systemd adds to the environment."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "systemd").mkdir(parents=True)
        (folder / "calls").touch()
        self.answer("exit 0")
        path = f"{folder}{os.pathsep}{os.environ['PATH']}"
        self.env = {"XDG_RUNTIME_DIR": str(folder), "XDG_CONFIG_HOME": str(folder / "config"), "PATH": path}

    def answer(self, script):
        program = self.folder / "systemctl"
        program.write_text(f'#!/bin/sh\necho "$*" >> "$XDG_RUNTIME_DIR/calls"\n{script}\n')
        program.chmod(0o755)

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    @property
    def units(self):
        return list(self.folder.glob("config/systemd/user/*"))


@pytest.fixture
def login(tmp_path):
    return Login(tmp_path / "login")


def words(unit, key):
    (line,) = (line for line in unit.read_text().splitlines() if line.startswith(f"{key}="))
    return shlex.split(line.partition("=")[2].replace("%%", "%").replace("$$", "$"))


def test_the_unit_serves_this_home_until_down_and_can_be_removed(tmp_path, login):
    with A2d2(tmp_path / AWKWARD) as a2d2:
        a2d2.run("service", "install", env=login.env | {"ANTHROPIC_API_KEY": "sk-secret"})

        (unit,) = login.units
        assert login.calls == [f"--user enable {unit.name}"]
        assert "sk-secret" not in unit.read_text()
        assert "100%%h" in unit.read_text()
        env = dict(word.split("=", 1) for word in words(unit, "Environment")) | {"HOME": a2d2.env["HOME"]}
        assert env["A2D2_HOME"] == str(a2d2.home.path)
        with subprocess.Popen(words(unit, "ExecStart"), env=env) as served:
            try:
                wait_until(lambda: running(a2d2.home))
                assert a2d2.json("up")["pids"]["supervisor"] == served.pid
                a2d2.run("down")
                assert served.wait(30) == 0  # which systemd takes as meant
            finally:
                served.terminate()

        a2d2.run("service", "uninstall", env=login.env)
        assert (login.units, login.calls[1:]) == ([], [f"--user disable {unit.name}"])


def test_the_shells_proxy_and_authority_reach_the_service_and_no_login_reaches_the_unit(tmp_path, login):
    a2d2, authority = A2d2(tmp_path), Authority(tmp_path)
    a2d2.configure({"sandbox": {"kind": "none"}})
    a2d2.env = {name: value for name, value in a2d2.env.items() if not name.lower().endswith("_proxy")}
    shell = {
        "ALL_PROXY": "socks5://me:sesame@127.0.0.1:1",
        "no_proxy": "fd00::/8",
        "SSL_CERT_FILE": authority.file.name,
        "PIP_INDEX_URL": "https://me:sesame@mirror.test/simple",
    }

    a2d2.run("service", "install", env=login.env | shell, cwd=tmp_path)

    (unit,) = login.units
    env = dict(word.split("=", 1) for word in words(unit, "Environment"))
    assert "sesame" not in unit.read_text()
    assert (env["no_proxy"], env["PIP_INDEX_URL"]) == ("fd00::/8", "https://mirror.test/simple")
    assert env["SSL_CERT_FILE"] == str(authority.file)
    findings = " ".join(a2d2.run("doctor", env=env, check=False).stdout.split())
    assert "through socks5h://127.0.0.1:1; trusts the system's authorities and" in findings


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_finds_no_fault_in_the_unit(tmp_path, login):
    A2d2(tmp_path / AWKWARD).run("service", "install", env=login.env)

    command = ["systemd-analyze", "verify", "--user", "--man=no", *login.units]
    verdict = subprocess.run(command, env=login.env | {"HOME": str(tmp_path)}, capture_output=True, text=True)

    assert verdict.returncode == 0, verdict.stderr
    assert "a2d2" not in verdict.stderr


def test_the_launchd_agent_names_the_home_and_itself(tmp_path):
    agent = Launchd(Home(tmp_path / AWKWARD))

    job = plistlib.loads(agent.render())

    assert agent.file.name == f"{job['Label']}.plist"
    assert (job["ProgramArguments"][0], job["ProgramArguments"][-1]) == (sys.executable, "serve")
    assert job["EnvironmentVariables"]["A2D2_HOME"] == str(tmp_path / AWKWARD)


def test_a_failed_install_says_why_and_doctor_does_not_count_it(tmp_path, login):
    a2d2 = A2d2(tmp_path)
    assert "no systemd user manager" in a2d2.run("service", "install", check=False).stderr

    login.answer("echo 'Unit is masked.' >&2; exit 1")
    assert "Unit is masked." in a2d2.run("service", "install", env=login.env, check=False).stderr
    assert "a2d2 service install" in a2d2.run("doctor", env=login.env, check=False).stdout

    login.answer("exit 0")
    assert "starts by itself" in a2d2.run("doctor", env=login.env, check=False).stdout


def test_only_the_first_start_on_a_terminal_offers_it(service, login):
    task = service.prepare(REST)
    task.run("start", "--detach", env=login.env)

    def start():
        options = {"cwd": service.folder, "env": service.env | login.env, "timeout": 60, "encoding": "utf-8"}
        return pexpect.spawn(str(COMMAND), ["start", task.url, "--detach"], **options)

    with start() as screen:
        screen.expect_exact("after a reboot? [Y/n]")
        screen.sendline("y")
        assert "Follow it with" in screen.read()
    (unit,) = login.units
    unit.unlink()
    with start() as screen:
        assert "reboot" not in screen.read()
