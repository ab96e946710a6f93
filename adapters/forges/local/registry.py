"""What a checkout has in place of a forge's database: its numbered issues and their pull requests, inside .git."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from a2d2.adapters.forges.local.checkout import Checkout
from a2d2.config.files import take_lock, write_atomically
from a2d2.domain.errors import Problem
from a2d2.domain.forge.pulls import Draft
from a2d2.domain.value import Value


class LocalPull(Value):
    draft: Draft
    head_sha: str
    """The branch's tip as last seen, which is all that is left once the branch is deleted."""
    merged_at: datetime | None = None


class Entry(Value):
    path: str
    """The issue's file, relative to the checkout if it is inside it."""
    text: str
    """The file's text as last read, so that the issue outlives its file."""
    pull: LocalPull | None = None


@contextmanager
def open_registry(checkout: Checkout) -> Iterator[dict[int, Entry]]:
    """The entries by number, under a lock. Changes to them are saved on leaving."""
    file = checkout.common_folder() / "a2d2" / "issues.json"
    file.parent.mkdir(exist_ok=True)
    shape = TypeAdapter(dict[int, Entry])
    with file.with_suffix(".lock").open("w") as lock:
        take_lock(lock, wait=True)
        try:
            saved = shape.validate_json(file.read_bytes()) if file.exists() else {}
        except ValidationError:
            raise Problem(f"{file} is damaged. Fix it, or delete it to number local issues from 1 again.") from None
        entries = dict(saved)
        yield entries
        if entries != saved:
            write_atomically(file, shape.dump_json(entries, indent=2))


def enrol(checkout: Checkout, file: Path, text: str) -> int:
    """Returns the number of the issue in that file. The same file always gets the same number."""
    name = str(file.relative_to(checkout.path) if file.is_relative_to(checkout.path) else file)
    with open_registry(checkout) as entries:
        number = next((number for number, entry in entries.items() if entry.path == name), max(entries, default=0) + 1)
        entries[number] = entries[number].but(text=text) if number in entries else Entry(path=name, text=text)
    return number
