import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2d2.adapters.models.roles import RoleTable, Stale, read_revision, save
from a2d2.config.editing import with_recipe
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.errors import Problem
from a2d2.domain.text.yaml_io import parse_yaml

FILES = [
    "",
    "# only a note",
    "roles:\n  # engineer: [ollama/x]\n\n# next\nlanguage: en\n",
    "# top\r\nroles:\r\n  engineer: [ollama/a, ollama/b]  # both\r\n# next\r\nlanguage: en\r\n",
    "roles:\n  engineer:\n  # lead\n  - ollama/a  # cheap\n  # between\n  - ollama/b\n  - ollama/c\n"
    "\n# next\nlanguage: en\n",
    "roles:\n  engineer:\n    - {route: ollama/a}  # cheap\n    - route: ollama/b  # good\n# next\nlanguage: en\n",
    "\ufeff# 设置 🐛\r\nroles:  # 角色\r\n    engineer:\t# mine\r\n        - 'ollama/a'  # cheap",
    "---\nroles: {}  # none yet\nstage_roles:  # nor here\n...\n",
    "roles:\n  engineer: [  # in order\n    ollama/a,  # cheap\n    # between\n    ollama/c  # gone\n  ]  # end\n",
    "roles:\n  engineer:\n  - route: ollama/c  # old\n    # why\n    reasoning_effort: low  # quick\n  # below\n",
    '{"roles": {"ceo": ["ollama/c"]},  # as JSON\n "language": "en"}\n',
    "stage_roles:\n  grill: ceo  # for now\nroles:\n  ceo: &all [ollama/c]  # shared\n  engineer: *all  # too\n",
]


def home_with(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text, newline="")
    return Home(tmp_path)


def change(home, *routes, stages=None, revision=None):
    save(home, RoleTable(stages=stages or {}, candidates={"engineer": routes}), revision or read_revision(home)[1])


@pytest.mark.parametrize("text", FILES)
def test_a_save_keeps_every_comment(tmp_path, text):
    home = home_with(tmp_path, text)

    change(home, "ollama/b", "ollama/a", stages={"grill": "reviewer"})

    settings, saved = load_settings(home), home.settings_file.read_text()
    assert [each.route for each in settings.roles["engineer"]] == ["ollama/b", "ollama/a"]
    assert settings.stage("grill").role == "reviewer"
    for line in text.splitlines():
        assert "".join(line.partition("#")[1:]) in saved
    assert ("# next\nlanguage" in saved) == ("# next" in text)
    assert ("ollama/a  # cheap" in saved.replace(",", "")) == ("# cheap" in text)


@pytest.mark.parametrize(
    ("routes", "lines"),
    [
        (["ollama/new", "ollama/b"], ["- ollama/new   # cheap", "- ollama/b  # good"]),
        (["ollama/b"], ["# - ollama/a   # cheap", "- ollama/b  # good"]),
        (["ollama/b", "ollama/new"], ["# - ollama/a   # cheap", "- ollama/b  # good", "- ollama/new"]),
    ],
)
def test_a_comment_stays_beside_a_changed_model_and_no_other_byte_changes(tmp_path, routes, lines):
    def file(*items):
        listed = "".join(f"        {item}\r\n" for item in items)
        return f"\ufefflanguage:   'en'\r\nroles:\r\n    engineer:\r\n{listed}\r\n# 完\r\n"

    home = home_with(tmp_path, file("- ollama/a   # cheap", "- ollama/b  # good"))

    change(home, *routes)

    assert home.settings_file.read_bytes().decode() == file(*lines)


lines = st.sampled_from(["a", "b # c", "  d", "", "é: [x]", "\t", "'", "\u2028"])
scripts = st.lists(lines, min_size=1, max_size=4).map("\n".join).filter(str.strip)
WORKSPACES = [
    "# one\nworkspace:  # two\n  # three\n  setup: |  # four\n    make\n\n  check: [a,  # five\n    b]\n# six\n",
    "workspace:\n    check:  # one\n    - a  # two\n    env:\n        A: b  # three\nlanguage: en  # four",
    "workspace: {base: main,  # one\n  setup: make}  # two\n",
    "# one\nworkspace: ~  # two\n",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(text=st.sampled_from(WORKSPACES), setup=scripts, check=st.lists(scripts, min_size=1, max_size=3))
def test_any_recipe_is_written_with_every_comment_and_other_setting_kept(text, setup, check):
    recipe, before = Recipe(setup=setup, check=check, env={"B": "#1"}), parse_yaml(text)

    edited = with_recipe(text, recipe)

    assert parse_yaml(edited) == before | {"workspace": (before["workspace"] or {}) | recipe.as_settings()}
    assert set(re.findall(r"# \w+", text)) <= set(re.findall(r"# \w+", edited))


def test_an_edit_that_is_sent_twice_is_saved_both_times(tmp_path):
    home = home_with(tmp_path, "")
    revision = read_revision(home)[1]

    change(home, "ollama/a", revision=revision)
    change(home, "ollama/a", revision=revision)

    assert [each.route for each in load_settings(home).roles["engineer"]] == ["ollama/a"]


def test_a_stale_or_invalid_edit_leaves_the_file_alone(tmp_path):
    text = "roles: {engineer: &all [ollama/a], ceo: *all}\n"
    home = home_with(tmp_path, text)

    with pytest.raises(Stale):
        change(home, "ollama/b", revision="earlier")
    with pytest.raises(Problem, match="unknown provider"):
        change(home, "olama/b")
    with pytest.raises(Problem, match="is not a stage"):
        change(home, "ollama/a", stages={"gril": "ceo"})
    with pytest.raises(Problem, match="needs a candidate"):
        change(home)
    with pytest.raises(Problem, match="anchor"):
        change(home, "ollama/b")
    assert home.settings_file.read_text() == text


def test_the_users_stage_roles_do_not_break_a_project_with_stages_of_its_own(tmp_path):
    home = home_with(tmp_path, "stage_roles: {grill: engineer}")
    (tmp_path / "shop" / ".a2d2").mkdir(parents=True)
    (tmp_path / "shop" / ".a2d2" / "config.yaml").write_text("stages: [{name: build, instruction: Build it.}]")

    assert [stage.role for stage in load_settings(home, tmp_path / "shop").stages] == ["ceo"]
