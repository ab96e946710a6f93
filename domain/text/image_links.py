"""Finds the images that a Markdown text shows. One that is only quoted in code is not shown."""

from html.parser import HTMLParser

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").enable("table")


class _Sources(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "img" and (source := (dict(attrs).get("src") or "").strip()):
            self.found.append(source)


def images_in_html(html: str) -> list[str]:
    sources = _Sources()
    sources.feed(html)
    return list(dict.fromkeys(sources.found))


def images_in_markdown(text: str) -> list[str]:
    return images_in_html(_MARKDOWN.render(text)) if "![" in text or "<img" in text.lower() else []
