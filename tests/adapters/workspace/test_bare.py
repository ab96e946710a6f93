import asyncio
import random
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.git.bare import MAX_FILE_BYTES, MAX_FOLDER_FILES, NotFastForward
from a2d2.adapters.git.project_files import read_named
from a2d2.config.projects import SETTINGS_FILE
from a2d2.domain.errors import BadCredentials, ContentRefused, Fault, NotFound, Problem, Unavailable
from tests.adapters.workspace.origin import Origin

ANY = re.compile(".*")


async def test_branches_are_fetched_by_their_exact_names(bare, origin):
    origin.git("branch", "release/开发")
    first, second = origin.git("rev-parse", "HEAD"), origin.commit({"b": ""})
    assert await bare.branches(origin.remote) == {"main": second, "release/开发": first}
    assert await bare.fetch(origin.remote, "release/开发") == first
    assert await bare.fetch(origin.remote, "开发") is None


async def test_an_empty_repository_has_no_branches(bare, tmp_path):
    assert await bare.branches(Origin(tmp_path / "empty").remote) == {}


async def test_tasks_can_fetch_at_once_into_a_repository_that_does_not_exist_yet(bare, origin):
    commits = await asyncio.gather(*(bare.fetch(origin.remote, "main") for _ in range(8)))
    assert set(commits) == {origin.git("rev-parse", "HEAD")}


async def test_a_rewritten_branch_is_fetched_and_its_old_commit_stays(bare, origin, base):
    (origin.path / "app.py").write_text("two\n")
    origin.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    assert "-one\n+two\n" in await bare.diff(base, await bare.fetch(origin.remote, "main"))


async def test_a_push_adds_one_branch_and_can_be_repeated_after_a_person_built_on_it(bare, origin, base):
    await bare.push(origin.remote, base, "a2d2/issue-1")
    origin.git("switch", "--quiet", "a2d2/issue-1")
    theirs = origin.commit({"theirs": ""})
    await bare.push(origin.remote, base, "a2d2/issue-1")
    assert await bare.branches(origin.remote) == {"main": base, "a2d2/issue-1": theirs}


async def test_a_push_never_overwrites_or_deletes(bare, origin):
    origin.git("switch", "--quiet", "--create", "fix")
    theirs = origin.commit({"theirs": ""})
    origin.git("switch", "--quiet", "main")
    origin.commit({"ours": ""})
    with pytest.raises(NotFastForward):
        await bare.push(origin.remote, await bare.fetch(origin.remote, "main"), "fix")
    with pytest.raises(Fault):
        await bare.push(origin.remote, "", "fix")
    assert origin.git("rev-parse", "fix") == theirs


async def test_a_branch_that_the_user_has_checked_out_is_left_alone(bare, origin, base):
    origin.commit({"more": ""})
    commit = await bare.fetch(origin.remote, "main")
    origin.git("switch", "--quiet", "--create", "fix", base)
    with pytest.raises(Problem, match="Switch to another branch"):
        await bare.push(origin.remote, commit, "fix")


async def test_a_refusal_by_the_remote_is_passed_on(bare, origin, base):
    hook = origin.path / ".git/hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho Branch names need a ticket; exit 1")
    hook.chmod(0o755)
    with pytest.raises(Problem, match="need a ticket") as refusal:
        await bare.push(origin.remote, base, "fix")
    assert not isinstance(refusal.value, ContentRefused)


@pytest.mark.parametrize("name", ["pre-receive", "update"])
async def test_a_hook_that_refuses_the_content_is_quoted(bare, origin, base, name):
    hook = origin.path / ".git/hooks" / name
    hook.write_text("#!/bin/sh\necho core.dump is over 10 MB; exit 1")
    hook.chmod(0o755)
    with pytest.raises(ContentRefused, match="to fix:\ncore\\.dump is over 10 MB"):
        await bare.push(origin.remote, base, "fix")


@pytest.mark.parametrize("size", [2_000, 2_000_000])  # git hangs up on the larger one before it is all sent
async def test_a_push_over_gits_own_limit_is_refused_for_its_content(bare, origin, tmp_path, size):
    small = Origin(tmp_path / "small")
    small.git("config", "receive.maxInputSize", "1000")
    origin.commit({"large": random.Random(0).randbytes(size // 2).hex()})
    with pytest.raises(ContentRefused, match="exceeds maximum allowed size"):
        await bare.push(small.remote, await bare.fetch(origin.remote, "main"), "fix")


@pytest.mark.parametrize(
    ("status", "kind"),
    [(401, BadCredentials), (403, BadCredentials), (404, NotFound), (429, Unavailable), (503, Unavailable)],
)
async def test_a_forges_answer_says_who_can_mend_it(bare, base, status, kind):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        remote = Remote(url=f"http://127.0.0.1:{server.server_port}/a/b.git")
        with pytest.raises(kind):
            await bare.fetch(remote, "main")
        with pytest.raises(kind):
            await bare.push(remote, base, "fix")
        server.shutdown()


async def test_a_forge_that_is_down_is_unavailable(bare):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable):
            await bare.fetch(Remote(url=f"http://127.0.0.1:{deaf.getsockname()[1]}/a/b.git"), "main")


async def test_a_folder_is_read_without_its_links(bare, origin, base):
    (origin.path / ".a2d2").mkdir()
    (origin.path / ".a2d2/link").symlink_to("../app.py")
    files = {".a2d2/config.yaml": "a: 1\r\n", ".a2d2/empty": "", ".a2d2/文档/说明 1.md": "\n好"}
    origin.commit({**files, ".a2d2x": ""})
    commit = await bare.fetch(origin.remote, "main")
    assert await bare.read_folder(commit, ".a2d2", only=ANY) == {
        path.removeprefix(".a2d2/"): text.encode() for path, text in files.items()
    }
    assert await bare.read_folder(base, ".a2d2", only=ANY) == {}


async def test_a_huge_file_in_the_folder_is_named(bare, origin):
    origin.commit({".a2d2/huge": "x" * (MAX_FILE_BYTES + 1)})
    with pytest.raises(Problem, match=r"\.a2d2/huge is larger"):
        await bare.read_folder(await bare.fetch(origin.remote, "main"), ".a2d2", only=ANY)


async def test_documents_beside_the_settings_count_towards_no_limit(bare, origin):
    documents = {f".a2d2/tasks/issue-{number}.yaml": "" for number in range(MAX_FOLDER_FILES + 1)}
    origin.commit({**documents, ".a2d2/handoffs/huge.md": "x" * (MAX_FILE_BYTES + 1), ".a2d2/agents/ceo.md": "Hi"})
    commit = await bare.fetch(origin.remote, "main")
    assert await bare.read_folder(commit, ".a2d2", only=SETTINGS_FILE) == {"agents/ceo.md": b"Hi"}


async def test_files_known_by_name_are_read_in_any_letter_case_and_through_links_within_the_commit(bare, origin):
    for link, target in {"AGENTS.md": "docs/rules.md", "CLAUDE.md": "AGENTS.md", "CONTEXT.md": "/etc/hostname"}.items():
        (origin.path / link).symlink_to(target)
    origin.commit({"docs/rules.md": "Rules\n", ".github/contributing.md": "\ufeffa\r\nb\r\n", "EMPTY.md": "\n"})
    names = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md", "EMPTY.md", "docs", "NONE.md", ".github/CONTRIBUTING.md"]
    found = await read_named(bare, await bare.fetch(origin.remote, "main"), names)
    assert found == {"AGENTS.md": "Rules", ".github/contributing.md": "a\nb"}
