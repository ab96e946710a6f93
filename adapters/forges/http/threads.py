"""The conversation under an issue or a pull request, which GitHub and Gitea keep alike."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from a2d2.adapters.forges.forge import Account, Reaction
from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.markers import key_of, marked, marker_of
from a2d2.adapters.forges.http.transport import Transport, items
from a2d2.domain.errors import NotFound
from a2d2.domain.forge.issues import Comment
from a2d2.domain.forge.review_bots import is_named


@dataclass(frozen=True)
class Threads:
    api: Transport
    path: str
    account: Callable[[], Awaitable[Account]]
    review_bots: Sequence[str] = ()

    def is_review_bot(self, user: schemas.User) -> bool:
        return is_named(user.login, self.review_bots, is_app=user.is_bot)

    def is_bot(self, user: schemas.User) -> bool:
        """A review bot may have an ordinary account, even with write access. It is no person for all that."""
        return user.is_bot or self.is_review_bot(user)

    async def is_own(self, author: schemas.User, body: str) -> bool:
        """Whether a2d2 wrote the comment. The account may be a maintainer's, whose own comments have no marker."""
        return bool(marker_of(body)) and author.login.lower() == (await self.account()).login.lower()

    async def comments(self, number: int) -> list[Comment]:
        listed = await self.api.every(f"{self.path}/issues/{number}/comments", schemas.Comment)
        # Gitea sends the whole thread as every page, so a comment posted during the reading would double it.
        thread = {comment.id: comment for comment in listed}
        return [
            Comment(
                id=it.id,
                author=it.user.login,
                by_bot=self.is_bot(it.user),
                body=it.body,
                created_at=it.created_at,
                key=key_of(it.body),
                own=await self.is_own(it.user, it.body),
                associated=it.associated,
                attached=it.attached,
            )
            for it in sorted(thread.values(), key=lambda comment: (comment.created_at, comment.id))
        ]

    async def post(self, number: int, key: str, body: str) -> None:
        parts = marked(key, body)
        posted = [it for it in await self.comments(number) if it.own and it.key == key]
        for marker, text in parts.items():
            earlier = next((it for it in posted if marker_of(it.body) == marker), None)
            if earlier is None:
                await self.api.write("POST", f"{self.path}/issues/{number}/comments", object, {"body": text})
                continue
            posted.remove(earlier)
            if earlier.body != text:
                await self.api.write("PATCH", f"{self.path}/issues/comments/{earlier.id}", object, {"body": text})
        for surplus in posted:  # the end of a text that has shrunk, or the work of an attempt that overlapped
            with suppress(NotFound):
                await self.api.delete(f"{self.path}/issues/comments/{surplus.id}")

    async def open_issue(self, key: str, title: str, body: str) -> int:
        # An earlier attempt may have opened it a moment ago, and both forges list the newest first.
        recent = items(await anext(self.api.pages(f"{self.path}/issues", {"state": "all"})), schemas.Issue)
        for issue in recent:
            if key_of(issue.body) == key and await self.is_own(issue.user, issue.body):
                return issue.number
        opening = {"title": title, "body": next(iter(marked(key, body).values()))}
        return (await self.api.write("POST", f"{self.path}/issues", schemas.Issue, opening)).number

    async def react(self, comment_id: int, reaction: Reaction) -> None:
        path = f"{self.path}/issues/comments/{comment_id}/reactions"
        with suppress(NotFound):  # its author has deleted it
            await self.api.write("POST", path, object, {"content": reaction})
