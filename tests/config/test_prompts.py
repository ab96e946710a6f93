import re

import pytest

from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.config.prompts import system_prompt
from a2d2.config.wording import packaged_templates
from a2d2.domain.errors import Problem
from tests.support.saving import however_saved, put

TOOLS = {key.split(".")[1] for key in packaged_templates() if key.startswith("tool.")}

NEXT_STAGES = {
    "grill": "implement",
    "to-spec": "to-tickets",
    "to-tickets": "implement",
    "implement": "code-review",
    "code-review": "implement",
    "triage": "implement",
    "diagnosing-bugs": "implement",
    "wayfinder": "to-spec",
    "improve-codebase-architecture": "grill",
}


def test_the_packaged_prompt_comes_first_then_the_users_then_the_projects(home, project):
    packaged = system_prompt("ceo", home, project)
    for folder, whose in (home.path, "user"), (project / ".a2d2", "project"):
        put(folder / "SOUL.md", f"<{whose} soul>")
        put(folder / "agents/ceo.md", f"<{whose} ceo>")
        put(folder / "agents/engineer.md", f"<{whose} engineer>")

    def added(role):
        return re.findall(r"<(?:user|project) \w+>", system_prompt(role, home, project))

    assert system_prompt("ceo", home, project).startswith(packaged)
    assert added("ceo") == ["<user soul>", "<user ceo>", "<project soul>", "<project ceo>"]
    assert added("engineer") == ["<user engineer>", "<project engineer>"]
    assert added("reviewer") == []


@however_saved
def test_added_text_is_taken_literally(home, project, saved):
    put(project / ".a2d2/agents/engineer.md", saved("Keep {{name}} and {ref}.\n$HOME 100%s\n"))

    assert system_prompt("engineer", home, project).endswith("\n\nKeep {{name}} and {ref}.\n$HOME 100%s")


def test_a_home_inside_the_project_is_read_once(project):
    home = Home(project / ".a2d2")
    put(home.path / "SOUL.md", "Be frugal.")

    assert system_prompt("ceo", home, project).count("Be frugal.") == 1


def test_a_committed_link_cannot_put_a_private_file_in_the_prompt(home, project):
    (project / ".a2d2").mkdir()
    (project / ".a2d2/SOUL.md").symlink_to(put(home.secrets_file, "KEY=private"))

    with pytest.raises(Problem, match="leads out of"):
        system_prompt("ceo", home, project)


@pytest.mark.parametrize("role", ["ceo", "engineer", "reviewer"])
def test_a_roles_prompt_is_short_and_names_no_stage_or_tool_that_a_subagent_lacks(home, role):
    prompt = system_prompt(role, home, None)

    assert len(prompt) < 2400
    assert not [name for name in (*NEXT_STAGES, *TOOLS - {"bash"}) if re.search(f"`{name}`", prompt)]


def test_each_stage_says_when_it_is_done_and_where_to_go_with_real_names(home):
    stages = {stage.name: stage.instruction for stage in load_settings(home).stages}

    assert len(set(stages.values())) == 13
    for name, instruction in stages.items():
        named = set(re.findall(r"`([a-z_-]+)`", instruction))
        assert "you are done" in instruction.lower()
        assert "goto_stage" in named
        assert named <= TOOLS | stages.keys() | {"wait-human", "notes"}
        assert name not in NEXT_STAGES or NEXT_STAGES[name] in named
