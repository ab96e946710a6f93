"""Files an issue from a person's text, for `a2d2 new` and the panel. Nothing is filed unless its task could start."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path

from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.forges.local.checkout import Checkout
from a2d2.adapters.forges.locate import checkout_repositories, checkout_root, locate_repository
from a2d2.adapters.held_secrets import all_held
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.config.files import take_lock
from a2d2.config.secrets import Secrets
from a2d2.config.settings import Settings
from a2d2.domain.errors import NotFound, Problem, Unavailable
from a2d2.domain.forge.new_issues import NewIssue
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.task.assignment import StartRequest
from a2d2.domain.task.states import State
from a2d2.domain.text.credentials import find_credentials
from a2d2.domain.value import Value

LOCAL = "local"
LOCK_POLL_SECONDS = 0.05


class Filed(Value):
    ref: IssueRef
    url: str
    has_task: bool
    """The same text was filed and started before."""


def destination(named: str | None, cwd: Path, settings: Settings) -> Repository:
    """The repository that is named, else that of the checkout around `cwd`. With no forge, the checkout itself."""
    if named and named != LOCAL:
        return locate_repository(named, cwd, settings)
    if not (root := checkout_root(cwd)):
        raise Problem(f"{cwd} is not in a git checkout. Go to one, or name the repository: `--repo OWNER/REPO`")
    repositories = [] if named else checkout_repositories(cwd, settings)
    if len(repositories) > 1:  # a fork's upstream is often public, and an issue cannot be taken back
        options = " or ".join(f"`--repo {each}`" for each in repositories)
        raise Problem(f"This checkout has remotes in several repositories. Name the one for the issue: {options}")
    return repositories[0] if repositories else Checkout(root).repository


def refuse_credentials(issue: NewIssue, repository: Repository, settings: Settings, secrets: Secrets) -> None:
    if repository.traits.is_checkout:
        return
    if found := next(find_credentials(issue.text.encode(), all_held(settings, secrets)), None):
        raise Problem(
            f"The text has what looks like a credential ({found.kind}), and all who can read {repository} would see "
            "it. Take it out. If it is none, file the issue yourself and use `a2d2 start`."
        )


async def file_issue(tasks: Tasks, settings: Settings, issue: NewIssue, start_request: StartRequest) -> Filed:
    """Files the issue, once a worker has checked the request, whose `ref` is not filed yet.

    The same text gives the same issue, until that is closed or its task is done. So a repeat is safe.
    """
    repository, secrets = start_request.ref.repository, Secrets(tasks.home)
    await asyncio.to_thread(refuse_credentials, issue, repository, settings, secrets)
    await tasks.preflight(start_request)
    async with _alone(tasks.home.run / "filing.lock"), open_forge(repository, settings, secrets) as forge:
        for attempt in count(1):
            try:
                number = await forge.open_issue(f"new/{issue.digest}/{attempt}", issue.title, issue.body)
                found = await forge.issue(number)
            except Unavailable as outage:
                raise Unavailable(f"{outage}\nThe issue may have been filed. A repeat files no second one.") from None
            except NotFound:  # the preflight has read the repository itself
                raise Problem(f"{repository} takes no issues. Turn them on in its settings, and try again.") from None
            ref = IssueRef(repository=repository, number=number)
            status = await tasks.find(ref)
            if found.is_open and not (status and status.state == State.DONE):
                break
    # A forge may call itself by another address than the settings do, and `start` knows only theirs.
    url = found.url if repository.traits.is_checkout else f"{repository.url}/{repository}/issues/{number}"
    return Filed(ref=ref, url=url, has_task=status is not None)


@asynccontextmanager
async def _alone(path: Path) -> AsyncIterator[None]:
    """Two at once would each find no issue, and each file one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        while not take_lock(lock, wait=False):
            await asyncio.sleep(LOCK_POLL_SECONDS)
        yield
