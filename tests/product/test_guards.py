"""What the model cannot do without a person."""

from tests.support.model.answers import call
from tests.support.people import git_line
from tests.support.product import DELIVER, FIX, REST


def test_the_model_reaches_neither_secrets_nor_the_tasks_own_temporal(service):
    port = service.json("up")["temporal"].rpartition(":")[2]
    probe = f"env; cat {service.home.secrets_file}; (echo > /dev/tcp/127.0.0.1/{port}) && echo REACHED"
    task = service.start(call("bash", command=probe), REST)

    seen = task.asked(2).last

    assert "A2D2_WORKSPACE=" in seen
    assert service.site.token("bot") not in seen
    assert "Connection refused" in seen
    assert "REACHED" not in seen


def test_one_command_gets_the_network_once_a_person_approves_it(service):
    command = 'test "$A2D2_NETWORK" = 1 && echo reached | tee -a log'
    ask = call("run_with_network", command=command, reason="To add a dependency.")
    task = service.start(ask, ask, call("bash", command=command), REST)

    task.review("r1")
    assert command in task.run("status").stdout
    task.send("reject", text="Not yet.")
    task.review("r2")
    task.send("approve")
    task.rests(4)

    assert task.model.requests[2].last.endswith("reached")
    assert (task.clone / "log").read_text() == "reached\n"


def test_a_change_to_ci_files_is_not_pushed_before_its_review(service):
    write = call("str_replace_editor", command="create", path=".github/workflows/ci.yml", file_text="on: never\n")
    task = service.start(write, DELIVER, FIX, DELIVER)

    task.review("r1")
    assert "+on: never" in task.run("status").stdout
    assert list(task.project.branches()) == ["main"]
    task.send("approve")

    task.delivered()
    task.send("say", text="Now the total.")
    task.delivered_again(4)  # with no second review
    assert task.project.read("a2d2/issue-1", "total.txt") == b"right\n"


def test_a_reviewers_changes_keep_it_from_delivering(service):
    review = {"name": "check", "instruction": "Check it.", "review": "never", "edits": False}
    stages = [{"name": "build", "instruction": "Build it.", "delivers": False}, review]
    meddle, undo = call("bash", command="echo mine > total.txt"), call("bash", command="git checkout .")
    task = service.start(FIX, call("goto_stage", stage="check"), meddle, DELIVER, undo, DELIVER, stages=stages)

    task.delivered()

    assert "hold changes made in check" in task.model.requests[4].last
    assert task.project.read("a2d2/issue-1", "total.txt") == b"right\n"


def test_a_revoked_token_blocks_the_push_until_a_new_one_is_saved(service):
    task = service.start(FIX, REST, DELIVER)
    task.rests(2)

    service.save_secret("GITEA_TOKEN", "0" * 40)
    task.send("resume")
    blocked = task.until("blocked")
    assert "refused the token" in blocked.reason
    assert (blocked.spend.calls, blocked.kept != blocked.base_commit) == (3, True)
    service.save_secret("GITEA_TOKEN", service.site.token("bot"))
    task.send("resume")

    task.delivered()
    (pull,) = task.project.pulls()
    assert git_line(task.clone, "diff", "--name-only", blocked.kept, pull.head_sha) == ""
