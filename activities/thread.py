"""The issue and its comments, as the model may read them."""

from a2d2.adapters.forges.forge import Forge
from a2d2.config.wording import Wording
from a2d2.domain.issues import Issue
from a2d2.domain.phrases import Stored
from a2d2.domain.untrusted import fence, strip_hidden

THREAD = Stored(stored="thread")


async def read_thread(forge: Forge, issue: Issue, word: Wording) -> str:
    """Anyone may comment on a public issue, so only its author and those with write access are heard."""
    body = strip_hidden(issue.body).strip() or word("model.no_body")
    text = word("model.issue_text", title=strip_hidden(issue.title), body=body)
    parts = [fence(text, word("model.issue_by", author=issue.author))]
    comments = [comment for comment in await forge.comments(issue.number) if not comment.by_bot]
    writers = {author for author in {comment.author for comment in comments} if await forge.can_write(author)}
    for comment in comments:
        if comment.author in writers or comment.author == issue.author:
            standing = word("model.writer" if comment.author in writers else "model.issue_author")
            source = word("model.comment_by", author=comment.author, standing=standing)
            parts.append(fence(strip_hidden(comment.body), source))
    return "\n\n".join(parts)
