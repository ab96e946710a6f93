import re
import shutil
import subprocess
import tempfile

import pytest

from a2d2.adapters.git import signing
from a2d2.adapters.git.identity import Identity
from a2d2.adapters.git.signing import find_signer
from a2d2.domain.errors import Problem
from tests.adapters.workspace.origin import git

AUTHOR = Identity(name="Zoë 作者", email="author@example.com")


@pytest.fixture(autouse=True)
def no_agent(monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)


@pytest.fixture
def ssh_key(user_home):
    def ssh_key(passphrase=""):
        key = user_home / "my key"
        # ECDSA, since its signatures differ each time.
        subprocess.run(["ssh-keygen", "-q", "-t", "ecdsa", "-N", passphrase, "-f", key], check=True)
        (user_home / "signers").write_text(f"{AUTHOR.email} {key.with_suffix('.pub').read_text()}")
        git(user_home, "config", "--global", "gpg.ssh.allowedSignersFile", user_home / "signers")
        return key

    return ssh_key


@pytest.fixture
def gpg_key(monkeypatch):
    if not shutil.which("gpg"):
        pytest.skip("gpg is not installed")
    with tempfile.TemporaryDirectory() as folder:  # short, as the agent's socket needs
        monkeypatch.setenv("GNUPGHOME", folder)
        options = ("--batch", "--quiet", "--passphrase", "", "--quick-generate-key")
        subprocess.run(["gpg", *options, f"{AUTHOR.name} <{AUTHOR.email}>", "ed25519"], check=True)
        yield AUTHOR.email
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)


@pytest.fixture
async def commit(bare, origin, base):
    origin.commit({"more": ""})
    other = await bare.fetch(origin.remote, "main")
    return await bare.commit(f"{other}^{{tree}}", [base, other], "修复 it\n\n# Why  \n", AUTHOR)


async def test_nothing_is_signed_for_a_user_who_has_a_key_and_does_not_sign(origin):
    origin.git("config", "user.signingkey", "ABCD")
    assert await find_signer(None, origin.path) is None
    assert await find_signer(None, None) is None


async def test_a_signed_commit_differs_only_by_its_signature_and_is_made_once(bare, commit, ssh_key):
    ssh_key()
    signer = await find_signer("~/my key", None)
    await signer.check()
    signed = await signer.sign(bare, commit)
    await bare.git("verify-commit", signed)
    texts = [(await bare.git("cat-file", "commit", each)).text for each in (signed, commit)]
    assert re.sub(r"gpgsig .*\n( .*\n)+", "", texts[0]) == texts[1]
    assert await signer.sign(bare, commit) == signed
    assert await bare.holds(signed)


async def test_settings_that_apply_only_to_the_checkout_are_followed(bare, origin, commit, ssh_key, user_home):
    (user_home / "work").write_text(f"[commit]\ngpgsign\n[gpg]\nformat = ssh\n[user]\nsigningkey = {ssh_key()}\n")
    origin.git("config", "--global", f"includeIf.gitdir:{origin.path}/.path", user_home / "work")
    assert await find_signer(None, None) is None
    await bare.git("verify-commit", await (await find_signer(None, origin.path)).sign(bare, commit))


async def test_gpg_signs_with_a_named_key_or_with_the_users_own(bare, origin, commit, gpg_key):
    settings = {"commit.gpgsign": "yes", "user.name": AUTHOR.name, "user.email": AUTHOR.email}
    for name, value in settings.items():
        origin.git("config", name, value)
    for signer in (await find_signer(gpg_key, None), await find_signer(None, origin.path)):
        await signer.check()
        await bare.git("verify-commit", await signer.sign(bare, commit))
    with pytest.raises(Problem, match="list-secret-keys"):
        await (await find_signer("0123456789ABCDEF", None)).check()


async def test_a_locked_key_fails_with_the_fix_and_asks_nobody(ssh_key, user_home, monkeypatch):
    (prompt := user_home / "prompt").write_text("#!/bin/sh\necho open sesame\n")
    prompt.chmod(0o755)
    for name, value in {"SSH_ASKPASS": str(prompt), "SSH_ASKPASS_REQUIRE": "force", "DISPLAY": ":0"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(Problem, match="ssh-add"):
        await (await find_signer(str(ssh_key("open sesame")), None)).check()


async def test_a_program_that_never_answers_is_given_up(origin, user_home, monkeypatch):
    (program := user_home / "waits").write_text("#!/bin/sh\nexec tail -f /dev/null\n")
    program.chmod(0o755)
    origin.git("config", "gpg.program", program)
    monkeypatch.setattr(signing, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(Problem, match="No signature came"):
        await (await find_signer("ABCD", origin.path)).check()


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"gpg.format": "ssh", "user.signingkey": "~/lost"}, "no SSH key at .*/user/lost"),
        ({"gpg.format": "ssh"}, "git config --global user.signingkey"),
        ({"gpg.program": "no-such-gpg", "user.signingkey": "ABCD"}, "Install no-such-gpg"),
        ({"commit.gpgsign": "maybe"}, "Correct them.*commit.gpgsign"),
    ],
)
async def test_wrong_settings_come_with_their_fix(origin, settings, fix):
    for name, value in ({"commit.gpgsign": "true"} | settings).items():
        origin.git("config", name, value)
    with pytest.raises(Problem, match=fix):
        await (await find_signer(None, origin.path)).check()
