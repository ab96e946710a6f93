"""Tasks that the real 0.1.0 left waiting are finished by this code, in place and from a backup."""

import shutil
import subprocess
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from a2d2.adapters.temporal.tasks import Tasks
from a2d2.config.loading import load_settings
from tests.support.installed import COMMAND, A2d2
from tests.support.model.answers import call, reply, say
from tests.support.product import DELIVER, FIX, Service
from tests.upgrades.fixtures import ROOT
from tests.upgrades.scenarios import ASK, MEND, TO_BUILD, TWO_ROLES

RELEASE_COMMIT = "f2ac5e0"
WAIT_SECONDS = 170  # five tasks share the machine

# The check can only run in the virtual environment, which alone has the module.
WITH_VENV = {
    "setup": 'python3 -m venv --without-pip .venv && cp rules.txt "$(echo .venv/lib/*/site-packages)/rules.py"',
    "check": ".venv/bin/python -m rules",
}
FILES = {
    "total.txt": "wrong\n",
    "rules.txt": "total = open('total.txt').read()\nassert 'broken' not in total, 'The total is ' + total\n",
}
BREAK = call("bash", command="echo broken > total.txt")
NOTE = call("bash", command="echo half done > notes.txt")
PAUSE = call("task_runtime", action="pause")
OPEN = say("It is open.")  # 0.1.0 asks the model once more after a delivery


@pytest.fixture
def old_command(tmp_path):
    """The `a2d2` of 0.1.0, in a virtual environment that borrows the libraries of this one."""
    source, environment = tmp_path / "0.1.0", tmp_path / "0.1.0-venv"
    archive = subprocess.run(["git", "archive", RELEASE_COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This clone lacks {RELEASE_COMMIT}, the commit of 0.1.0. Run `git fetch --unshallow`.")
    source.mkdir()
    subprocess.run(["tar", "-x"], cwd=source, input=archive.stdout, check=True)
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "a2d2.pth").write_text(f"{source / 'src'}\n{sysconfig.get_path('purelib')}\n")
    (packages / "a2d2-0.1.0.dist-info").mkdir()
    (packages / "a2d2-0.1.0.dist-info/METADATA").write_text("Name: a2d2\nVersion: 0.1.0\n")
    command = environment / "bin/a2d2"
    command.write_text(f"#!{environment}/bin/python\nfrom a2d2.interfaces.cli.main import main\nmain()\n")
    command.chmod(0o755)
    imported = subprocess.check_output([environment / "bin/python", "-Pc", "import a2d2; print(a2d2.__file__)"])
    assert Path(imported.decode()).is_relative_to(source)
    return command


def side_by_side(play, items):
    with ThreadPoolExecutor(len(items)) as pool:
        list(pool.map(play, items))


def merge(task, *, calls, files):
    """Carries a task from its last push to `done`, and checks what it delivered and what it cost."""
    task.until(holds=lambda _: len(task.model.requests) >= calls, timeout=WAIT_SECONDS)
    task.delivered()
    branch = task.status.branch
    assert {name: task.project.read(branch, name) for name in files} == files
    assert task.merge().spend.calls == len(task.model.requests) == calls
    assert not task.model.violations


def after_a_review(task):
    document = Path(task.review("r1").document)
    document.write_text(document.read_text().replace("once", "twice"))
    task.send("approve")
    merge(task, calls=2, files={"total.txt": b"right\n"})
    assert "Round twice, at the end." in task.model.requests[1].text


def after_a_question(task):
    task.send("say", text="Round down.")
    merge(task, calls=3, files={"total.txt": b"right\n", "notes.txt": b"half done\n"})
    assert "Round down." in task.model.requests[1].text
    assert "The total is broken" in task.model.requests[2].text


def after_a_pull_request(task):
    number, first = task.delivered().number, task.status.kept
    task.project.comment(number, "Once more.")
    task.until("waiting-event", lambda status: status.kept != first, timeout=WAIT_SECONDS)
    merge(task, calls=3, files={"total.txt": b"better\n"})
    assert "Once more." in task.model.requests[2].text


def after_a_pause(task):
    task.send("resume")
    merge(task, calls=2, files={"total.txt": b"right\n", "notes.txt": b"half done\n"})


def leave_tasks_waiting(service):
    """Uses the command alone, because a client of this version would replace the service."""
    mend = reply("", FIX, DELIVER)
    with_venv = reply("", NOTE, ASK), reply("", BREAK, DELIVER), mend
    waiting = {
        service.prepare(TO_BUILD, mend, stages=TWO_ROLES): "waiting-human",
        service.prepare(*with_venv, files=FILES, workspace=WITH_VENV): "waiting-human",
        service.prepare(mend, OPEN, reply("", MEND, DELIVER), watch={"batch_seconds": 0}): "waiting-event",
        service.prepare(reply("", FIX, NOTE, PAUSE), DELIVER): "paused",
        service.prepare(*with_venv, files=FILES, workspace=WITH_VENV): "waiting-human",
    }
    service.run("up")
    side_by_side(lambda task: task.start().run("wait", "--state", waiting[task], "--timeout", WAIT_SECONDS), waiting)
    return list(waiting)


@pytest.mark.slow
def test_tasks_that_0_1_0_left_waiting_finish_after_an_upgrade_and_after_a_restore(
    old_command, tmp_path, gitea, model_server
):
    with Service(tmp_path, gitea, model_server) as service:
        service.command = old_command
        *upgraded, restored = leave_tasks_waiting(service)
        service.run("backup", "saved.tgz", "--with-secrets")

        service.command = COMMAND
        assert "Restarting the service, which is version 0.1.0" in service.run("status").stderr
        endings = (after_a_review, after_a_question, after_a_pull_request, after_a_pause)
        plays = dict(zip(upgraded, endings, strict=True))
        side_by_side(lambda task: plays[task](task), plays)

        service.run("down")
        shutil.rmtree(service.home.path)
        moved = A2d2(tmp_path / "restored")  # this process still has the old path's journal open
        service.home, service.env = moved.home, moved.env
        service.run("restore", "saved.tgz")
        service.run("up")
        service.client = Tasks(service.home, load_settings(service.home))
        after_a_question(restored)
