import os
import resource

import pytest

from a2d2.config.files import read_text, write_text
from a2d2.domain.errors import Problem
from tests.support.saving import put


def test_a_write_that_runs_out_of_room_leaves_the_old_file_and_no_litter(project):
    path = put(project / "notes.md", "old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    resource.setrlimit(resource.RLIMIT_FSIZE, (2**24, limits[1]))
    try:
        with pytest.raises(Problem, match=r"Cannot write .*notes\.md: File too large"):
            write_text(path, "x" * 2**25)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert read_text(path) == "old"
    assert list(project.iterdir()) == [path]


def test_a_rewritten_file_keeps_its_permissions(project):
    path = put(project / "notes.md", "old")
    path.chmod(0o600)

    write_text(path, "new")

    assert (read_text(path), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_pipe_is_refused_instead_of_waited_on(project):
    os.mkfifo(project / "pipe")

    with pytest.raises(Problem, match="not an ordinary file"):
        read_text(project / "pipe")
