"""A Markdown file as an issue."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from a2d2.adapters.images import BadImage, read_image_file
from a2d2.config.files import read_text
from a2d2.domain.errors import Problem
from a2d2.domain.text.escapes import without_escapes

MAX_BYTES = 256 * 1024
MAX_TITLE_CHARACTERS = 200

FRONT_MATTER = re.compile(r"\A---[^\S\n]*\n.*?\n---[^\S\n]*\n", re.DOTALL)
FENCED_CODE = re.compile(r"^ {0,3}(```|~~~).*?(^ {0,3}\1|\Z)", re.DOTALL | re.MULTILINE)
HEADING = re.compile(r" {0,3}#{1,6}[^\S\n]+(\S.*)")
TOP_HEADING = re.compile(r"^ {0,3}#[^\S\n]+(\S.*)", re.MULTILINE)


def read_issue_file(path: Path) -> str:
    if not path.is_file():
        raise Problem(f"There is no file {path}. Write the issue there, or check the path.")
    text = read_text(path, MAX_BYTES).strip()
    if not text:
        raise Problem(f"{path} is empty. Write in it what you want done.")
    return text


def read_linked_image(address: str, folder: Path, checkout: Path) -> bytes:
    """Reads an image that the issue file in `folder` shows. Its text may be pasted, so it cannot name just any file."""
    if re.match(r"[a-zA-Z][\w+.-]*:|//", address) or "%00" in address:
        raise BadImage("it is not a file, and a2d2 fetches no images for an issue file")
    path = Path(os.path.realpath(folder / unquote(address)))
    if not any(path.is_relative_to(root.resolve()) for root in (folder, checkout)):
        raise BadImage("it is neither in the checkout nor in the issue file's folder")
    return read_image_file(path)


def title_and_body(text: str) -> tuple[str, str]:
    """The title is the first top-level heading, else the first line. It leaves the body only as an opening heading."""
    text = without_escapes(text).strip() or text  # pasted from a terminal
    prose = FENCED_CODE.sub("", FRONT_MATTER.sub("", text)).strip() or text
    heading = TOP_HEADING.search(prose) or HEADING.match(prose)
    title = re.sub(r"\s#+$", "", heading[1].rstrip()) if heading else prose.partition("\n")[0]
    title = " ".join(title.split())
    if len(title) > MAX_TITLE_CHARACTERS:
        return title[: MAX_TITLE_CHARACTERS - 1] + "…", text
    first_line, _, rest = text.partition("\n")
    return title, rest.strip("\n") if heading and heading[0] == first_line else text
