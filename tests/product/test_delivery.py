"""Opening the pull request, and following it."""

from tests.support.model.answers import call, in_order, say
from tests.support.people import commit, git, git_line
from tests.support.product import BUILD, DELIVER, FIX, REST, SHOP, Service
from tests.support.proxy import Proxy


def test_only_a_change_that_passes_the_check_is_pushed_and_leftovers_never_are(service):
    workspace = {"setup": "touch installed", "check": "touch report; ! grep nearly total.txt || ! echo Still wrong"}
    half = call("bash", command="echo nearly > total.txt")
    task = service.start(DELIVER, half, DELIVER, FIX, DELIVER, workspace=workspace | {"signoff": True})

    task.delivered()

    assert "nothing differs" in task.model.requests[1].last
    assert "Still wrong" in task.model.requests[3].last
    assert task.project.files("a2d2/issue-1") == task.project.files("main")
    assert (task.clone / "installed").exists()
    assert "Signed-off-by: bot" in task.project.log("a2d2/issue-1")[0].message


def test_a_failed_set_up_blocks_before_any_model_call(service):
    task = service.start(workspace={"setup": "echo No compiler; exit 3"})

    status = task.until("blocked")

    assert "No compiler" in status.reason
    assert status.spend.calls == 0


def test_ci_news_is_told_once_and_only_a_failure_wakes_the_model(service):
    task = service.start(FIX, DELIVER, say("I see."), watch={"no_checks_after_seconds": 0.5})
    task.delivered()
    head = task.project.pulls()[0].head_sha

    task.until(holds=lambda status: status.pull_request.checks == "none")
    task.project.set_status(head, "success")
    assert task.until(holds=lambda status: status.pull_request.checks == "success").spend.calls == 2
    task.project.set_status(head, "failure")
    task.asked(3)
    task.project.set_status(head, "failure")

    assert "changed nothing" in task.until("waiting-human").reason
    task.project.merge(2)

    assert task.until("done").spend.calls == 3
    assert task.model.requests[2].text.count(f"{task.ref.repository}#2: CI failed") == 1


def test_a_closed_pull_request_or_issue_pauses_and_a_merge_acts_in_any_state(service):
    task = service.start(FIX, DELIVER)
    number = task.delivered().number

    task.project.close_pull(number)
    assert "closed unmerged" in task.until("paused").reason
    task.project.close_issue(task.number)
    task.until("paused", lambda status: "The issue was closed" in status.reason)
    task.project.call("PATCH", f"/pulls/{number}", {"state": "open"})
    task.project.merge(number)

    assert task.until("done").spend.calls == 2


def test_two_starts_and_a_lost_reply_give_one_pull_request_whatever_the_names(tmp_path, gitea, model_server):
    title, name = '修复：登录 🐛 "a..b" #1', "文档/说明 1.md"
    write = call("str_replace_editor", command="create", path=name, file_text="好\n")
    with Proxy(gitea) as proxy, Service(tmp_path, gitea, model_server, forges=[proxy.settings]) as service:
        service.env["LANG"] = "C"
        deliver = call("open_pull_request", title=title, body="好")
        task = service.prepare(write, REST, deliver, title=title, default_branch="release/开发")
        proxy.lose_reply("POST", "/pulls")

        for start in [service.popen("start", task.url, "--detach") for _ in range(2)]:
            service.finish(start)
        assert task.rests(2).title == title
        task.project.edit_issue(task.number, title="Renamed")
        task.until(holds=lambda status: status.title == "Renamed")
        task.send("resume")
        task.delivered()
        assert name in task.run("diff").stdout

    (pull,) = task.project.pulls()
    assert (pull.title, pull.base, pull.branch) == (title, "release/开发", "a2d2/issue-1")
    assert task.project.read(pull.branch, name) == "好\n".encode()
    assert (len(task.model.requests), len(proxy.seen("POST", "/pulls"))) == (3, 1)


def test_a_pull_request_merged_before_the_task_has_heard_of_it_ends_the_task(tmp_path, gitea, model_server):
    with Proxy(gitea) as proxy, Service(tmp_path, gitea, model_server, forges=[proxy.settings]) as service:
        task = service.prepare(FIX, DELIVER)

        def open_merge_and_lose_the_reply(forward):
            forward()
            task.project.merge(2)

        proxy.intercept("POST", "/pulls", open_merge_and_lose_the_reply)
        task.start()

        assert task.until(holds=lambda status: status.state in ("done", "paused")).state == "done"
    assert [pull.state for pull in task.project.pulls()] == ["merged"]


def test_a_pull_request_closed_before_the_task_has_heard_of_it_is_not_opened_again(tmp_path, gitea, model_server):
    with Proxy(gitea) as proxy, Service(tmp_path, gitea, model_server, forges=[proxy.settings]) as service:
        task = service.prepare(FIX, DELIVER, DELIVER)
        proxy.intercept("POST", "/pulls", lambda forward: forward() and task.project.close_pull(2))

        assert "closed unmerged" in task.start().until("paused").reason
        assert [pull.state for pull in task.project.pulls()] == ["closed"]
        task.send("resume")
        assert task.delivered().number == 3


def test_a_file_in_a_checkout_needs_no_forge(service, tmp_path):
    model = service.model_server.add(in_order(FIX, DELIVER))
    git(tmp_path, "init", "-b", "master")
    git(tmp_path, "config", "user.name", "Maintainer")
    git(tmp_path, "config", "user.email", "maintainer@example.invalid")
    commit(tmp_path, SHOP | {".a2d2/config.yaml": f"stages: {BUILD}", "bug.md": "# Totals are wrong\n"})

    service.run("start", "bug.md", "--model", f"chat/{model.name}", cwd=tmp_path)
    assert (tmp_path / "total.txt").read_text() == "wrong\n"
    assert git_line(tmp_path, "log", "-1", "--format=%an", "a2d2/issue-1") == "Maintainer"
    git(tmp_path, "merge", "a2d2/issue-1")
    service.run("wait", "local#1", "--state", "done", "--timeout", "60", cwd=tmp_path)

    assert (tmp_path / "total.txt").read_text() == "right\n"
    assert "state: done" in (tmp_path / ".a2d2/tasks/local-1.yaml").read_text()
