import pexpect
import pytest

from a2d2.domain.forge.watches import watch_id
from tests.support.installed import COMMAND
from tests.support.people import git
from tests.support.product import REST
from tests.support.queues import Queued
from tests.support.waiting import wait_until


@pytest.fixture
def queued(service):
    queued = Queued(service)
    yield queued
    queued.close()


def test_labelled_issues_are_done_in_order_and_only_once_the_queue_is_started(queued, tmp_path):
    first, other, second = queued.issue("deliver"), queued.issue("deliver", labels=()), queued.issue("deliver")
    git(tmp_path, "clone", queued.project.clone_url, "checkout")

    saved = queued.run("set", "--label", "Ready", cwd=tmp_path / "checkout")
    assert "2 issues wait" in saved.stderr
    assert queued.states() == {first.number: "queued", second.number: "queued"}

    assert "can cost at most" in queued.run("start").stderr
    queued.started(first).merge()
    queued.started(second).delivered()
    assert first.status.assignment.started_at < second.status.assignment.started_at
    assert first.folder == tmp_path / "checkout" / ".a2d2"
    shown = queued.service.json("queue", "show", queued.url)
    assert [(item["ref"], item["group"]) for item in shown["items"]] == [
        (str(second.ref), "active"),
        (str(first.ref), "history"),
    ]

    queued.project.label(other.number, "ready")  # the watch rings, long before the period is up
    queued.started(other).delivered()
    assert str(other.ref) in queued.run("show").stdout


def test_a_task_that_waits_gives_up_its_slot_and_gets_it_back_ahead_of_new_issues(queued):
    asker, holder, later = queued.issue("rest"), queued.issue("hold"), queued.issue("hold")
    queued.begin()
    queued.started(holder).holds()

    asker.send("say", text="Now hold.")
    assert "free slot" in asker.until("waiting-event").reason
    queued.do("pause")
    holder.release()

    asker.holds()
    queued.do("start")
    assert queued.states()[later.number] == "queued"
    asker.release()
    queued.started(later).holds()


def test_none_starts_while_too_many_wait_and_an_ended_issue_never_runs_again(queued):
    first, second, third = (queued.issue("rest") for _ in range(3))
    queued.begin(max_waiting=1, concurrency=1)
    queued.started(first).until("waiting-human")
    queued.until(lambda view: view.status.stalled == 1)
    queued.do("refresh")
    assert queued.states() == {first.number: "waiting-human", second.number: "queued", third.number: "queued"}

    queued.run("end", str(second.number))
    queued.do("end", first.ref)
    queued.started(third).until("waiting-human")
    queued.do("refresh")

    assert queued.states() == {first.number: "ended", second.number: "ended", third.number: "waiting-human"}


def test_blocked_and_refused_issues_show_why_and_do_not_stall_the_rest(queued):
    blocker, blocked, plain = queued.issue("rest", labels=()), queued.issue("rest"), queued.issue("rest")
    queued.project.block(blocked.number, by=blocker.number)
    queued.do("set", {"labels": ["ready"]}, queued.path)
    queued.set_unchecked(model="nowhere/model")
    queued.do("start")
    refused = queued.until(lambda view: view.rows[-1].state == "refused").rows[-1]
    assert "nowhere" in refused.reason
    assert queued.states()[blocked.number] == "held"
    assert "refusing" in queued.service.run("queue", "show").stdout

    queued.do("set", {"model": None}, queued.path)
    queued.started(plain)
    queued.project.close_issue(blocker.number)
    queued.started(blocked)


def test_a_terminated_task_leaks_no_slot_and_a_removed_queue_holds_none_back(queued):
    asker, doomed, holder = queued.issue("rest"), queued.issue("hold"), queued.issue("hold")
    queued.begin()
    queued.started(doomed).holds()
    queued.service.complete(queued.service.temporal().get_workflow_handle(doomed.ref.workflow_id).terminate())
    doomed.release()
    queued.do("refresh")
    queued.started(holder).holds()
    asker.send("say", text="Now hold.")
    asker.until("waiting-event")

    queued.do("remove")

    asker.holds()
    assert "has no queue" in queued.run("show", check=False).stderr


def test_a_subtask_takes_its_turn_for_the_slot_that_its_parent_gives_up(queued):
    parent = queued.issue("split")
    queued.begin()
    (subtask,) = queued.started(parent).until("waiting-event", lambda status: status.subtasks).subtasks

    queued.started(queued.task(subtask.number)).holds()

    assert queued.until(lambda view: len(view.rows) == 2).status.slots_held == 1


def test_a_source_that_cannot_be_read_changes_nothing_and_is_tried_again(queued):
    waiting = queued.issue("rest")
    queued.do("set", {"labels": ["ready"]}, queued.path)
    queued.project.call("PATCH", "", {"has_issues": False})

    refusal = queued.run("refresh", check=False)

    assert (refusal.returncode, queued.states()) == (1, {waiting.number: "queued"})
    assert "tries again by itself" in refusal.stderr
    queued.project.call("PATCH", "", {"has_issues": True})
    queued.until(lambda view: view.status.error is None)


def test_a_mistake_creates_no_queue_and_a_bad_signal_harms_none(queued):
    assert "no repository" in queued.service.run("queue", "set", f"{queued.url}-typo", check=False).stderr
    assert "concurrency" in queued.run("set", "--concurrency", "0", check=False).stderr
    assert "unknown provider" in queued.run("set", "--model", "nowhere/model", check=False).stderr
    assert "ANTHROPIC_API_KEY" in queued.run("set", "--model", "anthropic/claude-opus-5-5", check=False).stderr
    assert "cannot be left out" in queued.run("set", "--exclude", "wontfix", check=False).stderr
    assert queued.do("find") is None

    queued.do("set", {"concurrency": 2}, queued.path)
    for name, argument in ("set", {"changes": {"concurrency": -1}}), ("start", [1]), ("need", 3), ("begin", None):
        queued.service.complete(queued.handle.signal(name, argument))

    assert queued.do("refresh") == "done"
    assert (queued.view.status.state, queued.view.status.settings.concurrency) == ("paused", 2)


def test_a_queue_with_no_filter_asks_a_person_first_and_tells_a_script(queued):
    issues = [queued.issue("rest") for _ in range(3)]
    queued.project.block(issues[2].number, by=issues[0].number)
    left_out = f"#1, #{issues[0].number} {issues[1].number}"
    summary = queued.run("set", "--exclude", left_out, "--model", "ollama/unheard-of").stderr
    assert "ollama/unheard-of has no known price" in summary
    assert "$" not in summary

    options = {"env": queued.service.env, "timeout": 60, "encoding": "utf-8"}
    with pexpect.spawn(str(COMMAND), ["queue", "start", queued.url], **options) as screen:
        screen.expect(r"every open issue.*: 1 now.*Take them all")
        screen.sendline("")
        screen.expect("Nothing was changed")
    assert queued.view.status.state == "paused"

    assert "whoever opened it: 1 now" in queued.run("start").stderr
    assert (queued.view.status.state, queued.states()) == ("running", {issues[2].number: "held"})


def test_a_removed_queue_ends_the_watch_that_only_it_needed(queued):
    watch = queued.service.temporal().get_workflow_handle(watch_id(queued.source.key))
    queued.do("set", {"labels": ["ready"]}, queued.path)
    assert not queued.service.complete(watch.describe()).close_time

    queued.do("remove")

    wait_until(lambda: queued.service.complete(watch.describe()).close_time)


def test_a_queues_tasks_take_its_models_by_role_and_its_token_target(queued):
    task, other = queued.issue("rest"), queued.service.model_server.add(lambda _: REST)
    route = f"chat/{other.name}"
    assert "unknown provider" in queued.run("set", "--reviewer-model", "nowhere/x", check=False).stderr
    assert "rotate_tokens" in queued.run("set", "--rotate-tokens", "many", check=False).stderr

    queued.run("set", "--label", "ready", "--model", task.route, "--ceo-model", route, "--rotate-tokens", "90000")
    assert "hand off at 90,000 tokens" in " ".join(queued.run("show").stdout.split())
    queued.do("start")
    talk = queued.started(task).until("waiting-human").conversation
    assert (talk.model, talk.rotate_tokens, len(other.requests), len(queued.model.requests)) == (route, 90_000, 1, 0)

    task.send("set", model=task.route)
    task.until(holds=lambda status: status.conversation.model == task.route)
