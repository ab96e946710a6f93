import tempfile
from functools import cache
from pathlib import Path

from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.config.settings import ForgeSettings
from a2d2.domain.forge.pulls import Draft

BRANCH = "a2d2/issue-1"
DRAFT = Draft(branch=BRANCH, base="main", title="Round totals", body="They were off.", findings="Closes #1")


@cache
def _defaults():
    with tempfile.TemporaryDirectory() as folder:
        return load_settings(Home(Path(folder)))


def settings_with(*forges):
    return _defaults().but(forges=tuple(ForgeSettings(**forge) for forge in forges))


def push_a_fix(project):
    """Returns the number of a new issue, and the commit on the branch for it."""
    return project.open_issue("Totals are off"), project.push(BRANCH, {"cart.py": "total = round(total)\n"})


async def offer_a_fix(project, forge):
    issue, _ = push_a_fix(project)
    return await forge.publish_pull(DRAFT, issue)
