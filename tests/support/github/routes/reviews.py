"""Reviews of pull requests."""

from tests.support.github import views
from tests.support.github.routing import Refusal, Routes, limit_body, not_found
from tests.support.github.schemas import body_of, shaped
from tests.support.github.state import Inline, Review

routes = Routes()

STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


@routes("GET", "{repo}/pulls/{number}/reviews")
def list_reviews(call, number):
    return [_review(call, it) for it in call.page(call.pull(number).pull.reviews)]


@routes("POST", "{repo}/pulls/{number}/reviews")
def submit_review(call, number):
    issue = call.pull(number)
    body = body_of(call, "ReposOwnerRepoPullsPullNumberReviewsPostBody")
    if call.user is issue.user and body["event"] != "COMMENT":
        raise Refusal(422, "Unprocessable Entity", "Can not approve or request changes on your own pull request")
    inline = [Inline(call.user, **it) for it in body.get("comments", [])]
    review = Review(call.user, STATES[body["event"]], body.get("body", ""), issue.pull.head_sha, inline)
    issue.pull.reviews.append(review)
    issue.update()
    return _review(call, review)


@routes("PUT", "{repo}/pulls/{number}/reviews/{review_id}/dismissals")
def dismiss_review(call, number, review_id):
    call.require("write")
    body_of(call, "ReposOwnerRepoPullsPullNumberReviewsReviewIdDismissalsPutBody")
    issue = call.pull(number)
    [review] = [it for it in issue.pull.reviews if it.id == int(review_id)]
    review.state = "DISMISSED"
    issue.update()
    return _review(call, review)


@routes("GET", "{repo}/pulls/{number}/comments")
def list_inline(call, number):
    listed = [(review, it) for review in call.pull(number).pull.reviews for it in review.inline]
    return [_inline(call, *pair) for pair in call.page(listed)]


@routes("POST", "{repo}/pulls/{number}/comments/{comment_id}/replies", 201)
def reply(call, number, comment_id):
    """Only a thread's first comment can be answered. The reply comes in an empty review of its own."""
    issue = call.pull(number)
    body = limit_body("Comment", body_of(call, "ReposOwnerRepoPullsPullNumberCommentsCommentIdRepliesPostBody"))
    firsts = {it.id: it for review in issue.pull.reviews for it in review.inline if not it.in_reply_to}
    if not (first := firsts.get(int(comment_id))):
        raise not_found()
    answer = Inline(call.user, first.path, first.line, body["body"], first.id)
    issue.pull.reviews.append(Review(call.user, "COMMENTED", "", issue.pull.head_sha, [answer]))
    issue.update()
    return _inline(call, issue.pull.reviews[-1], answer)


def _inline(call, review, it):
    lines = call.repository.git("show", f"{review.commit_id}:{it.path}").splitlines()
    return shaped(
        "PullRequestReviewComment",
        id=it.id,
        pull_request_review_id=review.id,
        user=views.user(it.user),
        body=it.body,
        path=it.path,
        line=it.line,
        diff_hunk="\n+".join([f"@@ -0,0 +1,{len(lines)} @@", *lines[: it.line]]),
        created_at=it.created_at,
        author_association=views.association(call, it.user),
        _links={name: {"href": ""} for name in ("self", "html", "pull_request")},
        **({"in_reply_to_id": it.in_reply_to} if it.in_reply_to else {}),
    )


def _review(call, it):
    return shaped(
        "PullRequestReview",
        id=it.id,
        user=views.user(it.user),
        state=it.state,
        body=it.body,
        commit_id=it.commit_id,
        submitted_at=it.created_at,
        author_association=views.association(call, it.user),
        _links={"html": {"href": ""}, "pull_request": {"href": ""}},
    )
