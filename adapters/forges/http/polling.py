"""Finding what changed in a repository's list of issues, which includes its pull requests.

Timestamps count whole seconds, so two changes in one second look like one. The cursor therefore passes a second only
once the forge's clock has left it well behind. What changed in it is reported once more at that point.
"""

from datetime import UTC, datetime, timedelta

from a2d2.adapters.forges.forge import Changes
from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.transport import Transport, items, server_time
from a2d2.domain.value import Value

SECOND = timedelta(seconds=1)
SETTLING = timedelta(seconds=2)
"""How long a change may take from getting its timestamp to showing in the list."""


class ListingCursor(Value):
    since: datetime
    """The first second whose changes are still to be reported."""
    etag: str | None = None
    """The list's ETag, if it last had nothing to report."""
    fresh: dict[int, str] = {}
    """A fingerprint of each issue that has been reported, and is still to be reported once more."""


async def poll(api: Transport, path: str, cursor: str | None, since: datetime | None) -> Changes:
    if cursor is None:
        age = datetime.now(UTC) - since if since else timedelta()  # as a span, since the two clocks may differ
        now = server_time(await anext(api.pages(path, {"per_page": 1, "limit": 1})))
        return Changes(cursor=ListingCursor(since=now - SETTLING - age).model_dump_json())

    last = ListingCursor.model_validate_json(cursor)
    # GitHub documents `since` as "after". With the newest first, any change alters the first page and its ETag.
    query = {"state": "all", "sort": "updated", "since": f"{(last.since - SECOND).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"}
    pages = [page async for page in api.pages(path, query, etag=last.etag)]
    if not pages:
        return Changes(cursor=cursor)
    changed = [issue for page in pages for issue in items(page, schemas.Issue) if issue.updated_at >= last.since]
    if not changed:
        return Changes(cursor=last.but(etag=pages[0].headers.get("ETag")).model_dump_json())
    since = min(max(issue.updated_at for issue in changed) + SECOND, server_time(pages[0]) - SETTLING)
    fresh = {it.number: f"{it.updated_at} {it.state} {it.comments}" for it in changed if it.updated_at >= since}
    return Changes(
        cursor=ListingCursor(since=max(since, last.since), fresh=fresh).model_dump_json(),
        numbers=frozenset(it.number for it in changed if last.fresh.get(it.number, "") != fresh.get(it.number)),
    )
