"""Tasks across a backup and a restore, an upgrade, and a full disk."""

import errno
import shutil
import subprocess
from pathlib import Path

import pytest

from a2d2.adapters.service.locks import has_running_activity
from a2d2.adapters.service.record import last_record, running
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.config.loading import load_settings
from a2d2.domain.failures import Failure
from tests.support.installed import COMMAND, A2d2
from tests.support.model.answers import call, reply
from tests.support.product import DELIVER, FIX, HOLD, PLAN_AND_BUILD, REST, Service
from tests.support.waiting import wait_until

PLAN, BUILD = PLAN_AND_BUILD
TWO_ROLES = [PLAN, BUILD | {"role": "engineer"}]
TO_BUILD = call("goto_stage", stage="build", handoff="Round once.")
COUNT = call("bash", command="echo ran >> ~/count")


def test_a_backup_of_running_tasks_resumes_them_in_another_home(own_service, tmp_path):
    service = own_service
    reviewed = service.start(TO_BUILD, REST, stages=TWO_ROLES)
    busy = service.start(reply("", FIX, COUNT, HOLD), DELIVER)
    reviewed.review("r1")
    busy.holds()

    said = service.run("backup", "saved.tgz", "--with-secrets").stderr
    assert "Your .env is in it" in said
    assert busy.status.tool, "the command runs on"
    busy.signal("end")
    busy.until("ended")
    service.run("down")
    shutil.rmtree(service.home.path)

    moved = A2d2(tmp_path / "another place")
    service.home, service.env = moved.home, moved.env
    service.run("restore", "saved.tgz")
    service.run("up")
    service.client = Tasks(service.home, load_settings(service.home))

    document = Path(reviewed.review("r1").document)
    assert document.is_relative_to(moved.home.path)
    document.write_text(document.read_text().replace("once", "twice"))
    reviewed.send("approve")
    assert "Round twice." in str(reviewed.asked(2).messages)
    busy.delivered()
    assert "interrupted" in busy.model.requests[1].last
    assert (busy.clone.with_name("home") / "count").read_text() == "ran\n"
    assert busy.project.read(busy.status.branch, "total.txt") == b"right\n"


def test_a_service_of_another_version_is_replaced_between_steps_and_the_stage_stays(own_service):
    service = own_service
    task = service.start(reply("", HOLD, COUNT), FIX, DELIVER)
    task.holds()
    task.configure(
        stages=[BUILD | {"instruction": "Only look.", "edits": False, "delivers": False}, BUILD | {"name": "mend"}]
    )
    record = last_record(service.home)
    record.but(info=record.info.but(version="0.0.1")).save(service.home)

    command = service.popen("status")
    assert "version 0.0.1" in command.stderr.readline()
    assert "Waiting up to 20 s" in command.stderr.readline()
    task.release()
    service.finish(command)
    task.delivered()

    assert running(service.home).pids.worker != record.info.pids.worker
    seen = str(task.model.requests[-1].messages)
    assert "released" in seen
    assert "interrupted" not in seen
    assert "Only look." not in seen
    assert (task.clone.with_name("home") / "count").read_text() == "ran\n"
    wait_until(lambda: not has_running_activity(service.home))  # watching a pull request is no step


class Disk:
    """A small filesystem that only the service's processes have mounted."""

    def __init__(self, pid, path):
        self.path = Path(f"/proc/{pid}/root{path}")

    def fill(self):
        with pytest.raises(OSError, match="No space"):
            (self.path / "filler").write_bytes(bytes(17 * 1024 * 1024))

    def free(self):
        (self.path / "filler").unlink()


@pytest.fixture
def small_disks(tmp_path, gitea, model_server):
    """A service, and the disks of its journal, its clones and its documents."""
    unshare = ["unshare", "--user", "--map-root-user", "--mount"]
    probe = [*unshare, "mount", "-t", "tmpfs", "small", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("This system lets no ordinary user mount a tmpfs in a namespace.")
    journal = tmp_path / "journal"
    with Service(tmp_path, gitea, model_server, journal={"url": f"sqlite:///{journal}/journal.db"}) as service:
        folders = [journal, service.home.workspaces, service.home.projects]
        for folder in folders:
            folder.mkdir()
        script = 'for folder; do mount -t tmpfs -o size=16m small "$folder"; done; exec "$0" serve'
        with subprocess.Popen([*unshare, "sh", "-ec", script, COMMAND, *folders], env=service.env) as serve:
            try:
                wait_until(lambda: running(service.home))
                yield service, *(Disk(serve.pid, folder) for folder in folders)
            finally:
                serve.terminate()


def test_a_full_disk_blocks_the_task_with_the_cause_until_there_is_room(small_disks):
    service, journal, clones, documents = small_disks
    ask = call("ask_user_question", question="Go on?")
    task = service.prepare(ask, COUNT, ask, TO_BUILD, FIX, ask, DELIVER, stages=TWO_ROLES)

    def blocks(disk, action, cause):
        disk.fill()
        action()
        reason = task.until("blocked").reason
        assert cause in reason
        assert "Error:" not in reason
        disk.free()
        task.send("resume")

    def answer():
        task.send("say", text="Yes.")

    def asks():
        task.until("waiting-human", lambda status: status.question)

    blocks(clones, task.start, "No space left on device")
    asks()
    blocks(clones, answer, "disk is full")
    asks()
    blocks(documents, answer, "No space left on device")
    task.review("r1")
    task.send("approve")
    asks()
    blocks(journal, answer, "disk is full")
    task.delivered()

    assert task.project.read(task.status.branch, "total.txt") == b"right\n"
    assert [count.read_text() for count in clones.path.glob("*/home/count")] == ["ran\n"]
    assert not task.model.violations


@pytest.mark.parametrize(("number", "kind"), [(errno.ENOSPC, "problem"), (errno.EIO, "fault")])
def test_an_error_of_the_system_reads_as_a_sentence(number, kind):
    failure = Failure.of(OSError(number, "It broke", "/data/notes.json"))

    assert failure.kind == kind
    assert failure.message.startswith("The ")
    assert "/data/notes.json" in failure.message
