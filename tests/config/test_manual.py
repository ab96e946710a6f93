"""The manual's links lead somewhere, and the messages that it quotes are real."""

import re
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt

from a2d2.config.wording import packaged_templates

ROOT = Path(__file__).parents[2]
README, PAGES = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))


def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    found = (span.attrs.get("href") or span.attrs.get("src") for block in blocks(page) for span in block.children or ())
    return [unquote(link) for link in found if link and not re.match(r"\w+:", link)]


def anchors(page):
    parsed = blocks(page)
    headings = (parsed[place + 1].content for place, block in enumerate(parsed) if block.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_relative_link_and_anchor_resolves():
    assert [(page.name, link) for page in (README, *PAGES) for link in links(page) if not resolves(page, link)] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", README.read_text(encoding="utf-8"), re.MULTILINE)

    assert sorted(listed) == [page.name for page in PAGES]


def test_the_messages_that_troubleshooting_quotes_are_the_products():
    files = (file for name in ("activities", "adapters", "interfaces") for file in (ROOT / name).rglob("*.py"))
    source = "\n".join([*packaged_templates().values(), *(file.read_text(encoding="utf-8") for file in files)])
    seen = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8"), re.MULTILINE)
    pieces = [piece.strip() for cell in seen for quote in re.findall("`(.*?)`", cell) for piece in quote.split("…")]

    assert len(pieces) > 30
    assert [piece for piece in pieces if piece not in source] == []
