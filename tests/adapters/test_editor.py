import os
import re

import pytest

from a2d2.adapters.editor import MAX_FILE_BYTES, MAX_VIEW_CHARACTERS, Editor
from a2d2.domain.errors import Problem


@pytest.fixture
def editor(tmp_path):
    (tmp_path / "clone/.git").mkdir(parents=True)
    return Editor(tmp_path / "clone")


@pytest.fixture
def file(editor):
    return editor.clone / "file"


def test_a_created_file_is_viewed_by_either_kind_of_path(editor):
    editor.create("文档/说明 1.md", "一\n二\f\n三")
    assert editor.view("文档/说明 1.md") == "     1\t一\n     2\t二\f\n     3\t三"
    assert editor.view(f"{editor.clone}/文档/说明 1.md", [3, 99]) == "     3\t三"
    assert editor.view(".") == "文档/\n文档/说明 1.md"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"caf\xe9\r\nb\r\n\x85\xff", "café\nb", "thé\nc\nd", b"th\xe9\r\nc\r\nd\r\n\x85\xff"),
        (b"\xef\xbb\xbfa\nb", "a", "é", b"\xef\xbb\xbf\xc3\xa9\nb"),
        (b"a\nb\r\nc\n", "b", "x\ny", b"a\nx\r\ny\r\nc\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "c\r\nd", b"c\r\nd\r\n"),
        (b"f(.*)\n", "(.*)", r"\1", b"f\\1\n"),
    ],
)
def test_a_replacement_keeps_every_other_byte_and_the_mode(editor, file, before, old, new, after):
    file.write_bytes(before)
    file.chmod(0o755)
    editor.replace("file", old, new)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (after, 0o755)


@pytest.mark.parametrize(
    ("before", "line", "after"),
    [
        (b"\xef\xbb\xbfa\r\n", 0, b"\xef\xbb\xbfnew\r\na\r\n"),
        (b"a\nb\n", 1, b"a\nnew\nb\n"),
        (b"a\r\nb", 2, b"a\r\nb\r\nnew"),
        (b"", 0, b"new\n"),
    ],
)
def test_an_insertion_is_whole_lines(editor, file, before, line, after):
    file.write_bytes(before)
    assert re.fullmatch(rf"Edited file at (line|lines {line} to) {line + 1}\.", editor.insert("file", line, "new"))
    assert file.read_bytes() == after


def test_a_file_that_is_written_anew_keeps_its_form(editor, file):
    file.write_bytes(b"caf\xe9\r\n")
    editor.create("file", "thé\n")
    assert file.read_bytes() == b"th\xe9\r\n"


@pytest.mark.parametrize(
    ("content", "call", "advice"),
    [
        (b"a\nb\na\n", ("replace", "a", "c"), "2 times in file, at lines 1, 3"),
        (b"aaa", ("replace", "aa", "c"), "2 times"),
        (b"a\n" * 50, ("replace", "a", "c"), "50 times"),
        (b"x\n\tif a:\n", ("replace", "  if  a:", "c"), "Line 2 has it with other white space"),
        (b"a", ("replace", "", "c"), "old_str is empty"),
        (b"caf\xe9", ("replace", "caf", "好"), "cannot hold '好'"),
        (b"a", ("replace", "a", "\ud800"), "no file can hold"),
        (b"a\n", ("insert", 2, "b"), "from 0 (the top) to 1"),
        (b"a\n", ("view", [2, 3]), "has 1 lines"),
        (b"a\n", ("view", [1]), "[first, last]"),
        (b"\x89PNG\0", ("view",), "binary"),
        ("a".encode("utf-16"), ("view",), "UTF-16"),
    ],
)
def test_a_refusal_names_the_next_move_and_changes_nothing(editor, file, content, call, advice):
    file.write_bytes(content)
    with pytest.raises(Problem, match=re.escape(advice)):
        getattr(editor, call[0])("file", *call[1:])
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    "path", ["../outside", "link", "up/outside", "dangling", ".git/config", "git/config", ".GIT/x"]
)
def test_nothing_outside_the_clone_or_in_git_is_read_or_written(editor, tmp_path, path):
    (tmp_path / "outside").write_text("secret")
    for name, target in {"link": tmp_path / "outside", "up": "..", "dangling": "../absent", "git": ".git"}.items():
        (editor.clone / name).symlink_to(target)
    for call in (lambda: editor.view(path), lambda: editor.create(path, "x"), lambda: editor.insert(path, 0, "x")):
        with pytest.raises(Problem, match=r"out of the clone|git's own"):
            call()
    assert "outside" not in editor.view(".")


def test_a_link_inside_the_clone_is_edited_through(editor, file):
    file.write_text("a")
    (editor.clone / "link").symlink_to("file")
    editor.replace("link", "a", "b")
    assert file.read_text() == "b"


@pytest.mark.parametrize("path", ["absent", "pipe", "loop", "pipe/below", "a\0b", "x" * 300, "huge"], ids=range(7))
def test_what_cannot_be_read_is_a_problem_and_no_hang(editor, path):
    os.mkfifo(editor.clone / "pipe")
    (editor.clone / "loop").symlink_to("loop")
    (editor.clone / "huge").write_bytes(b"x" * (MAX_FILE_BYTES + 1))
    with pytest.raises(Problem):
        editor.view(path)


def test_a_long_view_is_cut_and_says_how_to_go_on(editor, file):
    file.write_text("x" * 100_000 + "\n" + "line\n" * 100_000)
    view = editor.view("file")
    following = int(re.search(r"view_range \[(\d+), 100001\]", view)[1])
    assert len(view) < MAX_VIEW_CHARACTERS * 1.2
    assert f"{following - 1}\tline\n[" in view
