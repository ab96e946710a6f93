import pytest

from a2d2.adapters.models.roles import RoleTable, Stale, read_revision, save
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.domain.errors import Problem

FILES = [
    "",
    "# only a note",
    "roles:\n  # engineer: [ollama/x]\n\n# next\nlanguage: en\n",
    "# top\r\nroles:\r\n  engineer: [ollama/a, ollama/b]  # both\r\n# next\r\nlanguage: en\r\n",
    "roles:\n  engineer:\n  # lead\n  - ollama/a  # cheap\n  # between\n  - ollama/b\n  - ollama/c\n"
    "\n# next\nlanguage: en\n",
    "roles:\n  engineer:\n    - {route: ollama/a}  # cheap\n    - route: ollama/b  # good\n# next\nlanguage: en\n",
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
    assert ("ollama/a # cheap" in saved) == ("# cheap" in text)


def test_a_stale_or_invalid_edit_leaves_the_file_alone(tmp_path):
    text = "roles: {ceo: &all [ollama/a], engineer: *all}\n"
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
