"""Two bugs that real packages once shipped, from issue to merged pull request."""

import subprocess
from datetime import UTC, datetime

import pytest

from tests.support.model.answers import call
from tests.support.real_bugs import WITH_PYTEST, read_bugs
from tests.support.shared_data import shared_data

# The file, the passage at fault, and what replaces it.
FIXES = {
    "inflection": ("inflection.py", r"""r"\b('?[a-z])",""", r"""r"\b('?\w)","""),
    "schedule": (
        "schedule/__init__.py",
        "        args = [repr(x) if is_repr(x)",
        "        if self.job_func is None:\n"
        '            return "Every %s %s do [None] %s" % (self.interval, self.unit, timestats)\n'
        "        args = [repr(x) if is_repr(x)",
    ),
}


def noon_zone():
    """A time zone in which it is about noon. One of schedule's own tests fails between midnight and five."""
    return f"ZONE{datetime.now(UTC).hour - 12:+}"


def passes(check, project, folder):
    """On the default branch as the forge has it, and with no help from a2d2."""
    for name in project.files("main"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(project.read("main", name))
    return subprocess.run(check, shell=True, cwd=folder, env=WITH_PYTEST, capture_output=True).returncode == 0


@pytest.mark.parametrize(("package", "approver"), [("inflection", "a2d2"), ("schedule", "temporal")])
@pytest.mark.slow
def test_a_real_bug_goes_from_issue_to_merged_pull_request(service, tmp_path, package, approver):
    (bug,) = (bug for bug in read_bugs(shared_data("real-bugs.json")) if bug.package == package)
    path, old, new = FIXES[package]
    check = f"export TZ={noon_zone()}; {bug.reproduction} && {bug.suite}"
    task = service.prepare(
        call("bash", command=bug.reproduction),
        call("goto_stage", stage="implement", handoff=f"Reproduced. Mend {path}."),
        call("str_replace_editor", command="str_replace", path=path, old_str=old, new_str=new),
        call("goto_stage", stage="code-review", handoff=f"Mended {path}."),
        call("open_pull_request", title=bug.title, body="As the issue describes."),
        files=bug.source(bug.buggy),
        title=bug.title,
        body=bug.issue,
        stages=None,
        workspace={"check": check},
    )
    before = task.project.files("main")
    assert not passes(check, task.project, tmp_path / "before")

    task.run("start", "--detach", env=WITH_PYTEST)
    task.review("r1")
    if approver == "temporal":
        task.signal_with_temporal("approve")
    else:
        task.run("approve")
    task.merge()

    first, reproduced, *_ = task.model.requests
    assert bug.issue in first.text
    assert "AssertionError" in reproduced.last or "AttributeError" in reproduced.last
    (pull,) = task.project.pulls()
    assert (pull.title, pull.state) == (bug.title, "merged")
    assert task.project.files("main") == before
    assert passes(check, task.project, tmp_path / "after")
