"""Following a task, on a terminal and without one, and reading it afterwards."""

import json
import shlex
import sys
import threading
from contextlib import closing
from pathlib import Path

import pexpect
import pytest

from tests.support.installed import COMMAND
from tests.support.model.answers import call, in_order, refuse, reply
from tests.support.people import git, git_line
from tests.support.product import DELIVER, FIX, PLAN_AND_BUILD, REST

PLAN_THEN_ENGINEER = [PLAN_AND_BUILD[0], PLAN_AND_BUILD[1] | {"role": "engineer"}]
PROPOSE = call("goto_stage", stage="build", handoff="## The plan\n\nMend **only** the total.")
ASK = call("ask_user_question", question="Round up or down?")

STATUS_KEYS = {
    *("ref", "title", "workflow_id", "state", "reason", "stage", "conversation", "review", "question"),
    *("pull_request", "spend", "rotation", "pending_events", "branch", "workspace", "document", "last_error"),
}


@pytest.fixture
def terminal(service):
    """Runs `a2d2 start` for a task on a terminal of its own."""
    screens = []

    def start(task, **env):
        options = {"cwd": service.folder, "encoding": "utf-8", "timeout": 60, "dimensions": (40, 160)}
        env = service.env | {"TERM": "xterm", "NO_COLOR": "1"} | env
        screens.append(pexpect.spawn(str(COMMAND), ["start", task.url], env=env, **options))
        return screens[-1]

    yield start
    for screen in screens:
        screen.close(force=True)


def answer(screen, prompt, text):
    screen.expect_exact(prompt)
    screen.send(f"{text}\r")


def exit_code(screen):
    screen.expect(pexpect.EOF)
    return screen.wait()


def read_until(stream, words):
    lines = []
    while not lines or words not in lines[-1]:
        lines.append(stream.readline())
        assert lines[-1], f"{words!r} never came:\n{''.join(lines)}"
    return "".join(lines)


def test_a_question_feedback_and_an_approval_are_taken_in_place(service, terminal):
    task = service.prepare(ASK, PROPOSE, PROPOSE, FIX, DELIVER, stages=PLAN_THEN_ENGINEER)
    screen = terminal(task)

    screen.expect_exact("Round up or down?")
    answer(screen, "Your answer:", "Down, always.")
    screen.expect_exact("Review r1: the move to build")
    answer(screen, "Your decision:", "Leave the API alone.")
    assert "The plan" in screen.before
    assert "**only**" not in screen.before
    screen.expect_exact("Review r2: the move to build")
    answer(screen, "Your decision:", "a")
    screen.expect_exact("bash echo right > total.txt")

    assert exit_code(screen) == 0
    assert task.status.pull_request.url in screen.before
    assert f"a2d2 diff {task.ref}" in screen.before
    assert "Down, always." in task.asked(2).last
    assert "Leave the API alone." in task.asked(3).text


def test_the_successor_reads_the_plan_as_the_editor_left_it(service, terminal):
    task = service.prepare(PROPOSE, REST, stages=PLAN_THEN_ENGINEER)
    append = "import sys; open(sys.argv[1], 'a').write('\\nKeep the old name.')"
    screen = terminal(task, EDITOR=shlex.join([sys.executable, "-c", append]))

    answer(screen, "Your decision:", "e")
    screen.expect_exact("Keep the old name.")
    answer(screen, "Your decision:", "a")

    assert "Keep the old name." in task.asked(2).text


def test_a_prompt_goes_away_when_its_review_is_decided_elsewhere(service, terminal):
    task = service.prepare(PROPOSE, FIX, DELIVER, stages=PLAN_THEN_ENGINEER)
    screen = terminal(task)
    screen.expect_exact("Your decision:")

    task.send("approve")

    screen.expect_exact("That was decided elsewhere.")
    assert exit_code(screen) == 0


def test_what_was_typed_before_a_review_appeared_does_not_decide_it(service, terminal):
    typed = threading.Event()
    answers = in_order(PROPOSE, REST, REST)
    task = service.prepare(script=lambda request: typed.wait(60) and answers(request), stages=PLAN_THEN_ENGINEER)
    screen = terminal(task)
    screen.expect_exact(f"Waiting for {task.route}")
    screen.send("a\r")
    typed.set()

    answer(screen, "Your decision:", "Not like that.")

    screen.expect_exact("Your message:")
    assert "Not like that." in task.model.requests[-1].text
    assert task.status.stage == "plan"


def test_the_gauges_show_the_running_tool_and_ctrl_c_only_detaches(service, terminal):
    waiting = call("bash", command="until [ -e go ]; do sleep 0.05; done")
    task = service.prepare(reply("", waiting, input_tokens=42_000), ASK)
    screen = terminal(task)
    screen.expect(r"bash \(\d+ s\): until")
    screen.expect_exact("● build")
    screen.expect(r"context 42K/150K · \$0\.04 in 1 call")

    screen.sendintr()

    assert exit_code(screen) == 0
    assert f"a2d2 start {task.ref}" in screen.before
    (task.clone / "go").touch()
    screen = terminal(task)
    screen.expect_exact("Your answer:")
    screen.sendintr()
    assert exit_code(screen) == 0
    assert task.status.question == "Round up or down?"


def test_nothing_that_others_wrote_can_command_the_terminal(service, terminal):
    trick = "\x1b]0;owned\x07[bold]x[/nothing]"
    question = call("ask_user_question", question=f"Why {trick}?")
    task = service.prepare(reply(f"See {trick}", call("bash", command=f"echo '{trick}'")), question, title=trick)
    screen = terminal(task)
    screen.expect_exact("Your answer:")

    for shown in screen.before, task.run("log").stdout, task.run("status").stdout, service.run("status").stdout:
        assert "\x1b]" not in shown
    assert "[bold]x[/nothing]" in screen.before


def test_without_a_terminal_it_says_how_to_answer_and_follows_on(service):
    task = service.prepare(PROPOSE, FIX, DELIVER, stages=PLAN_THEN_ENGINEER)
    following = service.popen("start", task.url)

    shown = read_until(following.stderr, f"a2d2 approve {task.ref}")
    assert "Mend **only** the total." in task.run("status").stdout
    service.run("approve", task.ref)
    result = service.finish(following)

    assert "Mend **only** the total." in shown
    assert "\x1b" not in shown + result.stderr
    assert result.stdout == f"{task.status.pull_request.url}\n"


def test_a_block_ends_the_following_with_its_cause_and_the_way_out(service):
    task = service.prepare(script=lambda _: refuse(401, "That key is revoked."))

    message = task.refused("start")

    assert f"a2d2 resume {task.ref}" in message


def test_following_outlasts_a_restart_of_the_service(service):
    task = service.prepare(ASK, FIX, DELIVER)
    following = service.popen("start", task.url)
    read_until(following.stderr, f"a2d2 say {task.ref}")

    service.run("restart")
    task.run("say", "Down.")

    assert service.finish(following).stdout == f"{task.delivered().url}\n"


def test_a_task_can_be_read_while_it_works_and_after_it_is_done(service):
    task = service.start(FIX, ASK, DELIVER)
    following = service.popen("log", task.url, "--follow", "--json")
    assert task.run("wait", "--state", "blocked,waiting-human").stdout == "waiting-human\n"

    status = service.json("status", task.url)
    assert status.keys() >= STATUS_KEYS
    assert service.env["PATH"] not in json.dumps(status)
    assert service.json("status")[0] == status
    assert "-wrong\n+right\n" in task.run("diff").stdout
    assert "it is waiting-human, not done" in task.refused("wait", "--state", "done", "--timeout", "0.1")

    task.run("say", "Down.")
    task.merge()

    assert "-wrong\n+right\n" in task.run("diff").stdout
    assert "command: echo right > total.txt" in task.run("log").stdout
    with closing(following.stdout):
        followed = [json.loads(line) for line in following.stdout]
    assert followed == service.json("log", task.url)
    assert "is over" in task.refused("wait", "--state", "paused")


def test_tab_completes_tasks_and_stages(service):
    task = service.start(REST)

    def completions(line):
        words = {"_A2D2_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        return [each.partition(",")[2] for each in service.run(env=words).stdout.splitlines()]

    assert str(task.ref) in completions("a2d2 approve main")
    assert completions("a2d2 start x.md --stage to-") == ["to-spec", "to-tickets"]
    assert completions(f"a2d2 stage '{task.ref}' b") == ["build"]


def test_a_task_leaves_nothing_in_git_status_and_start_says_once_how_to_commit_its_documents(service, tmp_path):
    task = service.prepare(PROPOSE, stages=PLAN_THEN_ENGINEER)
    git(tmp_path, "clone", task.project.clone_url, "shop")
    checkout = tmp_path / "shop"

    first, second = (task.run("start", "--detach", cwd=checkout).stderr for _ in range(2))

    assert Path(task.until("waiting-human").review.document).is_relative_to(checkout)
    assert not git_line(checkout, "status", "--porcelain")
    assert "To commit them: true > .a2d2/.gitignore && git add .a2d2" in first
    assert "To commit them" not in second
