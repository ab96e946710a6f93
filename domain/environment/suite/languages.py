"""How each language's test frameworks declare and skip a test. Each field but `suffixes` is a regular expression."""

from dataclasses import dataclass

NEVER = r"(?!)"

# An escaped quote opens no string. Otherwise a file of them would be scanned to its end once for each.
_DOUBLE, _SINGLE = r'(?<!\\)"(?:\\.|[^"\\\n])*+"', r"(?<!\\)'(?:\\.|[^'\\\n])*+'"
_STRING = f"{_DOUBLE}|{_SINGLE}"
_TITLE = rf"(?P<name>{_STRING}|`[^`\n]*`|\w[^,\n]{{0,100}}(?=, (async |function\b|\()))"
_SLASH_COMMENTS = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_HASH_COMMENTS = r"#[^\n]*"
_TRIPLE_QUOTED = r'""".*?(?:"""|\Z)'
_BACKQUOTED = r"(?<!\\)`(?:\\.|[^`\\])*+`"
_JS_MODIFIERS = r"(\.(skip|only|todo|concurrent|serial|sequential|failing|fails|fixme))*"
_JS_ARGUMENTS = rf"(\.(each|for|skipIf|runIf)\b[\s\S]{{0,2000}}?[)`])??\(\s*{_TITLE}"


@dataclass(frozen=True)
class Language:
    suffixes: str
    strings: str
    comments: str
    test: str
    """Matches from the first word of a test's declaration, and captures its `name`."""
    skip: str
    """Found in a test or its annotations, or in the annotations or first line of a group around it."""
    group: str = NEVER
    """Like `test`, for a class or a `describe`."""
    is_test: str = ""
    """Must match the declaration, from its first annotation on."""
    skip_file: str = NEVER
    only: str = NEVER
    """Marks a test or a group so that the file's others are skipped."""
    inline: str = NEVER
    """A test, or a part of one, in a source file."""


LANGUAGES = (
    Language(
        suffixes="py",
        strings=rf"{_TRIPLE_QUOTED}|'''.*?(?:'''|\Z)|{_STRING}",
        comments=_HASH_COMMENTS,
        test=r"(async )?def (?P<name>test\w*)",
        group=r"class (?P<name>\w+)",
        is_test=r"(?!.*@(pytest\w*\.)?fixture)",
        skip=r"@(\w+\.)*(skip\w*|xfail|expectedFailure)\b|\bmark\.(skip|skipif|xfail)\b"
        r"|\bpytest\.(skip|xfail|importorskip)\(|\.skipTest\(|\braise (\w+\.)?SkipTest",
        skip_file=r"^pytestmark\b[^@]{0,200}?\b(skip|skipif|xfail)\b|^(\w+ = )?pytest\.importorskip\("
        r"|allow_module_level=True|^__test__ = False|^raise (\w+\.)?SkipTest",
        inline=r"^[ \t]*>>> .*(\n[ \t]*\S.*)*",
    ),
    Language(
        suffixes="js jsx mjs cjs ts tsx mts cts",
        strings=f"{_STRING}|{_BACKQUOTED}",
        comments=rf"(?<![\\:])(?:{_SLASH_COMMENTS})",
        test=rf"(await )?(Deno\.|QUnit\.)?([xf]?it|x?test|x?specify){_JS_MODIFIERS}{_JS_ARGUMENTS}",
        group=rf"(test\.)?([xf]?describe|x?context|suite){_JS_MODIFIERS}{_JS_ARGUMENTS}",
        skip=r"\b(it|test|specify|describe|context|suite)(\.\w+)?\.(skip|skipIf|runIf|todo|failing|fails|fixme)\b"
        r"|\bx(it|test|specify|describe|context)\b|\b(this|t|ctx|context)\.(skip|todo)\("
        r"|\b(it|test|describe)\(\"\", \{ ?(skip|todo): (?!false)",
        only=r"\.only\b|\bf(it|describe)\b",
        inline=r"\bimport\.meta\.vitest\b[\s\S]*",
    ),
    Language(
        suffixes="go",
        strings=rf"{_STRING}|`[^`]*`",
        comments=rf"(?!//go:build)(?:{_SLASH_COMMENTS})",
        test=r"func (\([^)\n]*\) )?(?P<name>(?!TestMain\b)(Test|Example|Fuzz)\w*)\(",
        skip=r"(\b[tfs]|\.T\(\))\.Skip(f|Now)?\(",
        skip_file=r"^//go:build ignore\b",
    ),
    Language(
        suffixes="rs",
        strings=r"""\br(?P<fence>#*)".*?(?:"(?P=fence)|\Z)|(?<!\\)"(?:\\.|[^"\\])*+"|'\\?.'""",
        comments=_SLASH_COMMENTS,
        test=r"(#\[.*\] *)?(pub )?(async )?fn (?P<name>\w+)",
        group=r"(pub )?mod (?P<name>\w+) *\{",
        is_test=r".*#\[(\w+::)*(test|rstest|test_case|quickcheck|wasm_bindgen_test)\b",
        skip=r"#\[(cfg_attr\([^\]]*)?\bignore\b",
        inline=r"^#\[cfg\((all\()?test\b.*\s+(pub(\(\w+\))? )?mod \w+(;|[\s\S]*?(^\}|\Z))"
        r"|^[ \t]*//[/!] ```.*(\n[ \t]*//[/!](?! ```).*)*\n[ \t]*//[/!] ```",
    ),
    Language(
        suffixes="java kt groovy",
        strings=f"{_TRIPLE_QUOTED}|{_STRING}",
        comments=_SLASH_COMMENTS,
        test=r"(@\w+(\([^)\n]*\))? +)*+(\w+ +){0,3}(void|fun) +(?P<name>\w+|`[^`\n]+`) *\(",
        group=r"(@\w+ +)*(\w+ +){0,3}class (?P<name>\w+)",
        is_test=r".*(@(\w+\.)*(Parameterized|Repeated)?Test(Template)?\b|\bpublic void test\w*\(\))",
        skip=r"@(\w+\.)*(Disabled\w*|Enabled(If|On|For)\w*|Ignore)\b|\benabled *= *false\)|\bassume(True|False|That)\(",
    ),
    Language(
        suffixes="rb",
        strings=_STRING,
        comments=rf"{_HASH_COMMENTS}|^=begin\b.*?(?:^=end|\Z)",
        test=rf"(def (?=test_)|[xf]?(it|specify|example|scenario|test)[ (] *(?=['\"]))(?P<name>\w+|{_STRING})",
        group=rf"(class |(RSpec\.)?[xf]?(describe|context|feature)[ (] *)(?P<name>[\w:]+|{_STRING})",
        skip=r"^[ \t]*(x(it|specify|example|scenario|describe|context|feature)|skip|pending|omit)\b(?! *=)"
        r"|, *(:(skip|pending)\b|(skip|pending): .* do$)",
        only=r"^[ \t]*(RSpec\.)?f(it|describe|context)\b|, *(:focus\b|focus: true)",
    ),
    Language(
        suffixes="php",
        strings=_STRING,
        comments=_SLASH_COMMENTS,
        test=rf"((final )?(public )?function |(it|test)\( *(?=['\"]))(?P<name>\w+|{_STRING})",
        group=r"(\w+ )?class (?P<name>\w+)",
        is_test=r".*(#\[Test\]|\bfunction (test|it_)|\b(it|test)\( *['\"])",
        skip=r"\bmarkTest(Skipped|Incomplete)\(|\)->(skip|todo)\(|#\[Requires",
        only=r"->only\(",
    ),
    Language(
        suffixes="c cc cpp cxx",
        strings=_STRING,
        comments=_SLASH_COMMENTS,
        test=r"(((TYPED_)?TEST(_[FP]|_CASE)?|SCENARIO|START_TEST|BOOST_(AUTO|FIXTURE)_TEST_CASE) *\(\s*"
        rf"|(static )?(void|int) (?=test_\w+\(.*\)\s*\{{))(?P<name>{_DOUBLE}|\w+(, *\w+)?)",
        skip=r"\bDISABLED_|\b(GTEST_SKIP|SKIP|TEST_IGNORE\w*|doctest::skip)\(|\bunit_test::disabled\(",
    ),
)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(path.rpartition(".")[2])
