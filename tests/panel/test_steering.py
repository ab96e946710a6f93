"""What a task's page sends is what the person meant: once, for what they saw, and with nothing lost."""

from pathlib import Path

from playwright.sync_api import expect

from a2d2.config.files import LIMIT_BYTES
from a2d2.domain.task.commands import TEXT_LIMIT
from tests.panel.conftest import press
from tests.panel.test_task import TWO_ROLES, open_menu, state, to_build
from tests.support.model.answers import call, reply, say
from tests.support.product import FIX, HANDOFF, PLAN_AND_BUILD, REST


def ask(question):
    return call("ask_user_question", question=question)


def stale(page):
    """Cuts the page off from live updates."""
    page.route("**/live/**", lambda route: route.abort())
    page.reload()
    return page


def lose_the_next_reply(page, path):
    page.route(f"**/{path}", lambda route: (route.fetch(), route.abort()), times=1)


def notice(page):
    return page.locator("#notice")


def commands(task):
    return [receipt.command for receipt in task.status.receipts]


def test_text_counts_only_for_the_question_or_review_that_the_page_showed(service, visit):
    task = service.start(ask("First?"), ask("Second?"), to_build("Plan A"), REST, stages=TWO_ROLES)
    task.rests(1)
    old, typing = stale(visit(service, task)), visit(service, task)
    typing.get_by_label("Your answer").fill("Half an answer")
    typing.locator("#chat-text").fill("Meant for the first")
    task.send("say", text="One.")

    expect(typing.locator("#next")).to_contain_text("Second?")
    expect(typing.locator("#next textarea")).to_have_value("")
    expect(typing.get_by_label("Your answer to: First?")).to_have_value("Half an answer")
    press(typing, "Discard")
    expect(typing.locator(".unsent")).to_have_count(0)
    typing.reload()
    expect(typing.locator("#chat .changed")).to_be_visible()
    press(typing, "Send")
    expect(notice(typing)).to_contain_text("is no longer open, so your text counts as a message")
    expect(typing.locator("#chat .changed")).to_be_hidden()
    old.locator("#next textarea").fill("Late.")
    press(old, "Answer")
    expect(notice(old)).to_contain_text("Question q2 is still open")
    assert task.status.question == "Second?"

    open_menu(typing, "Stage")
    typing.get_by_label("Switch to").select_option("build")
    task.send("say", text="Two.")
    review = task.review("r1")
    old.locator("#chat-text").fill("Is it going well?")
    press(old, "Send")
    expect(notice(old)).to_contain_text("Review r1 is still open")
    assert task.status.review == review
    expect(typing.locator("#stage-form .changed")).to_be_visible()
    with typing.expect_request("**/commands") as sent:
        press(typing, "Switch")
    assert "review=&" in f"{sent.value.post_data}&"


def test_nothing_meant_for_one_run_reaches_the_next_unless_it_is_sent_again(service, visit):
    task = service.start(to_build("Plan A"), to_build("Plan B"), stages=TWO_ROLES)
    task.review("r1")
    old, typing = stale(visit(service, task)), visit(service, task)
    typing.locator("#chat-text").fill("Mind the cents.")
    task.run("end")
    review = task.start("--again").review("r2")

    press(old, "Approve")
    expect(notice(old)).to_contain_text("meant for another run")
    expect(typing.locator(".plan")).to_contain_text("Plan B")
    press(typing, "Send")
    expect(notice(typing)).to_contain_text("meant for another run")
    assert commands(task) == []
    press(typing, "Send")
    expect(typing.locator("#chat-text")).to_have_value("")
    assert (task.status.review, commands(task)) == (review, ["say"])


def test_a_submission_counts_once_when_pressed_twice_or_sent_again_after_a_lost_reply(service, visit):
    goals = [call("focus_task", description=name) for name in ("Outer", "Inner")]
    task = service.start(*goals, ask("First?"), ask("Second?"), REST, REST, tools={"bootstrap": False})
    task.rests(3)
    page = visit(service, task)
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))

    page.get_by_label("Your answer").fill("One.")
    page.keyboard.press("Control+Enter")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#next")).to_contain_text("Second?")
    expect(notice(page)).to_contain_text("The model gets your answer")
    expect(page.locator("#next")).to_be_focused()
    expect(page.locator(".unsent")).to_have_count(0)
    assert (len(posts), commands(task)) == (1, ["say"])
    assert task.status.receipts[0].id == posts[0].headers["idempotency-key"]

    lose_the_next_reply(page, "focus")
    page.get_by_label("The top goal's conclusion").fill("Found.")
    press(page, "Complete")
    expect(notice(page)).to_contain_text("did not answer")
    press(page, "Complete")
    expect(notice(page)).to_contain_text("The model sees it")
    expect(page.locator("#focus .success")).to_have_count(1)

    task.send("say", text="Two.")
    expect(state(page)).to_have_text("Your turn")
    lose_the_next_reply(page, "commands")
    page.locator("#chat-text").fill("Go on.")
    press(page, "Send")
    expect(notice(page)).to_contain_text("did not answer")
    page.reload()
    press(page, "Send")
    expect(page.locator("#chat-text")).to_have_value("")
    assert commands(task) == ["say"] * 3


def test_words_alone_never_decide_a_review(service, visit):
    task = service.start(to_build("Plan A"), say("Because it is **small**."), REST, stages=TWO_ROLES)
    review = task.review("r1")
    page = visit(service, task)

    press(page, "Send feedback")
    expect(notice(page)).to_contain_text("Write what to change first")
    press(page, "Edit")
    expect(page.get_by_label("The document")).to_be_focused()
    with page.expect_response("**/commands"):
        press(page, "Send feedback")
    expect(notice(page)).to_contain_text("Write what to change first")
    press(page, "Discard edits")
    page.get_by_label("Feedback").fill("Looks good.")
    page.keyboard.press("Control+Enter")
    expect(notice(page)).to_contain_text("Nothing was sent")

    press(page, "Pause")
    expect(page.locator("#next")).to_contain_text("To go on: “Resume”")
    expect(page.locator("#controls")).to_be_focused()
    page.locator("#chat-text").fill("Why this plan?")
    press(page, "Ask on the side")
    expect(page.locator("#side-reply strong")).to_have_text("small")
    expect(page.locator("#side-reply")).to_contain_text("Why this plan?")
    expect(page.locator("#cast")).to_contain_text("Side reply 1")
    assert (task.status.review, commands(task)) == (review, ["pause", "say"])

    press(page, "Resume")
    expect(state(page)).to_have_text("Review")
    press(page, "Approve")
    expect(page.locator("#transcript")).to_contain_text("Looks good.")
    expect(page.locator("#next")).to_be_focused()
    expect(page.locator("main")).not_to_contain_text(f"a2d2 say {task.ref}")
    press(page.locator("#side-reply"), "Close")
    expect(page.locator("#side-reply")).to_be_hidden()
    expect(page.locator("#chat-text")).to_be_focused()


def test_edits_and_messages_are_kept_until_they_are_sent(service, visit):
    task = service.start(to_build("Plan A"), to_build("Plan B"), REST, HANDOFF, REST, stages=TWO_ROLES)
    task.review("r1")
    page = visit(service, task)
    editor, feedback, chat = (
        page.get_by_label("The document"),
        page.locator(".review footer textarea"),
        page.locator("#chat-text"),
    )
    press(page, "Edit")
    typed = {editor: "Plan A, improved", feedback: "A note", chat: "A message"}
    for box, text in typed.items():
        box.fill(text)

    for leave in (
        lambda: page.get_by_role("link", name="Conversation 1").click(),
        lambda: (page.get_by_role("link", name="Overview").click(), page.go_back()),
        page.reload,
    ):
        leave()
        for box, text in typed.items():
            expect(box).to_have_value(text)
    Path(task.status.review.document).write_text("Plan A, edited elsewhere")
    page.reload()
    press(page, "Approve with edits")
    expect(notice(page)).to_contain_text("The file has changed")

    task.send("reject", text="Again.")
    expect(page.locator(".plan")).to_contain_text("Plan B")
    expect(page.get_by_label("Your edits to")).to_have_value("Plan A, improved")
    expect(page.get_by_label("Your feedback on")).to_have_value("A note")
    expect(feedback).to_have_value("")
    expect(chat).to_have_value("A message")

    press(page, "Edit")
    editor.fill(" \n")
    press(page, "Approve with edits")
    expect(notice(page)).to_contain_text("Not done The document is empty")
    plan = "计划" * 3750
    editor.fill(plan)
    press(page, "Approve with edits")
    assert plan in task.asked(3).text
    expect(notice(page)).to_contain_text("Approved")
    expect(page.locator(".unsent")).to_have_count(2)


def test_a_specification_can_be_edited_and_a_handoff_rewritten_even_after_a_refusal(service, visit):
    specification = reply("Round once.", call("goto_stage", stage="build"))
    task = service.start(specification, REST, HANDOFF, REST, stages=PLAN_AND_BUILD)
    task.review("r1")
    page = visit(service, task)
    editor = page.get_by_label("The document")

    press(page, "Edit")
    expect(editor).to_have_value("Round once.")
    editor.fill("Never round.")
    press(page, "Approve with edits")
    assert "Never round." in task.asked(2).text

    task.rests(2)
    task.send("rotate", hold=True)
    file = Path(task.review("r2").document)
    written = file.read_text()
    expect(page.locator(".plan")).to_contain_text(HANDOFF.text)
    press(page, "Edit")
    editor.fill(damaged := written.replace("version: 2", "version: 3"))
    press(page, "Approve with edits")
    expect(notice(page)).to_contain_text("Not done Nothing was approved")
    assert (editor.input_value(), file.read_text()) == (damaged, written)
    editor.fill("Forget the total. Mend the tax.")
    press(page, "Approve with edits")
    expect(notice(page)).to_contain_text("Approved")
    task.until("waiting-human", lambda status: status.conversation.number == 2)
    task.send("say", text="Go.")
    assert "Forget the total. Mend the tax." in task.asked(4).text


def test_whatever_a_document_or_a_message_may_hold_is_accepted_and_more_is_refused_and_kept(service, visit):
    task = service.start(to_build("Plan A"), REST, stages=TWO_ROLES)
    file = Path(task.review("r1").document)
    page = visit(service, task)
    press(page, "Edit")
    editor, feedback = page.get_by_label("The document"), page.get_by_label("Feedback")

    def paste(box, text):
        # Laying out a megabyte takes the browser many seconds.
        box.evaluate("(box, text) => { box.style.display = 'none'; box.value = text }", text)

    most = "计" * (LIMIT_BYTES // 3)
    for document, note, refusal in (
        (most * 2, "", "A document holds 1,024 KiB at most"),
        (most + "计", "", "the limit is 1,048,576"),
        (most, "😀" * (TEXT_LIMIT + 1), "20000 characters"),
    ):
        paste(editor, document)
        paste(feedback, note)
        press(page, "Dismiss")
        expect(notice(page)).to_contain_text(refusal)
        assert (editor.input_value(), feedback.input_value(), file.read_text().strip()) == (document, note, "Plan A")

    paste(feedback, "😀" * TEXT_LIMIT)
    press(page, "Dismiss")
    expect(notice(page)).to_contain_text("Dismissed the review")


def test_a_budget_stop_offers_what_helps_and_reports_what_happened(service, visit):
    task = service.start(FIX, REST, budget={"task_calls": 1})
    task.until("blocked")
    page = visit(service, task)

    expect(page.locator("#next h2")).to_have_text("Budget reached")
    expect(page.locator("#next")).to_contain_text("1 model call")
    expect(page.locator("#recover")).to_have_count(0)
    press(page, "Resume")
    expect(notice(page)).to_contain_text("Not done The task tried again, and is still stopped.")
    page.locator("#chat-text").fill("Be brief.")
    press(page, "Send")
    expect(notice(page)).to_contain_text("Saved The message is kept")
    expect(page.locator("#chat-text")).to_have_value("")
    expect(page.locator("body")).not_to_contain_text("a2d2 resume")

    task.configure(budget={"daily_usd": 0.000001})
    page.get_by_label("The most model calls").fill("5")
    press(page, "Resume")
    expect(page.locator("#next h2")).to_have_text("Daily limit reached")
    expect(notice(page)).to_contain_text("still stopped")
    press(page, "Pause")
    expect(page.locator("#next")).to_contain_text("Paused by")
    press(page.locator("#controls"), "Resume")
    expect(notice(page)).to_contain_text("still stopped")
    expect(page.locator("#next h2")).to_have_text("Daily limit reached")
    task.configure(budget={"daily_usd": None})
    press(page, "Resume")
    assert "Be brief." in task.asked(2).text
