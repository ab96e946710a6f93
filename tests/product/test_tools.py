"""What the model is offered and when; skills, MCP servers and the focus stack."""

import json
import sys

import yaml

from a2d2.adapters.mcp_servers import offered_name
from tests.adapters.test_mcp_servers import SERVER
from tests.support.model.answers import call, reply, say
from tests.support.product import HANDOFF, PLAN_AND_BUILD, REST, SHOP
from tests.support.waiting import wait_until

BOOTSTRAP = ["bash", "str_replace_editor"]
LOOK = call("bash", command="ls")
ROTATE = call("task_runtime", action="rotate")


def results(request):
    return [message.text for message in request.messages if message.role == "tool"]


def test_a_conversation_bootstraps_and_unlocks_and_its_successor_begins_again(service):
    task = service.start(
        call("bash"),
        call("dev_tool_search", query="grep glob"),
        reply(
            "",
            call("write", path="new é.txt", file_text="-it's right\n"),
            call("edit", path="total.txt", old_str="wrong", new_str="right"),
            call("bash", command="rm old.txt"),
            call("read", path="total.txt"),
            call("grep", pattern="-IT'S|^right", ignore_case=True),
            call("glob", pattern="**/*.txt"),
            call("grep", pattern="nowhere"),
        ),
        ROTATE,
        HANDOFF,
        LOOK,
        REST,
        files=SHOP | {"AGENTS.md": "Use tabs.\n", "old.txt": "old\n"},
    )
    task.rests(7)

    first, resident, unlocked, worked, handoff, successor, promoted = task.model.requests
    assert first.tools == BOOTSTRAP
    assert {"goto_stage", "focus_task", "dev_tool_search", "skill_search", "skill_load"} <= set(resident.tools)
    assert unlocked.tools == worked.tools == handoff.tools == [*resident.tools, "grep", "glob"]
    assert results(worked)[-4:] == [
        "     1\tright",
        "new é.txt:1:-it's right\ntotal.txt:1:right",
        "new é.txt\ntotal.txt",
        "Nothing matches.",
    ]
    assert successor.tools == [*BOOTSTRAP, "read", "write", "edit"]
    assert promoted.tools == successor.tools + resident.tools[2:]
    told = [request.text.count("Use tabs.") for request in task.model.requests]
    assert told == [0, 1, 1, 1, 1, 0, 1]


def test_a_skill_comes_with_its_stage_or_the_handoff_or_on_request_and_guidance_comes_once(service):
    skills = {
        ".agents/skills/plan/SKILL.md": "Plan {small}. See [more](more.md).",
        ".agents/skills/plan/more.md": "Then smaller.",
        ".agents/skills/handoff/SKILL.md": "Hand off in verse.",
        ".agents/skills/money/SKILL.md": "---\ndescription: Rounding prices.\n---\nUse decimals.",
    }
    search, load = call("skill_search", query="round a price"), call("skill_load", name="money")
    task = service.start(
        reply("", search, load, call("skill_load", name="tax")),
        call("goto_stage", stage="build"),
        LOOK,
        ROTATE,
        HANDOFF,
        REST,
        files=SHOP | skills,
        stages=PLAN_AND_BUILD,
        reviews="never",
        stage_guidance={"text": "Leave {{stage_current}} for {{stage_targets}}.", "after_tokens": 1},
    )
    task.rests(6)

    first, second, *_, handoff, _ = task.model.requests
    assert first.last.startswith("Current stage: plan")
    assert first.last.index("Plan {small}.") < first.last.index("Then smaller.")
    found, loaded, missing = results(second)
    assert found.endswith("\n- money: Rounding prices.")
    assert loaded.endswith(skills[".agents/skills/money/SKILL.md"])
    assert missing == "There is no skill `tax`. The skills are: handoff, money, plan."
    guidance = [message.text for message in handoff.messages if message.text.startswith("Leave ")]
    assert guidance == ["Leave plan for build.", "Leave build for plan."]
    assert handoff.last.startswith("Write the handoff")
    assert handoff.last.endswith("Hand off in verse.")
    (file,) = (task.folder / "handoffs").glob("*.md")
    assert yaml.safe_load(file.read_text().split("---")[1])["skillSource"] == ".agents/skills/handoff/SKILL.md"


def test_the_focus_stack_passes_to_a_successor_and_a_person_can_change_it(service):
    goals = [call("focus_task", description=goal) for goal in ("Round totals", "Find the cause", "Read cart.py", " ")]
    task = service.start(
        reply("", *goals, call("focus_complete", conclusion="Floats")),
        ROTATE,
        HANDOFF,
        REST,
        call("read_focus"),
        REST,
        say("Nothing is left."),
    )
    task.rests(4)
    assert "is blank" in results(task.asked(2))[-2]
    assert results(task.asked(2))[-1] == "Your goal now, at depth 2: Find the cause"
    assert "Round totals" not in task.asked(4).text

    assert "- Round totals (active)" in task.run("focus", "done", "A rounding bug").stdout
    task.send("say", text="Go on.")
    task.rests(6)

    assert "- Find the cause: A rounding bug\n- Read cart.py: Floats" in task.asked(6).last
    cleared = json.loads(task.run("focus", "clear", "--json").stdout)
    assert (cleared["stack"], len(cleared["history"])) == ([], 3)
    task.send("pause")
    task.send("say", text="What is left?")
    assert task.asked(7).tools == task.asked(6).tools


def test_an_mcp_tool_stays_unlocked_through_a_kill_and_is_never_called_twice(service, tmp_path):
    stock = {"command": [sys.executable, str(SERVER), str(tmp_path)], "env": ["STOCK_KEY"]}
    service.configure(service.settings | {"mcp_servers": {"stock": stock, "gone": {"command": ["false"]}}})
    service.save_secret("STOCK_KEY", "the-warehouse-key")
    reserve = offered_name("stock", "items.reserve")
    task = service.start(
        call("dev_tool_search", query="warehouse"),
        reply("", call(reserve, item="nut"), call("mcp__stock__key"), call("mcp__gone__x"), call("mcp__stock__order")),
        REST,
        files=SHOP | {"CLAUDE.md": "Use tabs.\n"},
    )
    wait_until((tmp_path / "orders").exists, 120)
    service.kill_worker()
    task.rests(3)

    _, before, after = task.model.requests
    assert before.tools[-1] == reserve
    assert after.body["tools"] == before.body["tools"]
    search, reserved, key, gone, order = results(after)
    assert "`gone` did not start" in search
    assert "`gone` did not start" in gone
    assert (reserved, key) == ("Reserved: nut", "[redacted 17 chars] []")
    assert "interrupted by a restart" in order
    assert len((tmp_path / "orders").read_text().split()) == 1
    assert after.text.count("Use tabs.") == 1
