"""Whether a change's tests fail without it, on real git and a real test runner."""

import os

from a2d2.adapters.environment.evidence import dropped_tests, gather_evidence
from a2d2.domain.environment.evidence import Evidence

CHECK = "python3 -m unittest discover -t . -s tests"


def suite(**tests):
    methods = "".join(f"    def {name}(self):\n        assert {claim}\n" for name, claim in tests.items())
    return f"import unittest, shop\nclass Shop(unittest.TestCase):\n{methods}"


SHOP = {"shop.py": "TOTAL = 1\n", "tests/__init__.py": "", "tests/test_old.py": suite(test_old="shop.TOTAL > 0")}
FIX = {"shop.py": "TOTAL = 22\n"}


async def gather(project, change, *, files=SHOP, check=CHECK):
    base = await project.plan(files, check=check)
    commit = await project.commit(change)
    result = await project.builder.check(base, commit) if check else None
    return base, await gather_evidence(
        project.builder, base=base, base_commit=base.commit, commit=commit, result=result
    )


async def test_a_test_that_needs_the_fix_proves_it_and_asking_again_runs_nothing(project):
    new = suite(
        test_total="shop.TOTAL == int(open('tests/data/total.txt').read())", test_data="open('tests/data/total.txt')"
    )
    base, evidence = await gather(project, FIX | {"tests/test_new.py": new, "tests/data/total.txt": "22"})
    commit = project.origin.git("rev-parse", "HEAD")
    result = await project.builder.check(base, commit)

    again = await gather_evidence(project.builder, base=base, base_commit=base.commit, commit=commit, result=result)

    assert (evidence.fails_without_change, evidence.unknown) == (True, None)
    assert [name.split()[0] for name in evidence.failing] == ["test_total"]
    assert evidence.test_files == ("tests/data/total.txt", "tests/test_new.py")
    assert (again, project.runs(base)) == (evidence, 3)


async def test_a_deleted_test_file_stays_and_a_moved_one_is_not_there_twice(project):
    files = SHOP | {
        "tests/test_gone.py": suite(test_gone="'a long claim of its own' * 3").replace("Shop", "Gone") + "#" * 300
    }
    change = FIX | {"tests/test_gone.py": None, "tests/test_old.py": None, "tests/test_b.py": SHOP["tests/test_old.py"]}
    check = "ls tests/test_b.py && ls tests/test_old.py && exit 1; grep 22 shop.py || ls tests/test_gone.py"

    _, evidence = await gather(project, change, files=files, check=check)

    assert evidence.fails_without_change is False
    assert evidence.deleted_tests == ("tests/test_gone.py: Gone > test_gone",)


async def test_a_change_of_tests_alone_costs_no_further_run(project):
    base, evidence = await gather(project, {"tests/test_new.py": suite(test_new="True")})

    assert (evidence.fails_without_change, evidence.unknown, project.runs(base)) == (None, "only_tests", 1)


async def test_skipped_tests_are_listed_with_no_check_and_odd_names_cross_as_json(project):
    skipped = SHOP["tests/test_old.py"].replace("    def", "    @unittest.skip('later')\n    def")
    odd = os.fsdecode(b"tests/caf\xe9\n.txt")

    _, evidence = await gather(project, FIX | {"tests/test_old.py": skipped, odd: ""}, check=())

    assert (evidence.unknown, evidence.skipped_tests) == ("no_check", ("tests/test_old.py: Shop > test_old",))
    assert Evidence.model_validate_json(evidence.model_dump_json()) == evidence


async def test_a_test_that_the_base_has_gained_since_is_not_deleted(project):
    start = await project.commit(SHOP)
    commit = await project.commit(FIX)
    project.origin.git("reset", "--hard", start)
    later = await project.commit({"tests/test_later.py": suite(test_later="True")})

    assert await dropped_tests(project.builder.bare, base_commit=later, commit=commit) == ([], [])


async def test_a_file_that_grows_too_large_to_read_has_lost_no_test(project):
    start = await project.commit(SHOP)
    commit = await project.commit({"tests/test_old.py": SHOP["tests/test_old.py"] + "#" * 1_000_000})

    assert await dropped_tests(project.builder.bare, base_commit=start, commit=commit) == ([], [])
