import os
import sys
from pathlib import Path

import pytest

from a2d2.adapters.environment.builder import Builder
from a2d2.adapters.environment.in_checkout import NOBODY
from a2d2.adapters.git.branch import Branch
from a2d2.config.loading import load_settings
from a2d2.config.wording import load_wording
from a2d2.domain.environment.recipe import Recipe
from tests.adapters.workspace.conftest import bare, home, origin, user_home

__all__ = ["bare", "home", "origin", "user_home"]


class Project:
    """A real repository with a builder for it, and a count of the check's commands that have run."""

    def __init__(self, home, origin, bare):
        self.origin, self.log = origin, bytearray()
        self.builder = Builder(
            home=home,
            settings=load_settings(home),
            repository=origin.repository.key,
            bare=bare,
            branch=Branch(name="a2d2/issue-1", base="main", author=NOBODY),
            path=f"{Path(sys.executable).resolve().parent}:{os.defpath}",
            owner="task",
            word=load_wording(home, origin.path, "en", ref="shop"),
            on_output=self.log.extend,
        )

    async def commit(self, files):
        """A file whose text is None is deleted."""
        for name in (name for name, text in files.items() if text is None):
            self.origin.git("rm", "--quiet", name)
        self.origin.commit({name: text for name, text in files.items() if text is not None})
        return await self.builder.bare.fetch(self.origin.remote, "main")

    async def plan(self, files, **recipe):
        return await self.builder.plan(Recipe(**recipe), await self.commit(files))

    def runs(self, build):
        return self.log.count(f"$ {build.recipe.check[0]}\n".encode())


@pytest.fixture
def project(home, origin, bare):
    return Project(home, origin, bare)
