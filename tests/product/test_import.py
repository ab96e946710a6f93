import subprocess

from tests.support.earlier import EARLIER
from tests.support.product import REST
from tests.support.saving import put


def test_an_imported_task_goes_on_from_its_latest_handoff(service, tmp_path):
    task = service.prepare(REST)
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    subprocess.run(["git", "-C", tmp_path, "remote", "add", "origin", task.url.split("/issues/")[0]], check=True)
    put(tmp_path / ".a2d2/config.yaml", f"model: {task.route}\n")
    for name, text in (EARLIER | {"notes.txt": ""}).items():
        put(tmp_path / ".dsh" / name, text)

    assert "left     notes.txt" in service.run("import", str(tmp_path)).stdout
    assert "old-b" in task.run("start", "--detach").stderr

    status, request = task.rests(1), task.asked(1)
    assert ("Next: round once." in request.text, "Next: find the cause." in request.text) == (True, False)
    assert "Be frugal." in request.system
    assert "Round totals" in (task.folder / f"task-stack/{status.conversation.id}.json").read_text()
    assert task.document["name"] == "Round totals"
    assert task.document["sessions"][3:] == [{"id": status.conversation.id, "handoffFrom": "old-b"}]
