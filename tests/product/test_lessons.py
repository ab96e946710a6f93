"""Lessons, from the terminal, the thread and the model to a later task."""

import re

from tests.support.model.answers import call, reply
from tests.support.product import DELIVER, FIX, PLAN_AND_BUILD, REST, SHOP
from tests.support.waiting import wait_until

TO_BUILD = call("goto_stage", stage="build")


def lessons(service, task):
    (listing,) = service.json("lessons", "--repo", f"{service.site.url}/{task.ref.repository}")
    return listing


def test_a_task_starts_with_what_writers_asked_to_remember_and_each_comment_counts_once(service):
    in_clone = call("bash", command="echo '- Planted.' >> .a2d2/lessons.md")
    files = SHOP | {".a2d2/lessons.md": "# Rules\r\n\r\n- Committed.\r\n"}
    task = service.prepare(in_clone, REST, REST, files=files)
    url = f"{service.site.url}/{task.ref.repository}"
    assert "Saved in" in service.run("remember", "--repo", url, "From the terminal.").stderr
    service.run("watch", url)
    task.comment("/a2d2 remember From a stranger.", by="stranger")
    assert task.reaction(task.comment("/a2d2 remember With no task.")) == "+1"
    service.run("watch", url, "--off")
    just_before = task.comment("/a2d2 remember Just before the start.")

    task.start().rests(2)
    assert task.reaction(just_before) == "+1"
    task.comment("/a2d2 remember From a stranger.", by="stranger")
    assert task.reaction(task.comment("/a2d2 remember With\r\na task. <!-- Hidden. -->")) == "+1"
    file = task.folder / "lessons.md"
    file.write_text(re.sub(r"- With no task.*\n", "", file.read_text()))
    assert task.reaction(task.comment("/a2d2 remember")) == "confused"
    task.posted("The lesson is empty")
    assert len(task.model.requests) == 2
    task.run("rotate", "--clear")
    task.until("waiting-human", lambda status: status.conversation.number == 2)
    task.run("say", "Go on.")
    task.rests(3)

    first, _, later = (request.text for request in task.model.requests)
    assert f"- With no task. (source: maintainer in {task.ref}, " in first
    expected = ["Committed.", "From the terminal.", "Just before the start.", "With a task."]
    assert [each["text"] for each in lessons(service, task)["lessons"]] == ["# Rules", *expected]
    assert [later.count(text) for text in expected] == [1] * 4
    assert not re.search(r"stranger\.|Hidden|Planted\.\n|Proposed lesson", later)


def test_the_model_proposes_from_a_rejection_and_a_review_and_a_writer_decides_after_the_merge(service):
    again = call("bash", command="echo better > total.txt")
    answers = [
        reply("Proposed lesson: Nobody asked.", TO_BUILD),
        reply("Proposed lesson: Plans name their tests.", TO_BUILD),
        reply("", FIX, DELIVER),
        reply("Proposed lesson: Never use `float`.", again, DELIVER),
    ]
    task = service.start(*answers, stages=PLAN_AND_BUILD, watch={"batch_seconds": 0})
    task.review("r1")
    task.run("reject", "Always name the tests.")
    task.review("r2")
    first = re.search(r"a2d2 lessons drop (\w+)", task.run("status").stderr)[1]
    assert f"/a2d2 keep {first}" in task.posted("Plans name their tests.\n```").body
    task.run("approve")
    pull = task.delivered().number
    task.project.review(pull, "request_changes", "We never use floats.")

    def on_pull(text):
        return wait_until(lambda: next((it.body for it in task.project.comments(pull) if text in it.body), None))

    second = re.search(r"/a2d2 keep (\w+)", on_pull("Keep this lesson"))[1]
    task.until("waiting-event", lambda status: status.kept == task.project.branches()[status.branch])
    task.merge()
    task.project.comment(pull, f"/a2d2 keep {first}", by="stranger")
    assert task.reaction(task.project.comment(pull, f"/a2d2 keep {second}")) == "+1"
    assert "Dropped: Plans name" in service.run("lessons", "drop", first).stderr

    assert "/a2d2 keep" not in on_pull("**Kept** by maintainer")
    listing = lessons(service, task)
    assert ([each["text"] for each in listing["lessons"]], listing["proposals"]) == (["Never use `float`."], [])
    assert ["Proposed lesson: RULE" in each.text for each in task.model.requests[:2]] == [False, True]
    assert len(task.model.requests) == 4
