import pytest

from a2d2.domain.forge.push_refusals import MAX_WORDS_CHARACTERS, content_refusal

HOOK = "pre-receive hook declined"
RULES = "push declined due to repository rule violations"
GH013 = "error: GH013: Repository rule violations found for refs/heads/a2d2/issue-1.\n\n"
MESSAGE = "- Commit message must match a given regex pattern: ^WI\\d+\n  Found 1 violation:\n  f15b1e1a\n"
SECRET = "- GITHUB PUSH PROTECTION\n    - Push cannot contain secrets\n       - commit: a1040ec\n         path: a.py:17"
WORKFLOW = (
    "refusing to allow an OAuth App to create or update workflow `.github/workflows/ci.yml` without `workflow` scope"
)


def stderr(said):
    lines = [f"remote: {line}        " for line in said.split("\n")]
    return "\n".join([*lines, "error: failed to push some refs to 'https://forge.test/acme/shop.git'"])


@pytest.mark.parametrize(
    ("reason", "said"),
    [
        (HOOK, "error: GH001: Large files detected. You may want to try Git Large File Storage"),
        (HOOK, "error: File permission denied.log is 120.00 MB\nerror: GH001: Large files detected."),
        (HOOK, "error: GH008: Your push referenced at least 1 unknown Git LFS object:"),
        (HOOK, "error: GH009: Secrets detected! This push failed."),
        (RULES, GH013 + SECRET),
        (RULES, GH013 + MESSAGE),
        (RULES, GH013 + "- File path is restricted"),
        (HOOK, "error: branch fix is protected from changing file lock.txt"),
        (HOOK, "Commits must be signed off."),
        ("hook declined", "core.dump is too large"),
        ("", "fatal: pack exceeds maximum allowed size"),
    ],
)
def test_what_another_commit_can_mend_is_told_in_the_remotes_words(reason, said):
    assert content_refusal(reason, stderr(said)) == said.replace("\n\n", "\n").rstrip()


@pytest.mark.parametrize(
    ("reason", "said"),
    [
        ("protected branch hook declined", "error: GH006: Protected branch update failed for refs/heads/fix."),
        (HOOK, "error: GH007: Your push would publish a private email address."),
        (RULES, GH013 + "- Commits must have verified signatures."),
        (RULES, GH013 + MESSAGE + "- Changes must be made through a pull request."),
        (RULES, GH013 + f"- {WORKFLOW}"),
        (RULES, GH013),
        (WORKFLOW, ""),
        (HOOK, "error: Not allowed to push to protected branch fix"),
        (HOOK, "Gitea: branch fix is protected from unverified commit 3f786850"),
        (HOOK, "error: User permission denied for writing."),
        (HOOK, "error: Internal Server Error Decoding Failed"),
        (HOOK, "Branch names need a ticket"),
        ("unpacker error", "error: insufficient permission for adding an object to repository database"),
        ("failed to update ref", "error: cannot lock ref 'refs/heads/a2d2/issue-1'"),
        ("", "Permission to acme/shop.git denied to bot."),
    ],
)
def test_what_no_commit_can_mend_is_no_refusal_of_content(reason, said):
    assert content_refusal(reason, stderr(said)) is None


def test_a_hook_that_says_nothing_is_named():
    assert content_refusal(HOOK, "error: failed to push some refs") == HOOK


def test_a_request_that_is_too_large_for_a_proxy_is_one():
    complaint = "error: RPC failed; HTTP 413 curl 22\nsend-pack: unexpected disconnect while reading sideband packet"
    assert "larger than the server takes" in content_refusal("", complaint)


def test_the_words_lose_progress_colour_secrets_and_their_excess():
    said = f"Resolving deltas: 100% (1/1), done.\n\x1b[31mFound\x07\x1b[0m ghp_{'a1' * 18}\n" + "more\n" * 9000 + "End"
    words = content_refusal(HOOK, stderr(said))
    assert words.startswith("Found [redacted 40 chars]\nmore")
    assert words.endswith("End")
    assert len(words) <= MAX_WORDS_CHARACTERS
