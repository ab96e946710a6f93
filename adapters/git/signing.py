"""Signs commits with the user's key. It happens in the bare repository, so the sandbox never gets near the key."""

import asyncio
import os
import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.host import run_git
from a2d2.adapters.git.identity import user_identity
from a2d2.domain.errors import Problem

TIMEOUT_SECONDS = 30
"""Time to touch a hardware key, or for a keychain to answer."""
# Nobody is at the terminal. Git has none of its own either, since it runs in a new session.
NO_PROMPTS = {"SSH_ASKPASS_REQUIRE": "never", "GPG_TTY": ""}
UTF_8 = {"LC_ALL": "C.UTF-8", "LANGUAGE": "en"}  # or gpg finds no key whose name is not ASCII
PUBLIC_KEY = re.compile(r"key::|(ssh|ecdsa|sk)-\S+ AAAA")
PERSON = re.compile(r"^(author|committer) (.*) <(.*)> (\d+ [+-]\d+)$", re.MULTILINE)
TRIAL = {f"GIT_{role}_{fact}": "a2d2" for role in ("AUTHOR", "COMMITTER") for fact in ("NAME", "EMAIL")}
SSH_FIX = "If the key has a passphrase, load it with `ssh-add`, then restart a2d2 from that shell."
GPG_FIX = (
    "Check that `gpg --list-secret-keys` lists the key. If it has a passphrase, unlock it with "
    "`echo | gpg --clearsign`, and raise default-cache-ttl and max-cache-ttl in gpg-agent.conf to keep it so."
)


@dataclass(frozen=True)
class Signer:
    format: str
    """As git's gpg.format: openpgp, ssh or x509."""
    key: str
    """Empty if git is to ask gpg.ssh.defaultKeyCommand."""
    settings: tuple[str, ...] = ()
    """The user's gpg.* settings, each as name=value."""

    async def sign(self, bare: Bare, commit: str) -> str:
        """Writes the commit again with a signature, and returns its ID. Asked again, it returns the same one."""
        # Most signatures differ each time, and an earlier attempt may have pushed its own.
        folder = f"refs/signed/{commit}-{sha256(self.key.encode(errors='replace')).hexdigest()[:12]}"
        if earlier := (await bare.git("for-each-ref", "--count=1", "--format=%(objectname)", folder)).text:
            return earlier
        head, _, message = (await bare.git("cat-file", "commit", commit)).data.partition(b"\n\n")
        headers = os.fsdecode(head)
        people: dict[str, str] = {}
        for role, name, email, date in PERSON.findall(headers):
            prefix = f"GIT_{role.upper()}"
            people |= {f"{prefix}_NAME": name, f"{prefix}_EMAIL": email, f"{prefix}_DATE": f"@{date}"}
        parents = [f"-p{parent}" for parent in re.findall(r"^parent (\w+)$", headers, re.MULTILINE)]
        signed = await self._commit(bare, [*parents, f"{commit}^{{tree}}"], message, people)
        await bare.git("update-ref", f"{folder}/{uuid4().hex}", signed)
        return signed

    async def check(self) -> None:
        """Makes a trial signature, and raises as `sign` would."""
        with TemporaryDirectory(prefix="a2d2-signing-") as folder:
            bare = Bare(Path(folder, "trial.git"))
            await self._commit(bare, [(await bare.git("mktree")).text], b"Trial\n", TRIAL)

    async def _commit(self, bare: Bare, arguments: list[str], message: bytes, people: dict[str, str]) -> str:
        settings = (*self.settings, f"gpg.format={self.format}", "i18n.commitEncoding=UTF-8")
        options = (word for setting in settings for word in ("-c", setting))
        command = (f"--git-dir={bare.path}", *options, "commit-tree", f"-S{self.key}", *arguments)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                reply = await run_git(*command, env=people | NO_PROMPTS | UTF_8, stdin=message)
        except TimeoutError:
            raise self._failure(
                f"No signature came in {TIMEOUT_SECONDS} seconds. It may have asked for input."
            ) from None
        if reply.exit_code:
            raise self._failure(reply.complaint)
        return reply.text

    def _failure(self, said: str) -> Problem:
        if missing := re.search(r"cannot (?:run|exec) '?(.+?)'?: ", said):
            fix = f"Install {missing[1]}, or correct the program in git's gpg.* settings."
        elif not self.key:
            fix = "Name one: git config --global user.signingkey KEY"
        else:
            fix = SSH_FIX if self.format == "ssh" else GPG_FIX
        return Problem(f"Cannot sign commits with {self.key or 'the default key'}. {fix}\n{said}")


async def find_signer(key: str | None, checkout: Path | None) -> Signer | None:
    """Signs with `key`, an SSH key's file or a GPG key's ID. Without one, as the user's git does, if it does."""
    where = checkout if checkout and checkout.is_dir() else Path("/")
    if not key and await _config(where, "--type=bool", "--get", "commit.gpgsign") != ["true"]:
        return None
    entries = (entry.partition("\n") for entry in await _config(where, "--get-regexp", r"^(gpg\.|user\.signingkey$)"))
    found = {name: value for name, _, value in entries}
    own_key, form = found.pop("user.signingkey", ""), found.pop("gpg.format", "openpgp")
    if key:
        is_ssh = PUBLIC_KEY.match(key) or "/" in key or key.endswith(".pub") or key.startswith("id_")
        form, where = "ssh" if is_ssh else "openpgp", Path.home() / ".ssh"
    key = key or own_key
    if form == "ssh" and key and not PUBLIC_KEY.match(key):
        key = str(where / os.path.expanduser(key))  # noqa: PTH111 (Path's raises for an unknown user)
        if not Path(key).is_file():
            raise Problem(f"Cannot sign commits: there is no SSH key at {key}. Correct the path of the signing key.")
    if form != "ssh" and not key and (user := await user_identity(checkout)):
        key = f"{user.name} <{user.email}>"  # as git does, and `check` has no committer to go by
    return Signer(form, key, tuple(f"{name}={value}" for name, value in found.items()))


async def _config(where: Path, *arguments: str) -> list[str]:
    reply = await run_git("-C", where, "config", "--null", *arguments)
    if reply.exit_code > 1:
        raise Problem(f"git cannot read its settings for signing. Correct them: {reply.complaint}")
    return reply.text.split("\0")[:-1]
