import pytest

from a2d2.domain.errors import Unavailable


@pytest.fixture(params=["gitea", "github"])
def kind(request):
    return request.param


async def test_a_sub_issue_is_opened_and_linked_once_although_a_reply_is_lost(kind, project, proxy, connect):
    parent, forge = project.open_issue("The whole"), await connect(project.repository)
    project.open_issue("An impostor", "<!-- a2d2:part-1 -->", by="stranger")
    proxy.lose_reply("POST", "/issues")

    with pytest.raises(Unavailable):
        await forge.open_issue("part-1", "A part", "Do it.")
    number = await forge.open_issue("part-1", "A part", "Do it.")
    for _ in range(2):
        await forge.link_sub_issue(parent, number)

    assert (number, len(proxy.seen("POST", "/issues"))) == (3, 1)
    if kind == "github":
        assert [each["number"] for each in project.call("GET", f"/issues/{parent}/sub_issues").json()] == [number]
