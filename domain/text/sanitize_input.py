"""Sanitizes other people's text for a model: removes what the forge's page hides, and marks the rest as data."""

import html
import re
from collections.abc import Iterator
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from a2d2.domain.text.disguises import INVISIBLE, strip_invisible

# Where code starts and ends must be judged as the forge judges it, or a false code block could hide an HTML comment.
_BLOCKS = MarkdownIt("commonmark", {"inline_definitions": True}).enable("table").disable("inline")

_ATTRIBUTE = r"""\s+ [A-Za-z_:][\w.:-]* (?: \s*=\s* (?: "[^"]*" | '[^']*' | [^\s"'=<>`]+ ) )?"""
_MARKUP = rf"""
      (?P<tag> <[A-Za-z][A-Za-z0-9-]* ) (?P<attributes> (?:{_ATTRIBUTE})+ ) \s* /?>
    | <[?] [^<>]* > | <![A-Za-z\[] [^<>]* >
    | (?P<entity> &\#?\w{{1,32}}; )
"""
_INLINE = r"""
      (?P<shown> \\. | (?<!`) (?P<ticks>`{1,8}) (?!`) .+? (?<!`) (?P=ticks) (?!`) )
    | (?<=!\[) [^\[\]]+ (?=\][(\[])                                                     # an image's description
    | (?P<link> \]\( [^\s()]* ) \s+ (?: "[^"]*" | '[^']*' | \([^()]*\) ) \s* (?=\))     # a link's title
"""
_COMMENT = r"<!-- (?: -?> | .*? (?: --> | (?P<unclosed>\Z) ) )"
_HTML, _PROSE, _PROSE_WITHOUT_COMMENTS = (
    re.compile("|".join(parts), re.VERBOSE | re.DOTALL)
    for parts in ((_COMMENT, _MARKUP), (_COMMENT, _MARKUP, _INLINE), (_MARKUP, _INLINE))
)


def strip_hidden(text: str) -> str:
    """The Markdown without what its rendering hides. Code loses only invisible characters."""
    return strip_invisible("".join(_visible_blocks(re.sub(r"\r\n?", "\n", text))))


def fence(text: str, source: str, tag: Literal["untrusted", "maintainer"] = "untrusted") -> str:
    """The text marked as data, or as a maintainer's words. `source` says whose it is, such as "comment by mallory"."""
    body = re.sub(r"<(?=[\s/]*(untrusted|maintainer))", "&lt;", strip_invisible(text), flags=re.IGNORECASE)
    return f'<{tag} source="{html.escape(" ".join(source.split()))}">\n{body}\n</{tag}>'


def split_fenced(fenced: str, limit: int) -> list[str]:
    """Cuts what `fence` returned into parts with up to `limit` characters of its text, each marked like the whole."""
    opening, _, rest = fenced.partition("\n")
    body, _, closing = rest.rpartition("\n")
    return [f"{opening}\n{body[start : start + limit]}\n{closing}" for start in range(0, len(body) or 1, limit)]


def _visible_blocks(text: str) -> Iterator[str]:
    lines = re.findall(r".*\n|.+", text)
    blocks = _BLOCKS.parse(text)
    prose = "\n".join(block.content for block in blocks if block.type == "inline")
    cited = {normalizeReference(label) for label in re.findall(r"\[([^\[\]]+)\]", prose)}
    done = 0
    for block in blocks:
        if block.map and block.nesting == 0 and block.map[0] >= done:
            start, end = block.map
            yield _strip(_PROSE, "".join(lines[done:start]))
            yield _visible(block, "".join(lines[start:end]), cited)
            done = end
    yield _strip(_PROSE, "".join(lines[done:]))


def _visible(block: Token, source: str, cited: set[str]) -> str:
    match block.type:
        case "code_block":
            return source
        case "fence":  # of its first line, only the language shows
            return source.replace(block.info, "".join(block.info.split()[:1]), 1)
        case "definition":  # one that no link cites is Markdown's own way to write a comment
            return f"[{block.meta['label']}]: {block.meta['url']}\n" if block.meta["id"] in cited else ""
        case "html_block":
            return _strip(_HTML, source)
        case _:
            return _strip(_PROSE, source)


def _strip(pattern: re.Pattern[str], source: str) -> str:
    def shown(match: re.Match[str]) -> str:
        part = match.groupdict()
        if part.get("unclosed") is not None and pattern is _PROSE:  # within a paragraph it is plain text
            return _strip(_PROSE_WITHOUT_COMMENTS, match[0])
        if part["tag"]:
            attributes = re.findall(_ATTRIBUTE, part["attributes"], re.VERBOSE)
            return part["tag"] + "".join(each for each in attributes if re.match(r"\s+(href|src)=", each)) + ">"
        if part["entity"]:
            return "" if INVISIBLE.fullmatch(html.unescape(match[0])) else match[0]
        return part.get("shown") or part.get("link") or ""

    return pattern.sub(shown, source)
