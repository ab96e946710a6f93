"""The offer itself, for which no service is needed. `pytest -s` prints what each phase costs."""

import json
from typing import get_args

import pytest
import yaml

from a2d2.activities.agent.brief import DIFF_CHARACTERS, INSTRUCTION_CHARACTERS, word_change, word_instruction_files
from a2d2.activities.agent.messages import stage_guidance
from a2d2.activities.agent.tools import offer
from a2d2.activities.context import ActivityContext
from a2d2.adapters.models.routes import routes_for
from a2d2.config.prompts import system_prompt
from a2d2.domain.task.children import SideConversation
from a2d2.domain.task.stages import Role
from a2d2.domain.task.state import Conversation
from a2d2.domain.text.lazy_text import lazy_text
from a2d2.domain.transcript import Call, Reply
from tests.adapters.workspace.origin import Origin
from tests.support.model.request import tokens
from tests.support.saving import put
from tests.support.tasks import BUILD, NEW_TASK, PLAN

RESIDENT_LIMIT_TOKENS = 3500
CALLED = Reply(route="ollama/small", calls=(Call(id="1", name="nonsense", arguments=""),))
SPOKE = Reply(route="ollama/small", text="Hello.")
SUBAGENT = Conversation(number=2, side=SideConversation(id="sub-1", kind="subagent", prompt=lazy_text("model.go_on")))


@pytest.fixture
def desk_with(tmp_path, monkeypatch):
    monkeypatch.setenv("A2D2_HOME", str(tmp_path))

    def make(conversation=NEW_TASK.conversation, stage=BUILD, **settings):
        put(tmp_path / "config.yaml", yaml.safe_dump(settings))
        return ActivityContext(NEW_TASK.but(conversation=conversation, stage=stage))

    return make


def offered(ctx, *entries, route="ollama/small"):
    return offer.offer_for(ctx, entries, routes_for("ceo", ctx.settings, ctx.secrets, route=route)[0])


def fixed_text(ctx, role, tools):
    """As Chat Completions has it, the wordiest of the protocols."""
    wire = [{"type": "function", "function": tool.model_dump()} for tool in tools]
    return system_prompt(role, ctx.home, ctx.project) + json.dumps(wire)


@pytest.mark.parametrize("role", get_args(Role))
def test_the_system_prompt_and_the_resident_tools_stay_small(desk_with, role):
    first, successor = desk_with(), desk_with(Conversation(number=2))
    offers = {
        "bootstrap": offered(first),
        "resident": offered(first, CALLED),
        "successor's bootstrap": offered(successor),
        "successor's resident": offered(successor, CALLED),
        "subagent": offered(desk_with(SUBAGENT)),
        "open": offered(desk_with(tools={"bootstrap": False})),
    }

    costs = {name: tokens(fixed_text(first, role, each.tools)) for name, each in offers.items()}

    print(role, costs)
    assert max(cost for name, cost in costs.items() if name != "open") < RESIDENT_LIMIT_TOKENS


@pytest.mark.parametrize(
    ("on", "phases"),
    [
        ("either", ["resident", "resident"]),
        ("tool-call", ["resident", "bootstrap"]),
        ("assistant-message", ["bootstrap", "resident"]),
    ],
)
def test_promotion_comes_with_the_chosen_event(desk_with, on, phases):
    ctx = desk_with(tools={"promote_on": on})

    assert [offered(ctx, entry).phase for entry in (CALLED, SPOKE)] == phases
    assert offered(ctx, Reply(route="ollama/small")).phase == "bootstrap"


@pytest.mark.parametrize("route", ["ollama/claude-opus-5-5", "ollama/anthropic/claude-opus-5.5"])
def test_a_model_that_binds_its_reasoning_has_every_tool_from_the_start(desk_with, route):
    ctx = desk_with()

    assert offered(ctx, route=route) == offered(ctx, CALLED, route=route)
    assert {"goto_stage", "grep"} <= {tool.name for tool in offered(ctx, route=route).tools}
    assert offered(desk_with(tools={"bootstrap": True}), route=route).phase == "bootstrap"


@pytest.mark.parametrize("bootstrap", [True, False])
def test_write_and_edit_are_offered_only_in_a_stage_that_edits(desk_with, bootstrap):
    def file_tools(stage):
        ctx = desk_with(Conversation(number=2), stage, tools={"bootstrap": bootstrap})
        return {tool.name for tool in offered(ctx).tools} & {"read", "write", "edit"}

    assert (file_tools(BUILD), file_tools(PLAN)) == ({"read", "write", "edit"}, {"read"})


def test_a_model_that_binds_its_reasoning_keeps_its_tools_through_the_stages_of_a_role(desk_with):
    mend, judge = PLAN.but(name="mend", edits=True), PLAN.but(name="judge", role="reviewer")
    stages = [each.model_dump(mode="json", exclude_unset=True) for each in (PLAN, mend, judge)]
    planning, mending, judging = (
        [tool.name for tool in offered(desk_with(stage=stage, stages=stages), route="ollama/claude-opus-5-5").tools]
        for stage in (PLAN, mend, judge)
    )

    assert planning == mending
    assert set(mending) - set(judging) == {"write", "edit"}


async def test_the_bases_instruction_files_are_given_whole_and_one_that_does_not_fit_is_named(desk_with, tmp_path):
    origin, ctx = Origin(tmp_path / "origin"), desk_with()
    long = "x" * INSTRUCTION_CHARACTERS
    origin.commit({"AGENTS.md": "Use tabs.\n\nAlways.\n", "CLAUDE.md": long, "CONTRIBUTING.md": "Sign off.\n"})
    base = await ctx.bare.fetch(origin.remote, "main")
    origin.commit({"AGENTS.md": "Use spaces.\n"})
    kept = await ctx.bare.fetch(origin.remote, "main")

    (told,) = await word_instruction_files(ActivityContext(ctx.task.but(base_commit=base, kept=kept)))

    wanted = ("Use tabs.\n\nAlways.", "CLAUDE.md is too long", "Sign off.")
    assert [text for text in wanted if text not in told.text] == []
    assert ("Use spaces." in told.text, "xxx" in told.text) == (False, False)


def test_a_subagent_bootstraps_only_if_the_settings_say_so(desk_with):
    assert offered(desk_with(SUBAGENT)).phase == "resident"
    tools = offered(desk_with(SUBAGENT, tools={"include_subagents": True})).tools
    assert [tool.name for tool in tools] == ["bash", "str_replace_editor"]


def test_a_fault_in_working_out_the_offer_opens_every_tool(desk_with, monkeypatch):
    monkeypatch.setattr(offer, "is_promoted", lambda *_: 1 / 0)

    assert offered(desk_with()) == offered(desk_with(tools={"bootstrap": False}))


def test_guidance_waits_for_its_turn_and_is_not_repeated(desk_with):
    def due(turn, *entries, **guidance):
        return stage_guidance(desk_with(Conversation(turn=turn), stage_guidance=guidance), entries)

    assert not due(99)
    assert not due(2, after_turns=2)
    (told,) = due(3, after_turns=2)
    assert not due(4, told, after_turns=2)
    assert due(4, told, after_turns=2, text="Hurry.")[0].text == "Hurry."


async def test_a_diff_that_is_too_long_is_given_from_its_start(desk_with, tmp_path):
    origin, ctx = Origin(tmp_path / "origin"), desk_with()
    origin.commit({"README": "A shop.\n"})
    base = await ctx.bare.fetch(origin.remote, "main")
    origin.commit({"a.txt": "first\n", "b.txt": "filler\n" * DIFF_CHARACTERS, "c.txt": "last\n"})
    kept = await ctx.bare.fetch(origin.remote, "main")
    task = ctx.task.but(base_commit=base, kept=kept, stage=BUILD.but(role="reviewer"))

    (told,) = await word_change(ActivityContext(task))

    assert [text in told.text for text in ("the start of the change", "+first", "+last")] == [True, True, False]
