"""Each mistake gets one message with its fix and the right exit code, and leaves no task behind."""

import pexpect
import pytest

from a2d2.domain.task.commands import TEXT_LIMIT
from tests.support.installed import COMMAND
from tests.support.product import REST, SHOP


def refusal(service, *arguments, code=1, **options):
    before = {status.workflow_id for status in service.complete(service.client.statuses())}
    result = service.run(*arguments, check=False, **options)
    assert (result.returncode, result.stdout, result.stderr.count("Error:")) == (code, "", 1), result
    assert {status.workflow_id for status in service.complete(service.client.statuses())} == before
    return result.stderr


@pytest.fixture
def task(service):
    service.run("up")
    return service.prepare(REST)


def test_an_issue_that_does_not_exist_is_named(service, task):
    message = refusal(service, "start", task.project.issue_url(99))

    assert f"{task.project.repository} has no issue #99" in message


def test_what_names_no_issue_is_told_what_would(service, task):
    assert "owner/repo#12" in refusal(service, "start", "the totals")
    assert "There is no file" in refusal(service, "start", "totals.md")


def test_an_empty_repository_is_told_to_push_a_commit(service, task):
    project = service.site.repository(empty=True)

    assert "has no commits" in refusal(service, "start", project.issue_url(project.open_issue("Begin")))


def test_an_issue_with_no_body_simply_works(service):
    task = service.start(REST, body="")

    assert "Totals are wrong" in task.asked(1).text


def test_with_no_model_the_ways_to_name_one_are_given(service, task):
    project = service.site.repository(SHOP)

    message = refusal(service, "start", project.issue_url(project.open_issue("Mend")), code=4)

    assert "ANTHROPIC_API_KEY" in message
    assert "--model" in message


def test_a_wrong_model_or_stage_is_refused_with_the_right_ones(service, task):
    assert "provider/model" in refusal(service, "start", task.url, "--model", "sonnet")
    assert "anthropic" in refusal(service, "start", task.url, "--model", "antropic/sonnet")
    assert "The stages are: build" in refusal(service, "start", task.url, "--stage", "biuld")


def test_a_misspelt_project_setting_is_named_with_the_nearest(service, task):
    misspelt = service.prepare(REST, workspace={"chekc": "true"})

    message = refusal(service, "start", misspelt.url)

    assert "config.yaml" in message
    assert "`workspace.chekc`" in message
    assert "Did you mean `check`?" in message


def test_a_misspelt_setting_of_the_users_stops_a_start_but_not_a_look(service):
    task = service.prepare(REST)
    service.run("status")
    service.configure(service.settings | {"modle": "chat/x"})

    assert "Did you mean `model`?" in refusal(service, "start", task.url)
    assert "Did you mean `model`?" in service.run("status").stderr


def test_a_token_that_the_service_lacks_is_named_and_can_be_saved_on_a_terminal(own_service):
    service, shell = own_service, {"GITEA_TOKEN": own_service.site.token("bot")}
    task = service.prepare(REST)
    service.home.secrets_file.unlink()
    service.run("up")

    assert f"{service.home.secrets_file} as GITEA_TOKEN" in refusal(service, "start", task.url, code=4)
    message = refusal(service, "start", task.url, code=4, env=shell)
    assert "Only this shell has GITEA_TOKEN" in message
    assert shell["GITEA_TOKEN"] not in message

    arguments = ["start", task.url, "--detach"]
    with pexpect.spawn(str(COMMAND), arguments, cwd=service.folder, env=service.env | shell, timeout=60) as screen:
        screen.expect_exact("[Y/n]")
        screen.sendline("y")
        screen.expect(pexpect.EOF)
        assert screen.wait() == 0, screen.before
    task.rests(1)


def test_a_token_that_the_service_has_only_by_inheritance_is_warned_of(own_service):
    task = own_service.prepare(REST)
    own_service.home.secrets_file.unlink()

    result = task.run("start", "--detach", env={"GITEA_TOKEN": own_service.site.token("bot")})

    assert "Warning: Only this shell has GITEA_TOKEN" in result.stderr


def test_a_command_for_an_issue_with_no_task_says_how_to_start_one(service, task):
    assert f"a2d2 start {task.ref}" in refusal(service, "approve", task.url)


def test_commands_that_do_not_fit_the_task_are_refused(service, task):
    task.start().rests(1)

    assert "No review is open" in refusal(service, "approve", task.url)
    assert "Shorten it" in refusal(service, "say", task.url, "x" * (TEXT_LIMIT + 1))
    assert "The stages are: build" in refusal(service, "stage", task.url, "biuld")
    assert "no conversation 2" in refusal(service, "log", task.url, "--conversation", "2")
    assert f"a2d2 end {task.ref}" in refusal(service, "start", task.url, "--again")
    assert "Did you mean `paused`?" in refusal(service, "wait", task.url, "--state", "pasued", code=2)
    assert "200K" in refusal(service, "set", task.url, "--rotate-tokens", "lots", code=2)

    task.run("end")

    assert "--again" in refusal(service, "resume", task.url)
    assert len(task.model.requests) == 1
