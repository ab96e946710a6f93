"""Uploaded images. As for a fine-grained token, only the signed address in `body_html` gives a private one."""

import re

from tests.support.github.routing import Routes, not_found
from tests.support.loopback import Reply

ASSETS, SIGNED = "/user-attachments/assets/", "/private-user-images/"

routes = Routes()


def serve(state, request):
    path = request.url.path
    upload = state.uploads.get(path.removesuffix(".png")[-36:])
    if path.startswith(SIGNED):
        assert "Authorization" not in request.headers, "The storage was given a token."
        return Reply(200, upload.data) if upload and request.url.params.get("jwt") == "signed" else Reply(404)
    if not upload or upload.private:
        return Reply(404)
    return Reply(302, headers={"Location": upload.moved_to or f"{SIGNED}1/2-{path[-36:]}.png?jwt=signed"})


def rendered(call, body):
    """The field that the full media type adds."""
    if call.request.headers.get("Accept") != "application/vnd.github.full+json":
        return {}
    uploads, named = call.state.uploads, re.findall(f"{ASSETS}([0-9a-f-]+)", body or "")
    signed = (
        f"{call.state.url}{SIGNED}1/2-{id}.png?jwt=signed" for id in named if id in uploads and uploads[id].private
    )
    return {"body_html": "".join(f'<a href="{url}"><img src="{url}" alt="Image"></a>' for url in signed)}


@routes("GET", "{repo}/issues/comments/{id}")
def get_comment(call, id):
    return _one(call, id, (each for issue in call.repository.issues.values() for each in issue.comments))


@routes("GET", "{repo}/pulls/{number}/reviews/{id}")
def get_review(call, number, id):
    return _one(call, id, call.pull(number).pull.reviews)


@routes("GET", "{repo}/pulls/comments/{id}")
def get_inline_comment(call, id):
    reviews = (review for issue in call.repository.issues.values() if issue.pull for review in issue.pull.reviews)
    return _one(call, id, (each for review in reviews for each in review.inline))


def _one(call, id, texts):
    for text in texts:
        if text.id == int(id):
            return {"id": text.id, "body": text.body, **rendered(call, text.body)}
    raise not_found()
