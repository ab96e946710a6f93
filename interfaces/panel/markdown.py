"""Renders untrusted Markdown as GitHub does, except that HTML stays text and an image becomes a link to it."""

import re
from collections.abc import Sequence
from functools import lru_cache

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.tasklists import tasklists_plugin


def _image_as_link(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    image = tokens[index]
    return Markup('<a href="{}">Image: {}</a>').format(image.attrs["src"], image.content or image.attrs["src"])


PARSER = MarkdownIt("gfm-like", {"html": False}).use(tasklists_plugin)
PARSER.add_render_rule("image", _image_as_link)

CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"} | {"input"},
    attributes={"a": {"href", "title"}, "input": {"checked"}, "ol": {"start"}},
    set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}, "a": {"target": "_blank"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",  # it would lead into the panel
)


@lru_cache(maxsize=512)  # a live page shows the same texts again and again
def markdown(text: str) -> Markup:
    return Markup(CLEANER.clean(PARSER.render(text)))


def code_spans(text: str) -> Markup:
    """Renders only backticks, the one piece of Markdown in a2d2's own messages."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))
