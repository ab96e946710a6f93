import pytest

from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.git.bare import NotFastForward
from a2d2.adapters.git.identity import Identity
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import BadCredentials, ContentRefused, Problem
from tests.adapters.forges.samples import settings_with
from tests.adapters.workspace.origin import bash


async def test_kept_work_is_pushed_with_a_token_that_is_stored_nowhere(
    gitea, home, bare, open_with, tmp_path, monkeypatch
):
    project, secrets, workspace = gitea.repository(), Secrets(home), open_with()

    async def remote_with(token):
        secrets.save(gitea.settings["token_env"], token)
        async with open_forge(project.repository, settings_with(gitea.settings), secrets) as forge:
            return await forge.remote()

    remote = await remote_with(gitea.token("bot"))
    # Neither the user's rules nor the system's lead away from the token, not even one for this very URL.
    monkeypatch.delenv("GIT_CONFIG_NOSYSTEM", raising=False)
    for variable, prefix in ("GIT_CONFIG_GLOBAL", remote.url), ("GIT_CONFIG_SYSTEM", remote.forge_url):
        (tmp_path / variable).write_text(f'[url "{tmp_path}/"]\ninsteadOf = {prefix}\npushInsteadOf = {prefix}\n')
        monkeypatch.setenv(variable, str(tmp_path / variable))
    base = await bare.fetch(remote, project.default_branch)
    await workspace.create(base)
    await bash(workspace, "touch new")
    kept = await workspace.keep(base, "Fix it", signoff=False)
    await bare.push(remote, kept, "fix")
    assert (await bare.branches(remote))["fix"] == kept

    with monkeypatch.context() as person:
        person.delenv("GIT_CONFIG_GLOBAL")
        person.delenv("GIT_CONFIG_SYSTEM")
        project.push("theirs", {"theirs": "by a person\n"})
    with pytest.raises(NotFastForward):
        await bare.push(remote, kept, "theirs")
    with pytest.raises(BadCredentials):
        await bare.push(await remote_with("0" * 40), kept, "other")

    stored = b"".join(file.read_bytes() for file in home.path.rglob("*") if file.is_file())
    assert gitea.token("bot").encode() not in stored
    assert remote.env["GIT_CONFIG_VALUE_0"].encode() not in stored


@pytest.mark.parametrize(
    ("rule", "kind", "words"),
    [
        ({"enable_push": True, "protected_file_patterns": "*.lock"}, ContentRefused, "changing file uv.lock"),
        ({"enable_push": True, "require_signed_commits": True}, Problem, "unverified commit"),
        ({"enable_push": False}, Problem, "Not allowed to push"),
    ],
)
async def test_only_a_rule_about_files_is_a_refusal_of_content(gitea, home, bare, origin, rule, kind, words):
    project, secrets = gitea.repository(), Secrets(home)
    secrets.save(gitea.settings["token_env"], gitea.token("bot"))
    async with open_forge(project.repository, settings_with(gitea.settings), secrets) as forge:
        remote = await forge.remote()
    base = await bare.fetch(remote, project.default_branch)
    origin.commit({"uv.lock": ""})
    tree = f"{await bare.fetch(origin.remote, 'main')}^{{tree}}"
    commit = await bare.commit(tree, [base], "Lock\n", Identity(name="Bot", email="bot@example.com"))
    project.call("POST", "/branch_protections", {"rule_name": project.default_branch} | rule)
    with pytest.raises(Problem, match=words) as refusal:
        await bare.push(remote, commit, project.default_branch)
    assert type(refusal.value) is kind
