"""Finding tools and skills by a few words."""

import re
from collections.abc import Mapping

NAME_WEIGHT = 3
STEM_LETTERS = 5
FILLERS = frozenset({"a", "an", "and", "by", "for", "in", "of", "on", "or", "the", "to", "tool", "with"})


def best_matches(query: str, descriptions: Mapping[str, str], limit: int) -> list[str]:
    """The names that fit, best first. A query that is only names gets exactly those."""
    names = {name.casefold(): name for name in descriptions}
    asked = dict.fromkeys(query.casefold().replace(",", " ").split())
    if asked.keys() <= names.keys():
        return [names[name] for name in asked]
    wanted = _stems(query)
    scores = {
        name: NAME_WEIGHT * len(wanted & _stems(name)) + len(wanted & _stems(description))
        for name, description in descriptions.items()
    }
    return sorted((name for name in scores if scores[name]), key=lambda name: -scores[name])[:limit]


def _stems(text: str) -> set[str]:
    words = (word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.casefold()))
    return {word[:STEM_LETTERS] for word in words if word and word not in FILLERS}
