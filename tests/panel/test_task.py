"""Whole tasks, followed and steered in a browser."""

import json
from pathlib import Path

from playwright.sync_api import expect

from a2d2.adapters.service.record import running
from a2d2.interfaces.panel.rendering import task_url
from tests.panel.conftest import MARKUP, assert_no_markup, overview_row, press
from tests.support.model.answers import call, reply, say
from tests.support.product import DELIVER, FIX, HANDOFF, HOLD, PLAN_AND_BUILD, REST

PLAN, BUILD = PLAN_AND_BUILD
TWO_ROLES = [PLAN | {"edits": True}, BUILD | {"role": "engineer"}]


def to_build(handoff):
    return call("goto_stage", stage="build", handoff=handoff)


def open_menu(page, name):
    page.locator("#controls summary", has_text=name).click()


def state(page):
    return page.locator("#heading [data-state]")


def test_a_person_takes_a_task_from_its_question_to_its_end(service, visit):
    question = call("ask_user_question", question="Round **up** or down?")
    plans = to_build("# Plan A"), to_build("# Plan B\n\n- [ ] Round once")
    answers = question, FIX, *plans, HOLD, REST, HANDOFF, say("I rounded down.")
    task = service.start(*answers, stages=TWO_ROLES, title="Round the total")
    page = visit(service)
    page.on("dialog", lambda dialog: dialog.accept())
    overview_row(page, "needs-you", task).get_by_role("link", name="Round the total").click()

    expect(page.locator("#next strong")).to_have_text("up")
    page.get_by_label("Your answer").fill("Down.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".plan h1")).to_have_text("Plan A")
    expect(page.locator(".review .added td")).to_have_text("right")
    assert "Down." in task.model.requests[1].last

    page.get_by_label("Feedback").fill("Round only once.")
    press(page, "Send feedback")
    expect(page.locator(".plan h1")).to_have_text("Plan B")
    assert "Round only once." in task.model.requests[3].last

    press(page, "Edit")
    editor = page.get_by_label("The document")
    editor.fill("# Plan C")
    Path(task.status.review.document).write_text("# Plan B, edited elsewhere")
    press(page, "Approve with edits")
    expect(page.locator("#notice")).to_contain_text("The file has changed")
    expect(editor).to_have_value("# Plan C")
    press(page, "Discard edits")
    press(page, "Edit")
    expect(editor).to_have_value("# Plan B, edited elsewhere")
    editor.fill("# Plan C\n\nMind the cents.")
    press(page, "Approve with edits")
    assert "# Plan C\n\nMind the cents." in task.asked(5).text
    expect(page.locator("#road [aria-current]")).to_contain_text("build")
    expect(page.locator("#next")).to_contain_text("touch ~/held")

    task.holds()
    press(page, "Pause")
    expect(page.locator("#receipts li").first).to_contain_text("pause")
    expect(state(page)).to_have_text("Running")
    task.release()
    expect(state(page)).to_have_text("Paused")
    press(page, "Resume")
    expect(state(page)).to_have_text("Your turn")

    open_menu(page, "Model")
    page.get_by_label("Hand off at").fill("90000")
    press(page, "Change")
    expect(page.locator("#gauge")).to_contain_text("90K")
    open_menu(page, "Rotate")
    page.get_by_label("Let me review").check()
    press(page, "Hand off")
    expect(page.locator(".plan")).to_contain_text(HANDOFF.text)
    expect(page.locator(".plan")).not_to_contain_text("a2d2:summary")
    press(page, "Approve")
    expect(page.locator("#transcript h2").first).to_have_text("Conversation 3")

    task.rests(7)
    press(page, "End")
    expect(state(page)).to_have_text("Ended")
    page.get_by_role("link", name="Conversation 1").click()
    expect(page.locator(".person").first).to_contain_text("Down.")
    page.locator("#chat-text").fill("What did you do?")
    press(page, "Ask on the side")
    expect(page.locator("#side-reply .markdown")).to_have_text("I rounded down.")


def test_markup_stays_text_wherever_it_comes_from(service, visit):
    links = "[run](javascript:alert(3)) ![pixel](http://127.0.0.1:1/pixel.png)"
    shout = reply(f"{MARKUP} {links}", call("bash", command=f"echo '{MARKUP}' | tee '<i>.txt'"))
    task = service.start(REST, shout, to_build(f"{MARKUP} {links}"), stages=TWO_ROLES, title=MARKUP, body=MARKUP)
    task.rests(1)
    page, overview = visit(service, task), visit(service)
    task.comment(f"/a2d2 say {MARKUP}")

    for place in ".plan .markdown", "#heading h1", ".said", "#diff":
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator(".result").filter(has_text=MARKUP)).to_have_count(1)
    expect(page.locator(".person")).to_contain_text("<script>alert(1)</script>")
    press(page, "Edit")
    assert MARKUP in page.get_by_label("The document").input_value()
    expect(overview_row(overview, "needs-you", task)).to_contain_text(MARKUP)
    assert_no_markup(page)
    assert_no_markup(overview)


def test_typed_text_and_the_scroll_position_outlast_updates_and_a_restart(own_service, visit):
    essay = "\n\n".join(f"Thought {number}." for number in range(60))
    task = own_service.start(reply(essay, HOLD), reply("Next thought.", REST), reply("Back again.", REST))
    task.holds()
    assert running(own_service.home).pids.panel is None
    page = visit(own_service, task)
    page.get_by_label("Message", exact=True).last.fill("Half a sent")
    page.locator(".use summary", has_text="touch ~/held").click()
    landmark = page.get_by_text("Thought 20.")
    landmark.evaluate("line => line.scrollIntoView({block: 'center'})")
    place = landmark.bounding_box()["y"] - page.locator(".scroller").bounding_box()["y"]

    task.release()
    expect(page.locator("#transcript")).to_contain_text("Next thought.")
    own_service.run("down")
    expect(page.locator("#trouble")).to_be_visible()
    own_service.run("up")
    task.send("say", text="Go on.")

    expect(page.locator("#transcript")).to_contain_text("Back again.")
    expect(page.locator("#trouble")).to_be_hidden()
    expect(page.locator("#chat-text")).to_have_value("Half a sent")
    expect(page.locator(".use[open]")).to_contain_text("released")
    assert abs(landmark.bounding_box()["y"] - page.locator(".scroller").bounding_box()["y"] - place) < 2


def test_advice_and_moves_fill_the_message_box_and_are_carried_out_only_once_confirmed(service, visit):
    moves = [{"move": "continue", "message": "Add a test.", "reason": "Untested."}, {"move": "clear"}]
    opinion = {"position": "road", "summary": "Half way.", "stage_finished": False, "next_stage": None}
    goal = call("focus_task", description="Find the rounding")
    advice = say(json.dumps(opinion | {"suggestions": moves}))
    task = service.start(goal, REST, advice, REST, REST, tools={"bootstrap": False})
    task.rests(2)
    page = visit(service, task)

    page.get_by_label("The top goal's conclusion").fill("It is in total.txt.")
    press(page, "Complete")
    expect(page.locator("#focus .success")).to_contain_text("It is in total.txt.")
    press(page, "Ask what to do next")
    moves, box = page.locator("#moves"), page.locator("#chat-text")
    expect(moves.get_by_role("button")).to_have_text(["Continue", "Clear", "Subagent", "Compact"])
    box.fill("Mine.")
    press(moves, "Continue")
    press(page.locator(".suggestion", has_text="Untested."), "Use this")
    expect(box).to_have_value("Mine.\n\nAdd a test.")
    press(page, "Cancel")
    expect(box).to_have_value("Mine.")
    press(page.locator(".suggestion", has_text="Untested."), "Use this")
    box.fill("Add two tests.")
    press(page, "Do this")

    assert "Add two tests." in task.asked(4).last
    expect(box).to_have_value("")
    task.rests(4)
    press(moves, "Clear")
    press(page, "Do this")
    status = task.until(holds=lambda status: status.conversation.number == 2)
    assert [receipt.command for receipt in status.receipts] == ["say", "rotate"]


def test_the_page_shows_what_a2d2_found_out_about_the_tests(service, visit):
    weak = call("bash", command="echo right > total.txt; echo true > 'tests/test_<b>.sh'; rm tests/test_gone.py")
    strong = call("bash", command="echo 'grep right total.txt' > 'tests/test_<b>.sh'")
    files = {
        "total.txt": "wrong\n",
        "tests/test_old.sh": "true\n",
        "tests/test_gone.py": "def test_gone():\n    pass\n",
    }
    check = {"check": 'for test in tests/test_*.sh; do sh "$test" || exit 1; done'}
    answers = weak, DELIVER, DELIVER, strong, DELIVER
    task = service.start(*answers, files=files, workspace=check)
    page = visit(service, task)
    card = page.locator("#evidence")

    expect(card.locator(".badge")).to_have_text("not proved")
    expect(card.locator("code")).to_contain_text(["tests/test_<b>.sh", "test_gone"])
    task.delivered()
    page.locator("#chat-text").fill("Test it properly.")
    press(page, "Send")
    expect(card.locator(".badge")).to_have_text("proved")
    expect(card).to_contain_text("tests fail without it")


def test_a_program_steers_through_the_api_and_only_the_open_review_counts(service, http):
    task = service.start(to_build("Plan A"), to_build("Plan B"), REST, stages=TWO_ROLES)
    task.review("r1")
    here = f"/api{task_url(task.status)}"

    def send(**request):
        return http.post(f"{here}/commands", json=request)

    first = http.get(f"{here}/draft?review=r1").json()
    assert send(command="reject", review="r1", text="Smaller.").json()["progress"] == "done"
    task.review("r2")
    assert "was replaced" in send(command="approve", review="r1").json()["detail"]
    assert send(command="approve", review="r1", document="Plan Z", revision=first["revision"]).status_code == 409
    assert send(command="approve", reveiw="r1").status_code == 422
    assert http.get(f"{here}/commands?command=approve").status_code == 405
    assert http.get(f"{here}9").status_code == http.get(f"{task_url(task.status)}9").status_code == 404

    shown = http.get(here).json()
    assert (shown["under_review"].strip(), shown["task"]) == ("Plan B", task.status.public())
    assert service.site.token("bot") not in json.dumps(shown)
