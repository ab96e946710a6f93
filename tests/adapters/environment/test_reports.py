import os
import subprocess
import sys

import pytest

from a2d2.adapters.environment import reports
from a2d2.adapters.environment.reports import JUnitReport, ran_no_test, read_reports

FAILING = '<testsuite><testcase name="a"><failure/></testcase></testsuite>'
TESTS = """
import pytest
def test_passes(): pass
@pytest.mark.xfail
def test_known(): assert False
@pytest.mark.parametrize("path", [__file__])
def test_path(path): assert False
"""


def read(folder, text):
    (folder / "report.xml").write_text(text)
    return read_reports([folder])


def test_a_real_pytest_run_names_its_failures_without_the_clones_path(tmp_path):
    (clone := tmp_path / "a task" / "clone").mkdir(parents=True)
    (clone / "test_a.py").write_text(TESTS)
    (clone / "test_b.py").write_text("import missing")
    command = [sys.executable, "-m", "pytest", "--continue-on-collection-errors", f"--junitxml={tmp_path}/out/a/b.xml"]
    subprocess.run(command, cwd=clone, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, capture_output=True)

    assert read_reports([tmp_path / "out", tmp_path / "absent"]) == JUnitReport(
        3, 1, frozenset({"pytest > test_b", "pytest > test_a > test_path[test_a.py]"})
    )
    assert "No module named 'missing'" in read_reports([tmp_path / "out"]).details["pytest > test_b"]


def test_each_further_failure_of_one_id_is_another_failure(tmp_path):
    assert read(tmp_path, f"<testsuites>{FAILING * 2}</testsuites>").failures == {"a", "a #2"}
    assert read(tmp_path, FAILING.replace("<failure/>", "<failure/><skipped/><error/>")).failures == {"a", "a #2"}


def test_nodes_loose_tests_and_failed_parents_count_and_its_todos_do_not(tmp_path):
    report = read(
        tmp_path,
        """<testsuites><testcase name="loose"><failure/></testcase>
        <testcase name="later"><skipped type="todo"/><failure/></testcase>
        <testsuite name="parent"><testcase name="child"/></testsuite><!-- fail 2 --></testsuites>""",
    )

    assert report == JUnitReport(3, 1, frozenset({"loose", "a test with subtests"}))


def test_a_test_that_ctest_could_not_start_has_failed(tmp_path):
    report = read(
        tmp_path,
        """<testsuite><testcase name="off" status="disabled"/>
        <testcase name="missing" status="notrun"><skipped message="Unable to find executable"/></testcase>
        <testcase name="skip" status="notrun"><skipped message="SKIP_RETURN_CODE=1"/></testcase></testsuite>""",
    )

    assert report == JUnitReport(1, 0, frozenset({"missing"}))


def test_other_xml_is_no_report(tmp_path):
    assert read(tmp_path, "<coverage/>") is None


@pytest.mark.parametrize(
    "spoil",
    [
        os.mkfifo,
        lambda file: file.symlink_to("report.xml"),
        lambda file: file.write_text(FAILING[:-3]),
        lambda file: file.write_text('<!DOCTYPE a [<!ENTITY a "a">]><testsuite name="&a;"/>'),
        lambda file: file.write_text('<?xml version="1.0" encoding="nothing"?><testsuite/>'),
        lambda file: file.write_text("<testsuite>" * 2000 + "</testsuite>" * 2000),
        lambda file: file.touch() or os.truncate(file, reports.MAX_BYTES),
    ],
)
def test_one_unreadable_file_voids_the_whole_report(tmp_path, spoil):
    assert read(tmp_path, "\ufeff" + FAILING)

    spoil(tmp_path / "other.xml")

    assert read_reports([tmp_path]) is None


def test_a_link_above_the_folder_is_not_followed(tmp_path):
    (folder := tmp_path / "real" / "reports").mkdir(parents=True)
    (tmp_path / "link").symlink_to("real")

    assert read(folder, FAILING)
    assert read_reports([tmp_path / "link" / "reports"]) is None


@pytest.mark.parametrize(
    ("none", "some"),
    [
        ("===== no tests ran in 0.01s =====", "== 1 passed, 6 deselected in 0.08s =="),
        ("6 deselected, 1 warning in 0.08s", "1 failed in 0.1s"),
        ("Ran 0 tests in 0.000s\r\n\r\nOK", "Ran 10 tests in 0.1s"),
        ("No tests were found!!!", "100% tests passed, 0 tests failed out of 4"),
        ("No tests found, exiting with code 1", "Tests:       2 passed, 2 total"),
        ("\x1b[31mNo test files found, exiting with code 1", "   Tests  \x1b[32m3 passed\x1b[39m (3)"),
        ("  0 passing (1ms)", "  1 failing"),
        ("ℹ tests 0", "# pass 10"),
        ("?   \ta/b\t[no test files]\nok  \ta/c\t0.1s [no tests to run]", "ok  \ta/d\t(cached)"),
        ("running 0 tests\ntest result: ok. 0 passed; 0 failed", "running 1 test"),
        ("[INFO] No tests to run.", "[INFO] Tests run: 10, Failures: 0"),
    ],
)
def test_no_test_ran_only_if_no_part_ran_any(none, some):
    assert ran_no_test(f"building\n{none}\n")
    assert not any(map(ran_no_test, (some, f"{some}\n{none}", f"{none}\n{some}", "building")))
