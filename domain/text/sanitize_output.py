"""Sanitizes the model's text for posts and commits: it pings nobody, closes no issue, and cannot hide what follows.

A mention or a closing keyword is broken by a space of no width, which a forge sees and a person does not.
"""

import html
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

BREAK = "\N{ZERO WIDTH SPACE}"

# Without HTML, since none that could begin a block is let through.
_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])

_MENTION = re.compile(rf"(?<![A-Za-z0-9])@(?=[^\s{BREAK}])")
_URL = re.compile(r"https?://[^\s<>]+")
_KEYWORD = r"(?: close[sd]? | fix(?:e[sd])? | resolve[sd]? | reopen(?:s|ed)? ) (?![a-z0-9])"
_REFERENCE = r"\S{0,300}? (?: [#!] | gh\\?- | /(?:issues|pulls?)/ ) \d"
_CLOSING = re.compile(rf"(?ix) (?<![a-z0-9]) (?= {_KEYWORD} [\W_]*? (?: \[ | {_REFERENCE} ) ) .")
_CLOSING_IN_CODE = re.compile(rf"(?ix) (?<![a-z0-9]) (?= {_KEYWORD} [:\s]+? {_REFERENCE} ) .")
_HIDING = re.compile(r"<(?=!--|/?details)", re.IGNORECASE)
_MARKUP = re.compile(
    rf"""  \\[\\<]
         | <https?://[^\s<>]*>
         | (?<=\w) </?(?:br|kbd|sub|sup)\ ?/?> | </?(?:br|kbd|sub|sup)\ ?/?> (?=\ *\S)  # alone, it would begin a block
         | (?P<tag> < (?=[A-Za-z/!?]) )
         | (?P<entity> &\#?\w{{1,32}}; (?!{BREAK}) )""",
    re.VERBOSE,
)
_CODE_SPAN = re.compile(
    r"""  \\[\\`]
        | (?P<code> (?P<ticks>`++) .+? (?<!`) (?P=ticks) (?!`) ) | `+
        | (?P<doubt> \]\( [^)`]* ` | (?: :// | www\. ) [^\s`]* ` | ^[ >]* \[ [^\]]* \]: )  # a link may take a backtick
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


def sanitize_comment(text: str) -> str:
    """Sanitizes Markdown that forms whole blocks. Code stays as it is; HTML is escaped."""
    return "".join(_sanitized_blocks(re.sub(r"\r\n?", "\n", text)))


def sanitize_description(text: str) -> str:
    """Sanitizes a pull request's body, code too: a squash makes it a commit message, where code can close issues."""
    return _CLOSING_IN_CODE.sub(rf"\g<0>{BREAK}", sanitize_comment(text))


def sanitize_plain(text: str) -> str:
    """Sanitizes a title or a commit message, where backticks protect nothing."""
    return _HIDING.sub(f"<{BREAK}", _silence(text))


def code_span(text: str) -> str:
    """Shows a name or a command on one line, as code that it cannot break out of."""
    return "`{}`".format(" ".join(text.replace("`", "'").split()))


def _sanitized_blocks(text: str) -> Iterator[str]:
    lines = re.findall(r".*\n|.+", text)
    done = 0
    for block in _BLOCKS.parse(text):
        if block.map and block.type in ("fence", "code_block", "tr_open", "inline") and block.map[0] >= done:
            start, end = block.map
            yield _prose("".join(lines[done:start]))
            yield _block(block, "".join(lines[start:end]), has_footnotes="[^" in "".join(lines[:start]))
            done = end
    yield _prose("".join(lines[done:]))


def _block(block: Token, source: str, *, has_footnotes: bool) -> str:
    match block.type:
        case "fence":  # left open, it would take in whatever is written after the text
            is_open = block.level == 0 and source.partition("\n")[2].count(block.markup) == block.content.count(
                block.markup
            )
            return source.removesuffix("\n") + f"\n{block.markup}\n" if is_open else source
        case "code_block":  # indented under a footnote, it is prose to the forges
            return _prose(source) if has_footnotes else source
        case "tr_open":  # a bar ends a cell even between backticks
            return "|".join("".join(_around_code(cell)) for cell in re.split(r"(?<!\\)\|", source))
        case _:
            return "".join(_around_code(source))


def _around_code(source: str) -> Iterator[str]:
    done = 0
    for match in _CODE_SPAN.finditer(source):
        if match["doubt"]:
            break
        if match["code"]:
            yield _prose(source[done : match.start()]) + match[0]
            done = match.end()
    yield _prose(source[done:])


def _prose(source: str) -> str:
    return _silence(_MARKUP.sub(_shown, source))


def _shown(match: re.Match[str]) -> str:
    if match["tag"]:
        return "&lt;"
    # An entity can spell a mention or a keyword.
    if match["entity"] and re.fullmatch(r"[\w\s@#!:/.-]", html.unescape(match[0]), re.ASCII):
        return match[0] + BREAK
    return match[0]


def _silence(text: str) -> str:
    with_working_links = _URL.sub(lambda url: url[0].replace("/@", "/%40"), text)
    return _CLOSING.sub(rf"\g<0>{BREAK}", _MENTION.sub(f"@{BREAK}", with_working_links))
