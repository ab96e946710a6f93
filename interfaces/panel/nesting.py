"""Trees from parent links, which may be dangling or circular."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def nest(
    items: Sequence[Item], key: Callable[[Item], Hashable], parent: Callable[[Item], Hashable]
) -> Iterator[tuple[int, Item]]:
    """Lists each item once, with its depth, after its parent. An orphan is a root, as is one member of a cycle."""
    unseen = {key(item) for item in items}
    children = defaultdict(list)
    for item in items:
        children[parent(item)].append(item)
    for root in [*(item for item in items if parent(item) not in unseen), *items]:
        stack = [(0, root)]
        while stack:
            depth, item = stack.pop()
            if key(item) in unseen:
                unseen.remove(key(item))
                yield depth, item
                stack += [(depth + 1, child) for child in reversed(children[key(item)])]
