"""Downloads an image from GitHub.

A private upload's own address answers 404 to a fine-grained token and to an app's. But the HTML that the API renders
for its text holds a signed address, which needs no token and lasts five minutes. Both end with the upload's UUID.
"""

import re
from contextlib import suppress

from a2d2.adapters.forges.hosts import is_githubs_cloud
from a2d2.adapters.forges.http.attachments import UUID, Attachments
from a2d2.adapters.forges.http.transport import Transport
from a2d2.adapters.forges.tokens import Credentials
from a2d2.adapters.images import BadImage
from a2d2.domain.errors import NotFound
from a2d2.domain.forge.issues import Origin
from a2d2.domain.forge.refs import Repository
from a2d2.domain.text.image_links import images_in_html

# Without camo.githubusercontent.com, which passes on any site's images. Anyone can name a bucket like GitHub's.
GITHUB_COM_HOSTS = (
    r"(private-user-images|user-images|raw|media|objects)\.githubusercontent\.com"
    r"|github-production-user-asset-6210df\.s3\.amazonaws\.com"
)
API_PATHS = {
    "issue": "issues/{id}",
    "comment": "issues/comments/{id}",
    "review": "pulls/{pull}/reviews/{id}",
    "inline": "pulls/comments/{id}",
}


def attachments_of(repository: Repository, tokens: Credentials) -> Attachments:
    host = repository.host.lower()
    subdomains = r"[\w.-]+" if is_githubs_cloud(host) else "(media|raw)"
    others = GITHUB_COM_HOSTS if host == "github.com" else rf"{subdomains}\.{re.escape(host)}"
    uploads = rf"/(user-attachments/assets|{re.escape(str(repository))}/assets/\d+|storage/user/\d+/files)/{UUID}"
    return Attachments(repository.url, tokens.token, uploads, others)


async def download_image(
    api: Transport, repository: Repository, tokens: Credentials, address: str, origin: Origin
) -> bytes:
    attachments = attachments_of(repository, tokens)
    url = attachments.locate(address, f"/{repository}/issues/")
    if upload := re.search(UUID, url.path):
        with suppress(NotFound):  # its text has just been deleted
            html = await api.rendered(f"/repos/{repository}/{API_PATHS[origin.kind].format(**dict(origin))}")
            for source in images_in_html(html):
                with suppress(BadImage):
                    if upload[0] in (signed := attachments.locate(source)).path and signed.query:
                        url = signed
    return await attachments.download(url)
