import pytest

from a2d2.adapters.documents import Documents
from a2d2.adapters.importing import find_source, import_project
from a2d2.domain.errors import Problem
from tests.support.earlier import EARLIER, handoff
from tests.support.saving import however_saved, put


def lay_out(project, files, saved=str):
    for name, text in files.items():
        put(project / ".dsh" / name, saved(text))
    return find_source(project)


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


@however_saved
def test_all_five_kinds_are_copied_once_and_the_source_is_untouched(tmp_path, saved):
    source = lay_out(tmp_path, EARLIER, saved)
    before = contents(source)

    first, second = import_project(source, tmp_path), import_project(source, tmp_path)

    assert (set(first.copied), first.left) == (set(EARLIER), ())
    assert (set(second.present), second.copied, second.left) == (set(EARLIER), (), ())
    assert contents(source) == before
    documents = Documents(tmp_path)
    put(documents.path("handoffs/old-c.md"), handoff("old-c", 3, ""))
    latest = documents.latest_handoff(documents.read_task("issue-1"))
    assert latest.summary == "Next: round once. API_KEY=[redacted 16 chars]"


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a2d2/tasks/issue-2.yaml", EARLIER["a2d2/tasks/issue-1.yaml"], "`id` should be issue-2"),
        ("a2d2/handoffs/x.md", handoff("y", 1, "Text"), "`source` should be x"),
        ("a2d2/handoffs/x.md", handoff("x", 1, ""), "not written"),
        ("task-stack/x.json", "{", "not valid JSON"),
        ("task-stack/x.json", '{"version": 2}', "`version` should be 1"),
        ("task-stack/x.json", "[]", "`version` should be 1"),
        ("a2d2/config.yaml", "model: a/b", "it is not a task document"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_with_the_reason(tmp_path, name, text, reason):
    imported = import_project(lay_out(tmp_path, EARLIER | {name: text}), tmp_path)

    (left,) = imported.left
    assert (left.path, reason in left.reason) == (name, True)
    assert len(contents(imported.target)) == len(EARLIER)


def test_links_other_folders_and_files_that_differ_are_left(tmp_path):
    source = lay_out(tmp_path, {"a2d2/agents/ceo.md": "Theirs", "sessions/a/1.log": "", "sessions/2.log": ""})
    (source / "a2d2/SOUL.md").symlink_to(put(tmp_path / "private", "Private"))
    mine = put(tmp_path / ".a2d2/agents/ceo.md", "Mine")

    imported = import_project(source, tmp_path)

    assert [left.path for left in imported.left] == ["a2d2/SOUL.md", "a2d2/agents/ceo.md", "sessions"]
    assert (list(contents(imported.target)), mine.read_text()) == ([mine], "Mine")


def test_the_path_is_the_project_or_its_dsh_folder(tmp_path):
    with pytest.raises(Problem, match="There is no folder"):
        find_source(tmp_path)

    assert lay_out(tmp_path, EARLIER) == find_source(tmp_path / ".dsh")
