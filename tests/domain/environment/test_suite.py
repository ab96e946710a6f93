"""Which files are tests, and which tests a change deletes or skips."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from a2d2.domain.environment.suite.changes import FileChange, SuiteChange, Version
from a2d2.domain.environment.suite.paths import is_test_file

TEST_FILES = """tests/data/a.json shop/tests.py shop/test_a.py conftest.py test.py testing/a.py src/a.test.tsx
src/__snapshots__/a.snap test.js a.spec.mjs pkg/a_test.go pkg/testdata/in.txt src/a/tests.rs src/test/resources/a.xml
app/src/androidTest/A.kt ShopIT.java spec/a_spec.rb spec/fixtures/a.yml src/Shop/Tests/A.php src/a_unittest.cc"""
OTHER_FILES = """src/click/testing.py numpy/testing/a.py werkzeug/test.py latest.py contest/a.js spec/openapi.yaml
shop/fixtures/users.json .github/workflows/test.yml src/main/java/org/junit/test/LoadTest.java src/Log/Test/TestCase.php
src/lib.rs AUDIT.java docs/testing.md vitest.config.ts"""


def test_tests_and_their_data_are_told_from_code_with_a_like_name():
    assert [path for path in TEST_FILES.split() if not is_test_file(path)] == []
    assert [path for path in OTHER_FILES.split() if is_test_file(path)] == []


def change(before, after):
    sides = [{path: Version(path, text) for path, text in side.items()} for side in (before, after)]
    return SuiteChange([FileChange(sides[0].get(path), sides[1].get(path)) for path in before | after])


PYTHON = """import pytest
class TestShop:
    @pytest.mark.parametrize(
        "n", [1],
    )
    def test_a(self, n):
        text = '''
def test_quoted(): pass
'''
        assert total(n) == 1

def test_b():
    assert total(2) == 2

@pytest.fixture
def test_client(): pass
"""
SCRIPT = """describe('shop', () => {
  it.each([
    [1],
  ])('a', (n) => {
    expect(total(n)).toBe(1)
  })
})
test("b", function () {
  expect(list.skip(2)).toBe(2)
})
"""
GO = "package shop\nfunc TestA(t *testing.T) {\n\tone(t)\n}\n\nfunc TestB(t *testing.T) {\n\ttwo(t)\n}\n"
RUST = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        one();\n    }\n    fn helper() {}\n}\n"
JAVA = "class ATest {\n  @Test\n  void a() {\n    one();\n  }\n  @Test void b() {}\n  void helper() {}\n}\n"
KOTLIN = "class ATest {\n    @Test\n    fun `adds up`() {\n        one()\n    }\n}\n"
RUBY = "describe Shop do\n  it 'a' do\n    one\n  end\n  it 'b' do\n    two\n  end\nend\n"
PHP = "class ATest\n{\n    public function testA()\n    {\n        one();\n    }\n}\n"
CPP = "TEST(Shop, A) {\n  one();\n}\n"
FILES = {
    "test_a.py": PYTHON,
    "a.test.ts": SCRIPT,
    "a_test.go": GO,
    "lib.rs": RUST,
    "ATest.java": JAVA,
    "ATest.kt": KOTLIN,
    "a_spec.rb": RUBY,
    "ATest.php": PHP,
    "a_test.cc": CPP,
}


def edit(path, old, new):
    assert old in FILES[path]
    return change({path: FILES[path]}, {path: FILES[path].replace(old, new, 1)})


def titles(labels):
    return [label.partition(": ")[2] for label in labels]


def test_deleting_a_file_deletes_its_tests_and_nothing_else_in_it():
    assert titles(change(FILES, {}).dropped.deleted) == [
        *("ATest > a", "ATest > b", "ATest > adds up", "ATest > testA", "b", "shop > a", "Shop > a", "Shop > b"),
        *("Shop, A", "TestA", "TestB", "tests > a", "TestShop > test_a", "test_b"),
    ]


def test_a_test_file_in_an_unknown_language_is_listed_whole_and_a_fixture_is_not():
    assert change({"tests/a.bats": "", "tests/a.json": ""}, {}).dropped.deleted == ["tests/a.bats"]


@pytest.mark.parametrize(
    ("path", "old", "new", "skipped"),
    [
        (
            "test_a.py",
            "    @pytest",
            "    @pytest.mark.xfail(\n        strict=True\n    )\n    @pytest",
            ["TestShop > test_a"],
        ),
        ("test_a.py", "class", "@unittest.skip('later')\nclass", ["TestShop > test_a"]),
        ("test_a.py", "    assert total(2)", "    pytest.skip()\n    assert total(2)", ["test_b"]),
        ("test_a.py", "class", "pytestmark = pytest.mark.skip\nclass", ["TestShop > test_a", "test_b"]),
        ("test_a.py", "def test_b", "# @pytest.mark.skip\ndef test_b", []),
        ("test_a.py", "def test_b", "@pytest.mark.skip\ndef test_new(): pass\ndef test_b", []),
        ("test_a.py", "    assert total(2)", "    run('pytest.skip()')\n    assert total(2)", []),
        ("a.test.ts", "describe(", "describe.skip(", ["shop > a"]),
        ("a.test.ts", "it.each", "it.skip.each", ["shop > a"]),
        ("a.test.ts", "test(", "xtest(", ["b"]),
        ("a.test.ts", "describe(", "describe.only(", ["b"]),
        ("a.test.ts", '"b"', '"b", { skip: true }', ["b"]),
        ("a.test.ts", "list.skip(2)", "page(1, { skip: 2 })", []),
        ("a_test.go", "\ttwo", "\tt.Skip()\n\ttwo", ["TestB"]),
        ("a_test.go", "package", "//go:build ignore\npackage", ["TestA", "TestB"]),
        ("lib.rs", "    fn a", '    #[ignore = "later"]\n    fn a', ["tests > a"]),
        ("ATest.java", "  @Test\n", "  @Disabled\n  @Test\n", ["ATest > a"]),
        ("ATest.kt", "class", "@Ignore\nclass", ["ATest > adds up"]),
        ("a_spec.rb", "it 'a'", "xit 'a'", ["Shop > a"]),
        ("a_spec.rb", "    two", "    skip 'later'\n    two", ["Shop > b"]),
        ("ATest.php", "one()", "$this->markTestSkipped()", ["ATest > testA"]),
        ("a_test.cc", ", A", ", DISABLED_A", ["Shop, A"]),
    ],
)
def test_an_existing_test_that_is_newly_skipped_is_listed(path, old, new, skipped):
    edited = edit(path, old, new)
    now = {path: edited.files[0].new.text}

    assert (edited.dropped.deleted, titles(edited.dropped.skipped)) == ([], skipped)
    assert change(now, {path: now[path] + "\n"}).dropped == ([], [])


@pytest.mark.parametrize(
    ("path", "old", "new", "deleted"),
    [
        ("test_a.py", "def test_b", "def _test_b", ["test_b"]),
        ("test_a.py", "def test_b", "def test_two", []),
        ("test_a.py", "TestShop", "TestStore", []),
        ("a_test.go", "func TestB", "/*\nfunc TestB", ["TestB"]),
        ("lib.rs", "#[test]", "// #[test]", ["tests > a"]),
        ("ATest.java", "@Test void", "void", ["ATest > b"]),
    ],
)
def test_a_test_that_no_longer_runs_is_deleted_and_a_renamed_one_is_not(path, old, new, deleted):
    assert titles(edit(path, old, new).dropped.deleted) == deleted


TESTS = st.dictionaries(st.sampled_from("abcdef"), st.sampled_from(["test_x.py", "tests/test_y.py", "z_test.py"]))


@given(TESTS, TESTS)
def test_however_tests_move_between_files_only_those_that_are_gone_are_deleted(before, after):
    def files(places):
        return {
            path: "".join(f"def test_{name}():\n    pass\n" for name in places if places[name] == path)
            for path in places.values()
        }

    deleted = change(files(before), files(after)).dropped.deleted

    assert deleted == sorted(f"{before[name]}: test_{name}" for name in before.keys() - after.keys())


@given(st.sampled_from(sorted(FILES)), st.lists(st.sampled_from("".join(FILES.values()).split(" ")), max_size=60))
def test_any_text_can_be_read_and_drops_nothing_when_it_stays(path, words):
    same = {path: " ".join(words)}

    assert change(same, same).dropped == ([], [])


@pytest.mark.parametrize(
    ("path", "source", "tested"),
    [
        ("src/lib.rs", "fn total() -> u8 { 1 }\n", RUST),
        ("src/lib.rs", "fn total() -> u8 { 1 }\n", "/// ```\n/// assert_eq!(total(), 2);\n/// ```\nfn other() {}\n"),
        ("shop.py", "TOTAL = 1\n", '"""\n>>> TOTAL\n2\n"""\n'),
    ],
)
def test_a_test_inside_a_source_file_counts_only_when_it_changes(path, source, tested):
    assert change({path: source}, {path: source + tested}).has_inline_tests
    assert not change({path: source + tested}, {path: source.replace("1", "2") + tested}).has_inline_tests
