import re

import pytest

from a2d2.config.wording import OPENINGS, PLACEHOLDER, load_wording, packaged_templates, translation
from tests.support.saving import however_saved, put

COMMAND = re.compile(r"(?<!who runs )/?a2d2 (?!keeps|finds|found|measured|starts)[a-z]+|--[a-z][a-z-]+|`[a-z_.]+`")


def test_the_chinese_has_the_placeholders_and_commands_of_the_english():
    english, chinese = packaged_templates(), translation("zh")

    assert {key.partition(".")[0] for key in chinese} >= {"reason", "review", "comment", "thread", "notification"}
    for key, text in chinese.items():
        assert set(PLACEHOLDER.findall(text)) == set(PLACEHOLDER.findall(english[key])), key
        assert set(COMMAND.findall(text)) == set(COMMAND.findall(english[key])), key


def test_the_packaged_messages_have_their_fixed_openings():
    assert all(packaged_templates()[key].startswith(opening) for key, opening in OPENINGS.items())


@however_saved
def test_the_project_goes_over_the_user_over_the_language_over_the_english(home, project, saved):
    put(home.path / "wording.yaml", saved("reason:\n  merged: Mine\n  paused: '{by} holds {ref}'\ncomment:\n"))
    put(project / ".a2d2/wording.yaml", saved("reason.merged: 'Landed #{number}'\n"))

    word = load_wording(home, project, "zh", ref="acme/shop#1")

    assert word.fault is None
    assert word("reason.merged", number=2) == "Landed #2"
    assert word("reason.paused", by="Ada") == "Ada holds acme/shop#1"
    assert word("notification.done", number=1) == "#1 · 已完成"
    assert word("model.switched", stage="build") == "Stage switched to build"


@pytest.mark.parametrize(("language", "merged"), [("en", "The branch fix was merged."), ("zh", "分支 fix 已合并。")])
def test_a_task_with_no_forge_has_words_of_its_own_unless_a_person_has_set_others(home, project, language, merged):
    put(home.path / "wording.yaml", "reason.wait_pull: Mine")
    local = {"branch": "fix", "base": "main"}

    word = load_wording(home, project, language, ref="local#1", local=local)

    assert (word("reason.merged", number=1), word("reason.wait_pull", number=1)) == (merged, "Mine")
    english = packaged_templates()
    for name in (name for name in english if name.startswith("local.")):
        key = name.removeprefix("local.")
        assert set(PLACEHOLDER.findall(english[name])) <= {*PLACEHOLDER.findall(english[key]), *local}, key
        assert (name in translation("zh")) == (key in translation("zh")), key


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("reason: {mergd: x}", "`reason.mergd` is not a known key. Did you mean `reason.merged`?"),
        ("wait_pull: x", "Did you mean `reason.wait_pull`?"),
        ("reason.merged: 'In {numbr}'", "`reason.merged` has no placeholder `{numbr}`. Did you mean `{number}`?"),
        ("reason.merged: {number}", "`reason.merged` should be text"),
        ("reason.merged: no", "`reason.merged` should be text"),
        ("reason.merged:", "`reason.merged` should not be empty"),
        ("reason: x", "`reason` is a section"),
        ("model.stage: 'Now in {stage}'", "must begin with `Current stage: {stage}`"),
        ("reason: [", "not valid YAML"),
    ],
)
def test_a_broken_file_is_named_and_left_out_until_it_is_mended(home, project, text, fault):
    put(home.path / "wording.yaml", "receipt.resumed: Mine")
    file = put(project / ".a2d2/wording.yaml", text)

    word = load_wording(home, project, "en", ref="acme/shop#1")

    assert word.fault.startswith(str(file))
    assert fault in word.fault
    assert word.templates == packaged_templates() | {"receipt.resumed": "Mine"}
    put(file, "receipt.resumed: Ours")
    assert load_wording(home, project, "en", ref="acme/shop#1")("receipt.resumed") == "Ours"
