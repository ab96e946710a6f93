import subprocess

import yaml

from tests.support.loopback import Reply
from tests.support.model.answers import in_order
from tests.support.people import commit, git
from tests.support.product import BUILD, DELIVER, FIX, REST, SHOP, Service, Task
from tests.support.proxy import Proxy

TEXT = "Round the totals\n\nTo the cent."


def issues(project):
    return {each["number"]: each["title"] for each in project.call("GET", "/issues", state="all").json()}


def test_a_text_is_filed_once_and_started_and_a_mistake_files_nothing(service):
    first = service.prepare(script=lambda _: REST)
    project, there = first.project, ("--repo", str(first.project.repository), "--detach")
    service.tasks += [Task(service, project, number, first.model, first.route) for number in (2, 3)]

    def refusal(*arguments):
        result = service.run("new", *arguments, check=False)
        assert result.returncode, result
        return result.stderr

    assert "--repo OWNER/REPO" in refusal(TEXT)
    assert "biuld" in refusal(TEXT, *there, "--stage", "biuld")
    assert "OPENAI_API_KEY" in refusal(TEXT, *there, "--model", "openai/gpt-5")
    assert "credential" in refusal(f"It fails with {service.site.token('bot')}", *there)
    assert issues(project) == {1: "Totals are wrong"}

    typed, piped = service.popen("new", TEXT, *there), service.popen("new", "-", *there, stdin=subprocess.PIPE)
    assert piped.communicate(f"{TEXT}\n", timeout=180)[0] == f"{project.repository}#2\n"
    said = service.finish(typed).stderr
    assert project.issue_url(2) in said
    assert "account is your own" not in said
    assert issues(project) == {1: "Totals are wrong", 2: "Round the totals"}
    assert "To the cent." in first.asked(1).text

    project.close_issue(2)
    assert service.run("new", TEXT, *there).stdout == f"{project.repository}#3\n"


def test_with_no_forge_the_task_is_local_and_its_branch_is_not_called_a_pull_request(service, tmp_path):
    model = service.model_server.add(in_order(FIX, DELIVER))
    settings = {"model": f"chat/{model.name}", "stages": BUILD}
    git(tmp_path, "init", "-b", "main")
    commit(tmp_path, SHOP | {".a2d2/config.yaml": yaml.safe_dump(settings)})

    def shown(*arguments):
        result = service.run(*arguments, cwd=tmp_path)
        return result.stdout + result.stderr

    started, waiting, table = shown("new", TEXT), shown("status", "local#1"), shown("status")
    git(tmp_path, "merge", "a2d2/issue-1")
    shown("wait", "local#1", "--state", "done", "--timeout", "60")
    done, log = shown("status", "local#1"), shown("log", "local#1")

    assert "local#1  Round the totals" in started
    assert "a2d2/issue-1 (ready to merge into main)" in waiting
    assert "The branch a2d2/issue-1 was merged" in done
    assert "pull request" not in (started + waiting + done).lower()
    assert "pull request #" not in log.lower()
    assert " #1 " not in next(line for line in table.splitlines() if line.startswith("local#1"))
    assert service.json("status", "local#1", cwd=tmp_path)["pull_request"]["state"] == "merged"
    assert "#1" not in git(tmp_path, "log", "--format=%B").decode()
    assert not git(tmp_path, "status", "--porcelain")


def test_a_lost_reply_and_a_failed_start_file_one_issue_whatever_address_the_forge_gives_it(
    tmp_path, github, model_server
):
    def renamed(forward):
        reply = forward()
        return Reply(reply.status, reply.body.replace(github.url.encode(), b"https://forge.invalid"), reply.headers)

    with Proxy(github) as proxy, Service(tmp_path, github, model_server, forges=[proxy.settings]) as service:
        project = service.prepare(script=lambda _: REST).project
        command = ("new", TEXT, "--repo", str(project.repository), "--detach")

        proxy.lose_reply("POST", "/issues")
        assert "may have been filed" in service.run(*command, check=False).stderr

        proxy.replace_reply("GET", "/issues/2/comments", Reply(422, b'{"message": "Not now"}'))
        said = " ".join(service.run(*command, check=False).stderr.split())
        assert f"The issue is filed: {project.issue_url(2)} Once that is fixed, run the same command" in said

        proxy.intercept("GET", "/issues/2", renamed)
        assert service.run(*command).stdout == f"{project.repository}#2\n"
        assert issues(project) == {1: "Totals are wrong", 2: "Round the totals"}
