"""Reviews and their inline comments. The two forges list and answer the comments differently."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime

from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.markers import key_of, marked, marker_of
from a2d2.adapters.forges.http.threads import Threads
from a2d2.domain.errors import NotFound
from a2d2.domain.forge.pulls import Feedback, Opinion

MAX_HUNK_CHARACTERS = 2000
OPINIONS: dict[str, Opinion | None] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes_requested",
    "REQUEST_CHANGES": "changes_requested",
    "DISMISSED": None,
}
"""The review states that replace a reviewer's earlier opinion. A comment or a request for review does not."""


class Reviews(ABC):
    def __init__(self, threads: Threads, pull: int) -> None:
        self._threads, self._api, self._is_own = threads, threads.api, threads.is_own
        self._pull, self._path = pull, f"{threads.path}/pulls/{pull}"

    @abstractmethod
    async def _inline(self, reviews: list[schemas.Review]) -> Sequence[schemas.Inline]:
        """The comments of these reviews."""

    @abstractmethod
    async def _answer(self, comment: schemas.Inline, body: str) -> None: ...

    @abstractmethod
    def _is_reply(self, comment: schemas.Inline, comments: Sequence[schemas.Inline]) -> bool: ...

    @abstractmethod
    async def _resolved(self, comments: Sequence[schemas.Inline]) -> set[int]:
        """The IDs of those whose conversation is resolved."""

    async def opinions(self) -> dict[str, Opinion]:
        """Each reviewer's latest opinion, if it still stands."""
        latest = {
            review.user.login: None if review.dismissed else OPINIONS[review.state]
            for review in await self._submitted()
            if review.state in OPINIONS and not self._threads.is_review_bot(review.user)
        }
        return {login: opinion for login, opinion in latest.items() if opinion}

    async def feedback(self) -> list[Feedback]:
        reviews = await self._submitted()
        # An inline comment is written earlier, but shows only when its review is submitted.
        moments = {review.id: review.submitted_at for review in reviews if review.submitted_at}
        dated: list[tuple[datetime, int, int, Feedback]] = []
        for review in filter(_says_something, reviews):
            said = await self._said(f"review-{review.id}", review)
            dated.append((moments[review.id], review.id, 0, said.but(verdict=OPINIONS.get(review.state))))
        for it in (comments := await self._inline(reviews)):
            said = await self._said(f"inline-{it.id}", it)
            # A hunk ends at the line that is meant.
            said = said.but(comment_id=it.id, path=it.path, line=it.file_line, hunk=it.diff_hunk[-MAX_HUNK_CHARACTERS:])
            said = said.but(is_reply=self._is_reply(it, comments), outdated=it.outdated)
            review_id = it.pull_request_review_id or 0
            dated.append((max(moments.get(review_id, it.created_at), it.created_at), review_id, it.id, said))
        return [said for *_, said in sorted(dated, key=lambda entry: entry[:3])]

    async def resolved_feedback(self) -> list[str]:
        reviews = await self._submitted()
        if not (comments := await self._inline(reviews)):
            return []
        resolved = await self._resolved(comments)
        settled = {it.pull_request_review_id for it in comments if it.id in resolved}
        settled -= {it.pull_request_review_id for it in comments if it.id not in resolved}
        wordless = [f"review-{it.id}" for it in reviews if it.id in settled and not it.body.strip()]
        return [*wordless, *(f"inline-{id}" for id in sorted(resolved))]

    async def reply(self, comment_id: int, key: str, body: str) -> None:
        comments = await self._inline(await self._submitted())
        asked = next((it for it in comments if it.id == comment_id), None)
        if asked is None:
            raise NotFound(f"Pull request #{self._pull} has no inline comment {comment_id}. Check the ID.")
        thread = [it for it in comments if it.thread == asked.thread]
        posted = {marker_of(it.body) for it in thread if await self._is_own(it.user, it.body)}
        for marker, text in marked(key, body).items():
            if marker not in posted:
                await self._answer(asked, text)

    async def _submitted(self) -> list[schemas.Review]:
        reviews = await self._api.every(f"{self._path}/reviews", schemas.Review)
        return [it for it in reviews if it.submitted_at and it.state not in ("PENDING", "REQUEST_REVIEW")]

    async def _said(self, name: str, it: schemas.Written) -> Feedback:
        return Feedback(
            id=name,
            author=it.user.login,
            by_bot=self._threads.is_bot(it.user),
            by_review_bot=self._threads.is_review_bot(it.user),
            body=it.body,
            key=key_of(it.body),
            own=await self._is_own(it.user, it.body),
            associated=it.associated,
        )


class GitHubReviews(Reviews):
    def __init__(self, threads: Threads, pull: int, resolved_threads: Callable[[], Awaitable[set[int]]]) -> None:
        super().__init__(threads, pull)
        self._resolved_threads = resolved_threads

    async def _resolved(self, comments: Sequence[schemas.Inline]) -> set[int]:
        threads = await self._resolved_threads()
        return {it.id for it in comments if it.thread in threads}

    async def _inline(self, reviews: list[schemas.Review]) -> Sequence[schemas.Inline]:
        shown = {None, *(review.id for review in reviews)}
        comments = await self._api.every(f"{self._path}/comments", schemas.GitHubInline)
        return [it for it in comments if it.pull_request_review_id in shown]

    def _is_reply(self, comment: schemas.Inline, comments: Sequence[schemas.Inline]) -> bool:
        return comment.thread != comment.id

    async def _answer(self, comment: schemas.Inline, body: str) -> None:
        await self._api.write("POST", f"{self._path}/comments/{comment.thread}/replies", object, {"body": body})


class GiteaReviews(Reviews):
    async def _resolved(self, comments: Sequence[schemas.Inline]) -> set[int]:
        """Only a conversation's first comment has the mark. A later review begins another on the same line."""
        firsts = (it for it in comments if isinstance(it, schemas.GiteaInline) and it.resolver)
        conversations = {(it.pull_request_review_id, it.thread) for it in firsts}
        return {it.id for it in comments if (it.pull_request_review_id, it.thread) in conversations}

    async def _inline(self, reviews: list[schemas.Review]) -> Sequence[schemas.Inline]:
        paths = [f"{self._path}/reviews/{review.id}/comments" for review in reviews if review.comments_count]
        return [comment for path in paths for comment in await self._api.get(path, list[schemas.GiteaInline])]

    def _is_reply(self, comment: schemas.Inline, comments: Sequence[schemas.Inline]) -> bool:
        """Gitea has no replies. A comment counts as one if a2d2 or a person has written on its line before."""
        earlier = (it for it in comments if it.id < comment.id and it.thread == comment.thread)
        return any(marker_of(it.body) or not self._threads.is_bot(it.user) for it in earlier)

    async def _answer(self, comment: schemas.Inline, body: str) -> None:
        """Posts on the same line. Gitea has no replies, but shows the comments on one line as a thread."""
        assert isinstance(comment, schemas.GiteaInline)
        place = {"path": comment.path, "new_position": comment.position, "old_position": comment.original_position}
        review = {"event": "COMMENT", "comments": [{**place, "body": body}]}
        await self._api.write("POST", f"{self._path}/reviews", object, review)


def _says_something(review: schemas.Review) -> bool:
    """Whether a review has content. Both forges wrap each lone inline comment, and each reply, in an empty review."""
    stands = not review.dismissed and review.state != "DISMISSED"
    return stands and bool(review.body.strip() or OPINIONS.get(review.state))
