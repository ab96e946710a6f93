"""From an issue to a merged pull request."""

from pathlib import Path

import pytest

from tests.support.model.answers import call
from tests.support.product import DELIVER, FIX

PLAN = "## Plan\n\nWrite `right` to total.txt."


@pytest.mark.parametrize("provider", ["chat", "responses", "claude"])
def test_the_packaged_road_leads_from_an_issue_to_a_merged_pull_request(service, provider):
    task = service.prepare(
        call("ask_user_question", question="Which total?"),
        call("goto_stage", stage="implement", handoff=PLAN),
        call("bash", command="cat total.txt"),
        FIX,
        call("goto_stage", stage="code-review", handoff="Wrote it."),
        DELIVER,
        stages=None,
        provider=provider,
        workspace={"check": "grep -q right total.txt"},
    )

    assert f"the reviewer are both {task.route}" in task.run("start", "--detach").stderr
    assert task.until("waiting-human").question == "Which total?"
    task.run("say", "The grand one.")
    review = task.review("r1")
    assert (review.to, Path(review.document).read_text().strip()) == ("implement", PLAN)
    task.run("approve")
    clone = task.clone
    status = task.merge()

    first, answered, engineer, _, _, reviewer = task.model.requests
    assert "Totals are wrong" in first.messages[0].text
    assert first.last.startswith("Current stage: grill")
    assert "The grand one." in answered.last
    handoff, said, _ = (message.text for message in engineer.messages[-3:])
    assert handoff.startswith("Stage switched to implement")
    assert handoff.endswith(PLAN)
    assert "The grand one." in said
    assert PLAN in reviewer.text
    assert len({first.system, engineer.system, reviewer.system}) == 3

    (pull,) = task.project.pulls()
    assert (pull.title, pull.branch, pull.state) == ("Mend the total", "a2d2/issue-1", "merged")
    assert "Closes #1" in pull.body
    assert "`grep -q right total.txt` passed" in pull.body
    assert "for 6 model calls" in pull.body
    assert task.project.read("main", "total.txt") == b"right\n"
    assert (status.summary, status.spend.calls, clone.exists()) == ("It was wrong.", 6, False)
    assert status.spend.cached_tokens > 0
    assert task.document["state"] == "done"
    assert [each.get("handoffFrom") for each in task.document["sessions"]] == [
        None,
        *(each["id"] for each in task.document["sessions"][:2]),
    ]
