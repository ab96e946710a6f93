"""The repositories and Projects that a person has bookmarked in the panel."""

from pydantic import TypeAdapter, ValidationError

from a2d2.config.files import locked, read_if_present, write_bytes
from a2d2.config.home import Home
from a2d2.domain.errors import Problem
from a2d2.domain.forge.sources import Titled

SHAPE = TypeAdapter(list[Titled])


def bookmarks(home: Home) -> list[Titled]:
    try:
        return SHAPE.validate_json(read_if_present(home.sources_file) or "[]")
    except ValidationError:
        raise Problem(f"{home.sources_file} is damaged. Delete it, and add your sources again.") from None


def add_bookmark(home: Home, added: Titled) -> None:
    _replace(home, added.source.key, added)


def remove_bookmark(home: Home, key: str) -> None:
    _replace(home, key)


def _replace(home: Home, key: str, *added: Titled) -> None:
    with locked(home.sources_file):
        others = [each for each in bookmarks(home) if each.source.key != key]
        write_bytes(home.sources_file, SHAPE.dump_json([*others, *added], indent=2))
