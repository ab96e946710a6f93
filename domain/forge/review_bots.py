"""The review bots that `watch.bots` names, and which of the things that they write are findings."""

from collections.abc import Iterable

from a2d2.domain.forge.pulls import Feedback

APP_SUFFIX = "[bot]"
OTHER_LOGINS = {"copilot": "copilot-pull-request-reviewer"}
"""GitHub gives Copilot's inline comments one login, and the reviews that hold them another."""


def is_named(login: str, names: Iterable[str], *, is_app: bool) -> bool:
    """A name that ends in `[bot]` is only an app's, since anyone may register the same name without that."""
    return any(
        _app_name(login) == _app_name(name) if is_app else login.lower() == name.lower().removeprefix("@")
        for name in names
    )


def _app_name(login: str) -> str:
    name = login.lower().removeprefix("@").removesuffix(APP_SUFFIX)
    return OTHER_LOGINS.get(name, name)


def is_finding(item: Feedback) -> bool:
    """Bots post a summary for every push and answer every reply, so neither of those may start a round."""
    if not (item.by_review_bot and item.body.strip()) or item.key:
        return False
    return item.verdict == "changes_requested" if item.comment_id is None else not (item.is_reply or item.outdated)
