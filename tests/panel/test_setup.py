"""A task's set-up, as the terminal and the panel show it."""

import json

from playwright.sync_api import expect

from a2d2.adapters.journal import tables
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.journal.transcript import Epoch, Transcript
from a2d2.domain.environment.setup_log import SETUP_LOG, SetupLog
from a2d2.domain.task.states import State
from a2d2.domain.task.status import ReviewStatus
from a2d2.domain.transcript import Message, Reply
from a2d2.interfaces.cli.setup_output import unread_output
from a2d2.interfaces.cli.transcript import in_brief, in_full
from a2d2.interfaces.panel.rendering import task_url
from tests.panel.conftest import MARKUP, assert_no_markup
from tests.support.product import REST
from tests.support.tasks import NEW_TASK

OUTPUT = f"\x1b[32mFetching\x1b[0m 1%\r\x1b]0;title\x07Fetching 100%\r\n{MARKUP}\n"


def store(journal, assignment, text):
    journal.store(assignment.id, SETUP_LOG, SetupLog().extended(text).model_dump_json())


def converse(journal, assignment, name, text):
    journal.create_conversation(assignment.id, assignment.conversation_id(name), "")
    transcript = Transcript(journal, assignment.conversation_id(name), Epoch(1, 1))
    transcript.add_reply([Message(id="m", text="Go.")], Reply(route="chat/small", text=text), None, None)


def brief(log, position=0):
    return [row.plain.strip() for row in in_brief(unread_output(log, position, whole_lines=True))]


def test_following_shows_whole_lines_without_control_characters():
    assert brief(SetupLog(text=OUTPUT + "\x1b[3")) == ["│ Fetching 100%", f"│ {MARKUP}"]


def test_following_shows_little_of_a_flood_and_the_log_says_what_was_not_kept():
    log = SetupLog().extended("".join(f"{number:09}\n" for number in range(1000)))
    assert brief(log) == ["⋮ 000000992", *(f"│ 00000099{digit}" for digit in range(3, 10))]

    flood = log.extended("more\n" * 30_000)
    assert brief(flood, log.end) == ["⋮ more"]
    assert "50,000 characters" in in_full(unread_output(flood, log.end, whole_lines=True)).plain


def test_start_and_log_show_the_set_up_and_the_recipes_job_ahead_of_the_first_conversation(service):
    task = service.start(REST)
    assignment = task.rests(1).assignment
    journal = Journal.open(service.home, service.client.settings)
    store(journal, assignment, OUTPUT)
    converse(journal, assignment, "recipe", "It needs Redis.")

    log = task.run("log").stdout
    parts = ("═ Set-up ═", "│ Fetching 100%\n", "═ Repairing the recipe ═", "It needs Redis.", "═ Conversation 1 ═")
    assert sorted(parts, key=log.index) == list(parts)
    task.send("pause")
    followed = task.run("start", check=False).stderr
    assert followed.count("│ Fetching 100%") == followed.count("It needs Redis.") == 1
    assert "Fetching" not in task.run("log", "--conversation", "1").stdout
    task.send("end")
    lines = [json.loads(line) for line in task.run("log", "--json", "--follow").stdout.splitlines()]
    assert [(line["conversation"], line["kind"]) for line in lines[:4]] == [
        *((0, "setup"), (0, "message"), (0, "reply"), (1, "message"))
    ]


def test_the_panel_follows_a_set_up_and_folds_it_when_the_conversation_begins(service, visit, http):
    # A status that only the journal has stays as the test stores it.
    real = service.start(REST).rests(1)
    assignment = real.assignment.but(id="in-set-up", ref=real.assignment.ref.but(number=999))
    ref = assignment.ref
    status = real.but(assignment=assignment, workflow_id=ref.workflow_id, ref=str(ref), doing="Setting up")
    journal, saved = Journal.open(service.home, service.client.settings), NEW_TASK.but(assignment=assignment)
    journal.save(saved, status.but(state=State.RUNNING, reason=None))
    try:
        store(journal, assignment, OUTPUT)
        page = visit(service, task_url(status))
        expect(page.locator(".setup[open] pre")).to_have_text(f"Fetching 100%\n{MARKUP}")

        store(journal, assignment, OUTPUT + "Collecting a package\n" * 2000 + "No module named redis")
        converse(journal, assignment, "recipe", "It needs Redis.")
        expect(page.locator(".setup pre")).to_contain_text("No module named redis")
        expect(page.locator("#transcript")).to_contain_text("It needs Redis.")
        assert http.get(f"/api{task_url(status)}").json()["setup"]["cut"]
        expect(page.locator("#diff")).to_have_count(0)

        converse(journal, assignment, 1, "I have a plan.")
        review = ReviewStatus(id="r1", subject="switch", title="a move", to=None, document=None, recipe="Runs **tox**")
        journal.save(saved, status.but(doing=None, review=review, network_refusal="Refused example.org:443"))
        expect(page.locator(".plan strong")).to_have_text("tox")
        expect(page.locator("#figures")).to_contain_text("Refused example.org:443")
        expect(page.locator(".setup pre")).to_be_hidden()
        expect(page.locator("#cast a")).to_have_text(["Repairing the recipe", "Conversation 1"])
        assert_no_markup(page)
        shown = service.run("status", service.tasks[-1].project.issue_url(999)).stdout
        assert "Runs **tox**" in shown
        assert "Refused example.org:443" in shown
    finally:
        with journal.database.transaction() as connection:
            connection.execute(tables.tasks.delete().filter_by(workflow_id=status.workflow_id))
