"""Reads a range of one conversation, with each result beside its call."""

from collections.abc import Iterator, Sequence

from a2d2.adapters.journal.journal import Journal
from a2d2.domain.images import tagged_images
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.transcript import Call, Entry, Fallback, Message, Reply, Result
from a2d2.domain.value import Value
from a2d2.interfaces.formatting import arguments_of, gist_of

STRETCH = 100
TEXT_CHARACTERS = 30_000
OUTPUT_CHARACTERS = 6_000


class Use(Value):
    """A tool call, and its result once it has one."""

    tool: str
    gist: str
    arguments: dict[str, str]
    result: str | None
    refused: bool
    images: dict[str, str] = {}
    """The names of the result's images, by digest."""


class Line(Value):
    position: int
    by: str | None
    """The person or the model, or None for a2d2."""
    from_model: bool
    text: str
    images: dict[str, str] = {}
    uses: tuple[Use, ...] = ()
    fallbacks: tuple[Fallback, ...] = ()


class Stretch(Value):
    conversation: str
    start: int
    end: int
    length: int
    """The number of entries in the whole conversation."""
    lines: tuple[Line, ...]


def read_stretch(journal: Journal, id: str, name: str, length: int, before: int | None) -> Stretch:
    """Reads the range that ends at `before`. Its start moves in jumps, so the reader's place rarely shifts."""
    end = min(before or length, length)
    start = max(end // STRETCH - 1, 0) * STRETCH
    entries = journal.entries(id, start, limit=end - start + STRETCH)  # the last reply's results lie past the end
    lines = tuple(line for line in _lines(entries, start) if line.position < end)
    return Stretch(conversation=name, start=start, end=end, length=length, lines=lines)


def _lines(entries: Sequence[Entry], start: int) -> Iterator[Line]:
    for index, entry in enumerate(entries):
        position, text = start + index, clip(entry.text, TEXT_CHARACTERS)
        match entry:
            case Message(by=by):
                yield Line(position=position, by=by, from_model=False, text=text, images=tagged_images(entry.text))
            case Reply(route=route, calls=calls, fallbacks=fallbacks):
                following = entries[index + 1 : index + 1 + len(calls)]
                results = {each.call_id: each for each in following if isinstance(each, Result)}
                uses = tuple(_use(call, results.get(call.id)) for call in calls)
                yield Line(position=position, by=route, from_model=True, text=text, uses=uses, fallbacks=fallbacks)


def _use(call: Call, result: Result | None) -> Use:
    arguments = arguments_of(call)
    return Use(
        tool=call.name,
        gist=_shown(gist_of(call) or next(iter(arguments.values()), ""), 200),
        arguments={_shown(name, 80): _shown(value, OUTPUT_CHARACTERS) for name, value in arguments.items()},
        result=result and clip(result.text, OUTPUT_CHARACTERS),
        refused=bool(result and result.refused),
        images=tagged_images(result.text) if result else {},
    )


def _shown(value: object, limit: int) -> str:
    return clip(str(value), limit).encode(errors="replace").decode()  # a model's JSON can spell a lone surrogate
