"""What a conversation is told, so that it need not find it out again."""

from tests.support.model.answers import call, reply
from tests.support.product import DELIVER, SHOP

PROJECT = SHOP | {
    "prices.txt": "4\n",
    "agents.md": "\ufeffRound half up.\r\n\r\nAlways.\r\n",
    ".github/PULL_REQUEST_TEMPLATE.md": "## Risk\n",
    "tests/test_old.sh": "test -f total.txt\n",
}
CHECK = "for test in tests/test_*.sh; do sh $test || exit 1; done"


def test_each_conversation_on_the_packaged_road_starts_with_what_the_others_found(service):
    build = "echo right > total.txt; echo 'grep right total.txt' > tests/test_new.sh"
    verdict = {"criterion": 1, "passed": True, "evidence": "I saw it myself."}
    task = service.start(
        call("bash", command="sed -n 1p ./prices.txt; cat nonesuch.txt /etc/hostname"),
        reply(
            "",
            call("work_organize", goal="A right total", criteria=["The total is right"]),
            call("goto_stage", stage="implement", handoff="Write the right total.", notes="There is no linter."),
        ),
        reply(
            "",
            call("bash", command=build),
            call("work_report", summary="Built.", verdicts=[verdict]),
            call("goto_stage", stage="code-review", handoff="Built it."),
        ),
        DELIVER,
        files=PROJECT,
        default_branch="trunk",
        stages=None,
        reviews="never",
        workspace={"check": CHECK},
    )
    status = task.until("waiting-event", lambda status: status.pull_request)

    first, second, engineer, reviewer = task.model.requests
    assert (status.spend.calls, status.pending_events) == (4, 0)
    assert "origin/trunk" in first.text
    assert "Round half up" not in first.text
    assert "Round half up.\n\nAlways." in second.last
    assert "- prototype" in first.text
    assert "- prototype" not in engineer.text + reviewer.text

    assert "looked at these files: prices.txt\n" in engineer.text
    assert "There is no linter." in engineer.text
    assert engineer.text.count("Write the right total.") == 1
    assert not [each for each in engineer.messages if "the right total." in each.text and "linter." in each.text]

    told = ("Write the right total.", "-wrong\n+right", "tests fail without it: `tests/test_new.sh`", "## Risk")
    assert [text for text in told if text not in reviewer.text] == []
    assert "changed these files: tests/test_new.sh, total.txt" in reviewer.text
    assert "1. The total is right" in reviewer.text
    assert "I saw it myself." not in reviewer.text
    assert "## Specification" not in reviewer.text
