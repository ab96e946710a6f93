"""A real, throwaway Gitea on loopback."""

import configparser
import getpass
import os
import re
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import httpx

from a2d2.adapters.programs import ensure_program
from tests.support.people import USERS, InlineComment, Project, Site
from tests.support.waiting import wait_until

SCOPES = "write:repository,write:issue,write:user,write:organization"
VERDICTS = {"approve": "APPROVED", "request_changes": "REQUEST_CHANGES", "comment": "COMMENT"}

# Only the test process holds the other end of this shell's input, so it closes however that process dies.
LEASH = '"$@" </dev/null & read -r _; kill -9 $!; wait'

# Gitea's own hooks start its large program three times for each push. These start it only where it has work to do.
# An internal push needs no hook, `update` guards only refs/pull, and no test protects a branch from its owner.
HOOKS = {
    "pre-receive": '[ "$GITEA_INTERNAL_PUSH" = true ] || [ "$GITEA_PUSHER_NAME" = "$GITEA_REPO_USER_NAME" ]',
    "post-receive": '[ "$GITEA_INTERNAL_PUSH" = true ]',
}

# Runs before Gitea's own pre-receive hook, in a repository where `limit_file_size` has written the limit.
SIZE_LIMIT = """\
if [ -f max-file-bytes ]; then
    updates=$(cat)
    echo "$updates" | cut -d' ' -f2 | grep -v '^0*$' | git rev-list --objects --stdin --not --all |
        git cat-file --batch-check='%(objecttype) %(objectsize) %(rest)' |
        awk -v limit="$(cat max-file-bytes)" '$1 == "blob" && $2 > limit {
            print "error: File " $3 " is " $2 " bytes; this exceeds the file size limit of " limit " bytes"; found = 1
        } END { exit found }' || exit 1
    exec <<END
$updates
END
fi
"""


class GiteaProject(Project):
    def create(self, private):
        wanted = {"name": self.repository.name, "default_branch": self.default_branch, "private": private}
        self.site.call("POST", "/user/repos", wanted)
        self.grant("bot", "admin")

    def grant(self, user, permission):
        """read, write or admin"""
        self.call("PUT", f"/collaborators/{user}", {"permission": permission})

    def upload(self, number, data, name="shot.png"):
        """Attaches a file to the issue, and returns the address that the forge's editor would put in a text."""
        url = f"{self.site.api_url}/repos/{self.repository}/issues/{number}/assets"
        token = {"Authorization": f"Bearer {self.site.token('maintainer')}"}
        made = httpx.post(url, files={"attachment": (name, data)}, headers=token, trust_env=False)
        return f"/attachments/{made.raise_for_status().json()['uuid']}"

    def label(self, number, name):
        if name not in (label["name"] for label in self.call("GET", "/labels").json()):
            self.create_label(name)
        self.call("POST", f"/issues/{number}/labels", {"labels": [name]})

    def unlabel(self, number, name):
        [label] = (it for it in self.call("GET", f"/issues/{number}/labels").json() if it["name"] == name)
        self.call("DELETE", f"/issues/{number}/labels/{label['id']}")

    def mark_ready(self, number):
        self.edit_pull(number, title=self.call("GET", f"/pulls/{number}").json()["title"].removeprefix("WIP: "))

    def rename_branch(self, name, new_name):
        """Pull requests follow it."""
        self.call("PATCH", f"/branches/{name}", {"name": new_name})
        self.default_branch = new_name if name == self.default_branch else self.default_branch

    def protect(self, pattern, signed=False, push=True, **more):
        """Adds a branch protection. It does not hold against the maintainer's own pushes."""
        rule = {"rule_name": pattern, "enable_push": push, "require_signed_commits": signed}
        self.call("POST", "/branch_protections", rule | more)

    def limit_file_size(self, max_bytes):
        """Makes a pre-receive hook refuse any push that brings a larger file, in whichever of its commits."""
        bare = self.site.folder / "data" / "gitea-repositories" / f"{self.repository}.git"
        (bare / "max-file-bytes").write_text(str(max_bytes))

    def assign(self, number, login):
        self.edit_issue(number, assignees=[login])

    def block(self, number, by):
        blocker = {"owner": self.repository.owner, "repo": self.repository.name, "index": by}
        self.call("POST", f"/issues/{number}/dependencies", blocker)

    def merge(self, number, method="merge"):
        """merge, squash or rebase"""

        def merged():
            response = self.call("POST", f"/pulls/{number}/merge", {"Do": method}, check=False)
            # Gitea refuses for as long as it is still looking for conflicts.
            assert response.is_success or "try again later" in response.text, response.text
            if not response.is_success:
                self.call("GET", f"/pulls/{number}")  # a search that raced a push is queued again only by a look
            return response.is_success

        wait_until(merged)

    def review(self, number, verdict, body="Reviewed.", by="maintainer", inline=()):
        """The verdict is approve, request_changes or comment. Each inline comment is (path, line, body)."""
        comments = [{"path": path, "new_position": line, "body": text} for path, line, text in inline]
        review = {"event": VERDICTS[verdict], "body": body, "comments": comments}
        return self.call("POST", f"/pulls/{number}/reviews", review, by=by).json()["id"]

    def inline_comments(self, number):
        path = f"/pulls/{number}/reviews"
        listed = [
            it
            for review in self.call("GET", path).json()
            for it in self.call("GET", f"{path}/{review['id']}/comments").json()
        ]
        return [InlineComment(it["id"], it["user"]["login"], it["body"], it["path"], it["position"]) for it in listed]

    def resolve(self, number, comment):
        """Resolves the conversation that begins with that inline comment. The API cannot, so this writes the row."""
        with closing(sqlite3.connect(self.site.folder / "gitea.db", timeout=30)) as database, database:
            database.execute("UPDATE comment SET resolve_doer_id = poster_id WHERE id = ?", (comment,))

    def dismiss_review(self, number, review):
        self.call("POST", f"/pulls/{number}/reviews/{review}/dismissals", {"message": "Settled."})

    def rename(self, name):
        """Waits for Gitea's background work first. A rename in the middle of that has stalled every later push."""
        self.site.flush_queues()
        super().rename(name)

    def _publish(self, branch, sha, by, force):
        """Gitea's API learns of a push a moment after git has returned."""
        super()._publish(branch, sha, by, force)
        wait_until(lambda: not self.call("GET", "").json()["empty"])
        wait_until(lambda: all(it.head_sha == sha for it in self.pulls() if (it.branch, it.state) == (branch, "open")))
        return sha


@contextmanager
def running_gitea(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [ensure_program("gitea"), "--work-path", folder, "--config", _write_settings(folder, port)]
    options = {"env": {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": getpass.getuser()}, "cwd": folder}

    def run(*arguments):
        result = subprocess.run([*command, *arguments], capture_output=True, text=True, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    run("migrate")
    tokens = {user: re.search(r"\b[0-9a-f]{40}\b", run(*_user_creation(user)))[0] for user in USERS}
    with (
        (folder / "gitea.log").open("w") as log,
        subprocess.Popen(
            ["sh", "-c", LEASH, "leash", *command, "web"],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
            **options,
        ),
        closing(Site("gitea", url, f"{url}/api/v1", tokens, folder, GiteaProject)) as site,
    ):
        wait_until(lambda: _answers(site))
        site.flush_queues = lambda: run("manager", "flush-queues")
        yield site


def _answers(site):
    try:
        return site.call("GET", "/version", check=False).is_success
    except httpx.TransportError:
        return False


def _user_creation(user):
    return [
        *("admin", "user", "create", "--username", user, "--email", f"{user}@example.invalid"),
        *("--random-password", "--must-change-password=false", "--access-token", "--access-token-scopes", SCOPES),
    ]


def _write_hooks(folder):
    folder.mkdir()
    for name, needless in HOOKS.items():
        first = SIZE_LIMIT if name == "pre-receive" else ""
        (folder / name).write_text(f"#!/bin/sh\n{first}{needless} || exec hooks/{name}.d/gitea\n")
        (folder / name).chmod(0o755)
    return folder


def _write_settings(folder, port):
    settings = configparser.ConfigParser(interpolation=None)
    settings.optionxform = str
    settings.read_dict(
        {
            "DEFAULT": {"RUN_USER": getpass.getuser(), "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT": os.getuid() == 0},
            "server": {
                "HTTP_ADDR": "127.0.0.1",
                "HTTP_PORT": port,
                "DOMAIN": "127.0.0.1",
                "ROOT_URL": f"http://127.0.0.1:{port}/",
                "DISABLE_SSH": True,
                "OFFLINE_MODE": True,
                "LFS_START_SERVER": True,
            },
            "database": {
                "DB_TYPE": "sqlite3",
                "PATH": folder / "gitea.db",
                "SQLITE_JOURNAL_MODE": "WAL",
                "SQLITE_TIMEOUT": 30_000,
            },
            "git.config": {"core.hooksPath": _write_hooks(folder / "hooks"), "receive.autogc": "false"},
            "security": {"INSTALL_LOCK": True},
            "picture": {"DISABLE_GRAVATAR": True, "ENABLE_FEDERATED_AVATAR": False},
            "webhook": {"ALLOWED_HOST_LIST": "loopback"},
            "indexer": {"ISSUE_INDEXER_TYPE": "db"},
            "queue": {"TYPE": "channel"},
            "log": {"MODE": "console", "LEVEL": "Warn"},
        }
        | {part: {"ENABLED": False} for part in ("cron.update_checker", "mirror", "actions", "packages", "oauth2")}
    )
    with (folder / "app.ini").open("w") as file:
        settings.write(file)
    return folder / "app.ini"
