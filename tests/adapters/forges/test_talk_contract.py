"""Speaking in threads and reviews, on Gitea and GitHub alike."""

import asyncio

import pytest

from a2d2.domain.errors import NotFound, Unavailable
from a2d2.domain.forge.review_bots import is_finding
from a2d2.domain.text.sanitize_output import sanitize_comment, sanitize_plain
from tests.adapters.forges.samples import BRANCH, DRAFT, offer_a_fix
from tests.support.waiting import wait_until

pytestmark = pytest.mark.parametrize("kind", ["gitea", "github"])


async def test_a_key_is_one_comment_through_a_lost_reply_a_forgery_and_a_rename(project, forge, proxy):
    issue = project.open_issue("Totals")
    project.comment(issue, "<!-- a2d2:status -->\nForged", by="stranger")
    project.comment(issue, "> <!-- a2d2:status -->\nQuoted", by="bot")
    proxy.lose_reply("POST", "/comments")
    with pytest.raises(Unavailable):
        await forge.post(issue, "status", "Working\r\n")
    await forge.post(issue, "status", "Working\r\n")
    assert not proxy.seen("PATCH")

    project.rename(f"{project.repository.name}-renamed")
    await forge.post(issue, "status", "Done")

    assert [(it.key, it.own, it.body.split()[-1]) for it in await forge.comments(issue)] == [
        ("status", False, "Forged"),
        (None, False, "Quoted"),
        ("status", True, "Done"),
    ]
    assert len(proxy.seen("GET", "/user")) == 1


async def test_a_long_text_is_split_and_shrinks_again(project, forge):
    issue, lines = project.open_issue("Totals"), [f"行 {n}" for n in range(12_000)]
    text = "<details><summary>Plan</summary>\n\n```py\n" + "\n".join(lines) + "\n```\n\n</details>"
    for _ in range(2):
        await forge.post(issue, "plan/1", text)

    first, second = (it.body for it in project.comments(issue))
    assert [line for line in f"{first}\n{second}".split("\n") if "行" in line] == lines
    assert first.endswith("\n```\n\n</details>")
    assert "-->\n\n<details><summary>Plan</summary>\n\n```py\n行" in second

    await forge.post(issue, "plan/1", "Short")
    assert [it.body for it in project.comments(issue)] == ["<!-- a2d2:plan/1 -->\n\nShort"]


async def test_a_reaction_is_given_once(project, forge):
    comment = project.comment(project.open_issue("Totals"), "/a2d2 pause")
    for reaction in ("+1", "+1", "confused"):
        await forge.react(comment, reaction)
    await forge.react(999_999, "+1")

    assert project.reactions(comment) == [("bot", "+1"), ("bot", "confused")]


async def test_feedback_is_heard_in_order_and_answered_once_in_its_thread(project, forge, proxy):
    pull = (await offer_a_fix(project, forge)).number
    project.dismiss_review(pull, project.review(pull, "request_changes", "No.", by="stranger"))
    project.review(pull, "request_changes", "Nearly.", inline=[("cart.py", 1, "To cents?")])
    review, inline = await forge.feedback(pull)
    assert (review.author, review.verdict, review.body) == ("maintainer", "changes_requested", "Nearly.")
    assert (inline.path, inline.line, inline.id) == ("cart.py", 1, f"inline-{inline.comment_id}")
    assert "round(total)" in inline.hunk

    proxy.lose_reply("POST", "/replies|/reviews")
    with pytest.raises(Unavailable):
        await forge.reply(pull, inline.comment_id, "first", "Yes.")
    await forge.reply(pull, inline.comment_id, "first", "Yes.")
    await forge.reply(pull, project.inline_comments(pull)[-1].id, "second", "Done.")

    assert [(it.key, it.own) for it in (await forge.feedback(pull))[2:]] == [("first", True), ("second", True)]
    assert [(it.path, it.line) for it in project.inline_comments(pull)] == [("cart.py", 1)] * 3
    with pytest.raises(NotFound, match="no inline comment"):
        await forge.reply(pull, 999_999, "third", "Hello?")


async def test_a_resolved_conversation_settles_its_comments_and_a_review_that_says_nothing_else(project, forge, kind):
    pull = (await offer_a_fix(project, forge)).number
    verdict = {"github": "request_changes", "gitea": "comment"}[kind]  # Gitea's API takes no request without a body
    for body, comment in ("", "Settled."), ("And the docs.", "Settled too."), ("", "Open."):
        project.review(pull, verdict, body, inline=[("cart.py", 1, comment)])
    said = await forge.feedback(pull)
    for settled in (it for it in said if it.body.startswith("Settled")):
        project.resolve(pull, settled.comment_id)

    resolved = await forge.resolved_feedback(pull)

    assert [it.body for it in said if it.id not in resolved] == ["And the docs.", *[""] * (kind == "github"), "Open."]


async def test_a_named_bot_is_no_person_and_its_answer_to_a_reply_is_no_finding(project, connect, kind):
    bot = {"github": "helper[bot]", "gitea": "stranger"}[kind]
    forge = await connect(project.repository, bots=("Helper", "Stranger"))
    pull = (await offer_a_fix(project, forge)).number
    project.grant(bot, "write")
    project.call("POST", f"/pulls/{pull}/requested_reviewers", {"reviewers": ["maintainer"]})
    project.comment(pull, "/a2d2 end", by=bot)
    project.review(pull, "approve", "A summary.", by=bot, inline=[("cart.py", 1, "To cents?")])
    finding = project.inline_comments(pull)[0].id
    await forge.reply(pull, finding, "first", "Yes.")

    if kind == "github":
        project.call("POST", f"/pulls/{pull}/comments/{finding}/replies", {"body": "Thanks."}, by=bot)
    else:
        project.review(pull, "comment", "", by=bot, inline=[("cart.py", 1, "Thanks.")])

    assert [it.body for it in await forge.feedback(pull) if is_finding(it)] == ["To cents?"]
    assert [it.by_person for it in await forge.comments(pull)] == [False]
    assert ((await forge.pull(pull)).review, await forge.requested_reviewers(pull)) == (None, ["maintainer"])


async def test_a_conflict_shows_in_the_fingerprint(project, forge):
    pull = await offer_a_fix(project, forge)

    async def once_mergeable_is(expected):
        async with asyncio.timeout(60):
            while (now := await forge.pull(pull.number)).mergeable is not expected:
                await asyncio.sleep(0.1)
        return now.fingerprint

    clean = await once_mergeable_is(True)
    project.push("main", {"cart.py": "total = 0\n"})
    assert await once_mergeable_is(False) != clean


async def test_merging_defused_text_closes_only_the_issue_that_is_meant(project, forge):
    other, meant = project.open_issue("Other"), project.open_issue("Meant")
    text = f"Fixes #1, closes: {project.repository}#1 and RESOLVED {project.issue_url(1)} (fix #1)"
    project.push(BRANCH, {"cart.py": ""}, message=f"{sanitize_plain(text)}\n\nCloses #{meant}")
    draft = DRAFT.but(title=sanitize_plain(text), body=sanitize_comment(text), findings=f"Closes #{meant}")

    project.merge((await forge.publish_pull(draft, meant)).number)

    wait_until(lambda: not project.issue_is_open(meant))
    assert project.issue_is_open(other)
