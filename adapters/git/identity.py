"""Whose name goes on commits."""

import os
from pathlib import Path

from a2d2.adapters.git.host import run_git
from a2d2.adapters.git.messages import combine
from a2d2.domain.value import Value


class Identity(Value):
    name: str
    email: str

    def message(self, text: str, *, signoff: bool) -> str:
        """The commit message, with this person's sign-off if that is asked for."""
        return combine([text], trailers=[f"Signed-off-by: {self.name} <{self.email}>"] if signoff else []) + "\n"

    def variables(self, date: str | None) -> dict[str, str]:
        """The variables that make this person a commit's author and committer, at that date or now."""
        facts = {"NAME": self.name, "EMAIL": self.email} | ({"DATE": date} if date else {})
        return {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in facts.items()}


async def user_identity(folder: Path | None) -> Identity | None:
    """The git identity that the user has set, for that checkout or globally. Never git's guess from the host name."""
    name, email = await _setting("name", folder), await _setting("email", folder)
    return Identity(name=name, email=email) if name and email else None


async def _setting(key: str, folder: Path | None) -> str:
    if value := os.environ.get(f"GIT_AUTHOR_{key.upper()}"):
        return value
    where = folder if folder and folder.is_dir() else "/"
    return (await run_git("-C", where, "config", "--get", f"user.{key}")).text.strip()
