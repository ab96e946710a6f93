"""Which images a forge gives, and where its token goes."""

import httpx
import pytest

from a2d2.adapters.forges.github.images import attachments_of
from a2d2.adapters.forges.local.issue_file import read_linked_image
from a2d2.adapters.forges.tokens import Credentials
from a2d2.adapters.images import BadImage
from a2d2.domain.forge.refs import Repository
from tests.support.loopback import LoopbackServer, Reply
from tests.support.pictures import RED, picture

SHOT = picture(RED)


class Elsewhere(LoopbackServer):
    asked = False

    def answer(self, request):
        self.asked = True
        return Reply(200, SHOT)


@pytest.mark.parametrize("kind", ["gitea", "github"])
async def test_a_private_upload_is_fetched_from_each_kind_of_text(new_project, connect):
    project = new_project(private=True)
    number = project.open_issue("Look")
    shown = f"![]({(address := project.upload(number, SHOT))})"
    project.edit_issue(number, body=shown)
    project.comment(number, shown)
    project.push("change", {"README.md": "# Changed\n"})
    pull = project.open_pull("change", by="bot")
    project.review(pull, "comment", shown, inline=[("README.md", 1, shown)])
    forge = await connect(project.repository)

    issue, [comment], feedback = await forge.issue(number), await forge.comments(number), await forge.feedback(pull)
    origins = [issue.origin, comment.origin, *(each.origin(pull) for each in feedback)]

    assert not httpx.get(httpx.URL(project.site.url).join(address), trust_env=False).is_success
    assert [await forge.image(address, origin) for origin in origins] == [SHOT] * 4
    assert issue.attached == ()


@pytest.mark.parametrize("kind", ["gitea"])
async def test_the_token_opens_no_other_repositorys_images(new_project, connect):
    project, secret = new_project(), new_project(private=True, files={"plan.png": SHOT})
    upload = secret.upload(secret.open_issue("Secret"), SHOT)
    forge = await connect(project.repository)
    issue = await forge.issue(project.open_issue("Look"))

    for address in upload, f"/{secret.repository}{upload}", f"/{secret.repository}/raw/branch/main/plan.png":
        with pytest.raises(BadImage):
            await forge.image(address, issue.origin)


@pytest.mark.parametrize("kind", ["github"])
async def test_no_other_host_is_asked_even_after_a_redirect(project, forge):
    issue = await forge.issue(project.open_issue("Look"))

    assert await forge.image(project.upload(issue.number, SHOT), issue.origin) == SHOT
    with Elsewhere() as elsewhere:
        for address in elsewhere.url, project.upload(issue.number, SHOT, moved_to=elsewhere.url):
            with pytest.raises(BadImage, match="forge"):
                await forge.image(address, issue.origin)
    assert not elsewhere.asked


@pytest.mark.parametrize(
    ("address", "is_own", "gets_token"),
    [
        ("https://github.com/user-attachments/assets/0b8e1c52-1d4e-4b0a-9d57-5e1f6a0c7d11", True, True),
        ("https://github.com/acme/other/raw/main/a.png", True, False),
        ("https://private-user-images.githubusercontent.com/1/2.png?jwt=x", True, False),
        ("https://github-production-user-asset-6210df.s3.amazonaws.com/1/2.png", True, False),
        ("https://github-production-user-asset-mine.s3.amazonaws.com/1/2.png", False, False),
        ("https://camo.githubusercontent.com/1/2", False, False),
        ("https://github.com@example.org/a.png", False, False),
        ("http://github.com/user-attachments/assets/0b8e1c52-1d4e-4b0a-9d57-5e1f6a0c7d11", False, False),
    ],
)
def test_github_coms_own_hosts(address, is_own, gets_token):
    repository = Repository(kind="github", url="https://github.com", owner="acme", name="shop")
    attachments, url = attachments_of(repository, Credentials), httpx.URL(address)

    assert (attachments.is_own(url), attachments.is_upload(url)) == (is_own, gets_token)


def test_an_issue_file_shows_only_files_near_it(tmp_path):
    (checkout := tmp_path / "shop").mkdir()
    (checkout / "a shot.png").write_bytes(SHOT)
    (tmp_path / "private.png").write_bytes(SHOT)
    (checkout / "link.png").symlink_to(tmp_path / "private.png")

    assert read_linked_image("a%20shot.png", checkout, checkout) == SHOT
    for address in "../private.png", "link.png", str(tmp_path / "private.png"), "file:///a.png", "gone.png":
        with pytest.raises(BadImage):
            read_linked_image(address, checkout, checkout)
