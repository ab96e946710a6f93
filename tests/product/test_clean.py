import os
from pathlib import Path

import pexpect

from tests.support.installed import COMMAND, A2d2
from tests.support.product import DELIVER, FIX, REST
from tests.support.waiting import wait_until


def ended(task):
    clone = task.clone
    task.signal("end")
    task.service.complete(task.service.temporal().get_workflow_handle(task.ref.workflow_id).result())
    return clone.parent


def test_clean_removes_only_what_is_over_and_asks_before_losing_work(own_service):
    service = own_service
    live, pushed, unpushed = service.start(FIX, REST), service.start(FIX, DELIVER), service.start(FIX, REST)
    live.rests(2)
    unpushed.rests(2)
    wait_until(lambda: pushed.status.pull_request)
    safe, risky, alive = ended(pushed), ended(unpushed), live.clone.parent
    copy, live_copy = safe.with_name(f"{safe.name}-reply-1"), alive.with_name(f"{alive.name}-reply-1")
    orphan, newborn = safe.with_name("0123456789ab"), safe.with_name("ba9876543210")
    outside = service.folder / "outside"
    for folder in copy, live_copy, orphan, newborn, outside:
        folder.mkdir()
        (folder / "data").write_bytes(os.urandom(100_000))
    (copy / "link").symlink_to(outside)
    for folder in orphan, alive, live_copy:
        os.utime(folder, (0, 0))

    report = service.json("clean")

    removed = {Path(each["folder"]) for each in report["removed"]}
    assert {folder for folder in removed if folder.parent == service.home.workspaces} == {safe, copy}
    assert report["freed_bytes"] > 100_000
    risks = {each["folder"]: each["risk"] for each in report["kept"]}
    assert risks.keys() == {str(risky), str(orphan)}
    assert "never pushed, in total.txt" in risks[str(risky)]
    assert (outside / "data").exists()
    assert "+right" in pushed.run("diff").stdout

    with pexpect.spawn(str(COMMAND), ["clean"], env=service.env, timeout=60, encoding="utf-8") as screen:
        for _ in risks:
            screen.expect_exact("Remove it? [y/N]")
            screen.sendline("y" if "unknown task" in screen.before else "")
        assert "Freed 10" in screen.read()
    assert risky.exists()
    assert not orphan.exists()

    assert "total.txt" in service.run("clean", "--yes").stderr
    assert set(service.home.workspaces.iterdir()) == {alive, live_copy, newborn}


def test_clean_in_a_new_home_starts_nothing(tmp_path):
    with A2d2(tmp_path) as a2d2:
        assert a2d2.run("clean").stdout == "There is nothing to clean.\n"
        assert not a2d2.home.path.exists()
