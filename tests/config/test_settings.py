import re
from pathlib import Path

import pytest

from a2d2.config.home import Home
from a2d2.config.loading import DEFAULTS_FILE, current_settings, load_settings, settings_files
from a2d2.config.settings import USER_ONLY
from a2d2.domain.errors import Problem
from a2d2.domain.text.yaml_io import parse_yaml
from tests.support.saving import however_saved, put

DOCS = Path(__file__).parents[2] / "docs" / "settings.md"


@pytest.fixture
def file(project):
    return project / ".a2d2" / "config.yaml"


def refusal(home, project=None):
    with pytest.raises(Problem) as caught:
        load_settings(home, project)
    return str(caught.value)


def test_no_file_is_needed(home, project):
    settings = load_settings(home, project)

    road = [stage.name for stage in settings.stages if stage.on_road]
    assert road == ["grill", "to-spec", "to-tickets", "implement", "code-review"]
    assert [stage.name for stage in settings.stages if stage.review != "never"] == ["to-tickets", "implement"]
    assert [stage.name for stage in settings.stages if stage.edits] == ["implement"]
    assert [stage.name for stage in settings.stages if stage.delivers] == ["code-review"]
    assert settings_files(home, project) == []


def test_the_project_goes_over_the_user_with_mappings_merged_and_lists_replaced(home, project, file):
    put(home.settings_file, "runtime: {max_failures: 5, max_auto_turns: 2}\nroles: {ceo: [a/x, a/y], reviewer: [a/r]}")
    put(file, "runtime: {max_failures: 7}\nroles: {ceo: [{route: b/z, reasoning_effort: high}]}")

    settings = load_settings(home, project)

    runtime = settings.runtime
    assert (runtime.max_failures, runtime.max_auto_turns, runtime.rotate_tokens) == (7, 2, 150000)
    routes = {role: [each.route for each in candidates] for role, candidates in settings.roles.items()}
    assert routes == {"ceo": ["b/z"], "reviewer": ["a/r"]}
    assert settings_files(home, project) == [home.settings_file, file]


def test_a_later_model_beats_earlier_roles(home, project, file):
    put(home.settings_file, "roles: {ceo: [a/x]}")
    put(file, "model: b/y")

    assert load_settings(home, project).roles == {}


def test_a_section_with_all_its_lines_commented_out_changes_nothing(home, project, file):
    put(file, "workspace:\n  # check: make\nstages:\n")

    assert load_settings(home, project) == load_settings(home)


def test_reviews_change_only_the_stages_that_they_name(home):
    put(home.settings_file, "reviews: {to-tickets: never}")
    assert [stage.name for stage in load_settings(home).stages if stage.review != "never"] == ["implement"]

    put(home.settings_file, "reviews: always")
    assert {stage.review for stage in load_settings(home).stages} == {"always"}


@pytest.mark.parametrize("key", USER_ONLY)
def test_a_repository_cannot_say_where_keys_and_code_go(home, project, file, key):
    put(file, f"{key}: {{}}")

    assert refusal(home, project).startswith(f"{file}: `{key}` is not for a repository")


def test_a_checkout_whose_folder_is_the_home_is_not_taken_for_a_repository(project):
    home = Home(project / ".a2d2")
    put(home.settings_file, "sandbox: {kind: none}")

    assert load_settings(home, project).sandbox.kind == "none"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle: a/b", "`modle` is not a known key. Did you mean `model`?"),
        ("Workspace: {check: x}", "Did you mean `workspace`?"),
        ("runtime: {max_failure: 1}", "`runtime.max_failure` is not a known key. Did you mean `max_failures`?"),
        ("workspace:\ncheck: make", "Did you mean `workspace.check`?"),
        ("providers: {x: {api: openai, baseurl: 'http://h'}}", "Did you mean `base_url`?"),
        ("stages: [{name: a, instructions: b}]", "`stages[0].instructions` is not a known key. Did you mean"),
        ("models: {a/b: {price: {input: 1, output: 1, cache: 1}}}", "Did you mean `cached`?"),
        ("roles: {ceo: [{rout: a/b}]}", "Did you mean `route`?"),
        ("roles: {enginer: [a/b]}", "`roles.enginer` is not a known key. Did you mean `engineer`?"),
        ("roles: {ceo: a/b}", "`roles.ceo` should be a list"),
        ("1: 2", "is not a known key"),
        ("model: qwen", "`model` should be provider/model"),
        ("runtime: {rotate_tokens: 200K}", "`runtime.rotate_tokens` should be a whole number in plain digits"),
        ("runtime: {max_failures: 0}", "should be greater than 0"),
        ("runtime: {max_failures: yes}", "`runtime.max_failures` should be a number"),
        ("watch: {poll_seconds: .inf}", "should be a finite number"),
        ("workspace: {base: 1.10}", "`workspace.base` should be text (put it in quotes)"),
        ("sandbox: {kind: command}", "`sandbox.command` must name your launcher"),
        ("reviews: {implemnt: never}", "Did you mean `implement`?"),
        ("reviews: no", "should be always, once or never"),
        ("initial_stage: gril", "Did you mean `grill`?"),
        ("stages: []", "`stages` should not be empty"),
        ("stages: [{name: a, instruction: x}, {name: a, instruction: y}]", "more than one `a`"),
        ("stages: [{name: Plan, instruction: x}]", "`stages[0].name` should match"),
        ("model: a/b\nmodel: a/c", "line 2: `model` is given twice"),
        ("workspace:\n\tcheck: x", "Indent with spaces"),
        ("model:\xa0a/b\nreviews: always", "no-break spaces"),
        ("```yaml\nmodel: a/b\n```", "Remove the ``` lines"),
        ("temporal:\n  namespace:", "`temporal.namespace` should not be empty"),
        ("model: !!python/name:os.getcwd", "is not valid YAML"),
        ("model:a/b", "lines of the form `key: value`"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_its_cure(home, project, file, text, message):
    put(home.settings_file, text)
    put(file, "workspace: {setup: make}\nruntime: {max_auto_turns: 1}")

    assert refusal(home, project).startswith(f"{home.settings_file}: ")
    assert message in refusal(home, project)


@however_saved
def test_settings_read_alike_however_they_were_saved(home, saved):
    put(home.settings_file, saved("workspace:\n  base: 2026-01-01\n  check: |-\n    make é\n    make 测试\n"))

    workspace = load_settings(home).workspace

    assert (workspace.base, workspace.check) == ("2026-01-01", ("make é\nmake 测试",))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named_as_the_cause(home, encoding):
    put(home.settings_file, "model: a/é".encode(encoding))

    assert "Save it as UTF-8" in refusal(home)


@pytest.mark.parametrize("name", ["config.yml", "config.yaml.txt"])
def test_a_file_with_nearly_the_right_name_is_not_ignored(home, name):
    put(home.path / name, "model: a/b")

    assert "Rename it to config.yaml" in refusal(home)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(30))
LONG_TEXT_REPEATED = f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("#" * 300_000, "larger than the limit of 262,144 bytes", id="size"),
        pytest.param("a: " + "[" * 30 + "]" * 30, "more than 20 levels", id="nesting"),
        pytest.param("a: " + "[" * 100_000, "nest", id="nesting that would overflow the stack"),
        pytest.param(CHAIN, "more than 20 levels", id="nesting by alias"),
        pytest.param(LAUGHS, "more than 20,000 values", id="aliases"),
        pytest.param("a: &a [*a]", "more than 20,000 values", id="alias of itself"),
        pytest.param(LONG_TEXT_REPEATED, "characters, counting what aliases repeat", id="aliases of a long text"),
    ],
)
def test_a_file_past_a_limit_is_refused(home, text, message):
    put(home.settings_file, text)

    assert message in refusal(home).removeprefix(str(home.settings_file))


def test_a_committed_link_cannot_lead_out_of_the_project(home, project, file, tmp_path):
    file.parent.mkdir()
    file.symlink_to(put(tmp_path / "private.yaml", "model: a/b"))

    assert "leads out of" in refusal(home, project)


def test_a_broken_edit_keeps_the_last_good_settings_until_it_is_mended(home, project, file):
    put(file, "model: a/first")
    current_settings(home, project)

    put(file, "modle: a/second")
    settings, fault = current_settings(home, project)
    assert settings.model == "a/first"
    assert "`modle`" in fault
    assert current_settings(home, None)[0].model is None

    put(file, "model: a/second")
    settings, fault = current_settings(home, project)
    assert (settings.model, fault) == ("a/second", None)


def test_settings_that_were_never_good_are_refused(home):
    put(home.settings_file, "modle: a/b")

    with pytest.raises(Problem, match="modle"):
        current_settings(home, None)


def test_the_docs_name_every_setting():
    docs = DOCS.read_text(encoding="utf-8")
    for name, value in parse_yaml(DEFAULTS_FILE.read_text(encoding="utf-8")).items():
        is_section = value and isinstance(value, dict) and name != "providers"
        for key in [f"{name}.{inner}" for inner in value] if is_section else [name]:
            assert f"`{key}`" in docs


def test_the_examples_in_the_docs_load(home):
    examples = re.findall(r"```yaml\n(.*?)```", DOCS.read_text(encoding="utf-8").partition("## Wording")[0], re.DOTALL)

    assert examples
    for example in examples:
        put(home.settings_file, example)
        load_settings(home)


def test_a_file_that_is_read_in_the_middle_of_a_broken_save_keeps_its_last_good_settings(home):
    for text in ("budget: {task_usd: 3}", "", "budget: {task_us: 4}"):
        put(home.settings_file, text)
        settings, error = current_settings(home, None)
    assert (settings.budget.task_usd, "task_us" in error) == (3, True)
