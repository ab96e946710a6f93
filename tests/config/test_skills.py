import pytest

from a2d2.config.skills import installed_skills
from a2d2.domain.errors import Problem
from tests.support.saving import however_saved, put

SKILL = """\
---
name: tdd
description: >
  Write the
  test first.
---
See [mocks](notes/on%20mocks.md#why), [a site](https://example.org/a.md), `[code](code.md)` and [seams][s].

[s]: seams.md
"""


def skills_in(folder):
    return installed_skills(str(folder / "mine"), folder / "project")


@however_saved
def test_a_skill_comes_with_the_markdown_that_it_links_once_each_and_in_order(tmp_path, saved):
    put(tmp_path / "mine/tdd/SKILL.md", saved(SKILL))
    put(tmp_path / "mine/tdd/notes/on mocks.md", "[back](../SKILL.md) [on](fakes.md)")
    put(tmp_path / "mine/tdd/notes/fakes.md", "Fakes.")
    skill = skills_in(tmp_path)["tdd"]

    texts = skill.load()

    assert skill.description() == "Write the test first."
    assert list(texts) == ["SKILL.md", "notes/on mocks.md", "notes/fakes.md", "seams.md"]
    assert texts["SKILL.md"].strip() == SKILL.strip()
    assert "does not exist" in texts["seams.md"]


def test_a_users_skill_may_be_a_linked_folder_and_the_projects_wins(tmp_path):
    put(tmp_path / "dotfiles/grill/skill.md", "# Ask hard questions")
    put(tmp_path / "mine/tdd/SKILL.md", "Mine.")
    put(tmp_path / "project/.agents/skills/tdd/SKILL.md", "Ours.")
    (tmp_path / "mine/grill").symlink_to(tmp_path / "dotfiles/grill")

    found = {name: skill.description() for name, skill in skills_in(tmp_path).items()}

    assert found == {"grill": "Ask hard questions", "tdd": "Ours."}


def test_a_projects_skill_cannot_reach_the_users_other_files(tmp_path):
    put(tmp_path / "diary.md", "private")
    file = put(tmp_path / "project/.agents/skills/tdd/SKILL.md", "[a](../../../../diary.md) [b](env.md)")
    file.with_name("env.md").symlink_to(put(tmp_path / "project/.env", "private"))

    assert "private" not in "".join(skills_in(tmp_path)["tdd"].load().values()).replace(str(tmp_path), "")
    file.unlink()
    file.symlink_to(tmp_path / "diary.md")
    with pytest.raises(Problem, match="leads out"):
        skills_in(tmp_path)["tdd"].load()
