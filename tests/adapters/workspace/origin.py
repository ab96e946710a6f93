"""A real repository to fetch from, and the model's way into a workspace."""

import subprocess

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.forges.local.checkout import Checkout


def git(folder, *arguments):
    identity = ("-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.com")
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], encoding="utf-8").strip()


async def bash(workspace, command, **options):
    output = await workspace.shell.run(command, timeout_seconds=60, **options)
    assert output.exit_code == 0, output.text
    return output.text


async def set_up(workspace, command):
    async with workspace.setting_up():
        await bash(workspace, command)


class Origin:
    def __init__(self, path):
        self.path = path
        self.remote = Remote(url=str(path))
        self.repository = Checkout(path).repository
        path.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        return git(self.path, *arguments)

    def commit(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message=Change")
        return self.git("rev-parse", "HEAD")
