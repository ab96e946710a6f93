"""Reviews of pull requests."""

from tests.support.github import views
from tests.support.github.routing import Refusal, Routes
from tests.support.github.schemas import body_of, shaped
from tests.support.github.state import Review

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
    review = Review(
        call.user, STATES[body["event"]], body.get("body", ""), issue.pull.head_sha, body.get("comments", [])
    )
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
