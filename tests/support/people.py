"""What people do on a forge, through its API and git. It shares no code with the adapters that it tests."""

import itertools
import json
import os
import shutil
import subprocess
from base64 import b64encode
from dataclasses import dataclass
from hashlib import sha256

import httpx

from a2d2.domain.forge.refs import Repository
from tests.support.waiting import wait_until

USERS = ("maintainer", "bot", "stranger")
"""The first owns every repository, the second is an admin of each, and the third can only read."""
LFS_ATTRIBUTES = "*.bin filter=lfs diff=lfs merge=lfs -text\n"


class SecretVariables(dict):
    def __repr__(self):
        """pytest prints the arguments of the functions in a failure."""
        return "SecretVariables(…)"


def git(folder, *arguments, by="maintainer", env=None):
    """Runs git without the developer's own settings, and returns the bytes that it printed."""
    identity = {
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in (("NAME", by), ("EMAIL", f"{by}@example.invalid"))
    }
    clean = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
    result = subprocess.run(["git", "-C", folder, *arguments], env=clean | identity | (env or {}), capture_output=True)
    assert result.returncode == 0, f"git {arguments}: {result.stderr.decode(errors='replace')}"
    return result.stdout


def git_line(folder, *arguments, **options):
    return git(folder, *arguments, **options).decode().strip()


def commit(folder, files, message="Change files", by="maintainer"):
    """Commits {path: text or bytes, or None to delete} with all else in the folder, and returns the commit's ID."""
    for name, content in files.items():
        if content is None:
            (folder / name).unlink()
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    git(folder, "add", "--all", "--force")
    git(folder, "commit", "--allow-empty", "-m", message, by=by)
    return git_line(folder, "rev-parse", "HEAD")


def link_submodule(folder, path, url, sha, name=None):
    """Stages a submodule without checking it out."""
    for key, value in (("path", path), ("url", url)):
        git(folder, "config", "--file=.gitmodules", f"submodule.{name or path}.{key}", value)
    (folder / path).mkdir(parents=True, exist_ok=True)
    git(folder, "update-index", "--add", "--cacheinfo", f"160000,{sha},{path}")


def lfs_pointer(data):
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256(data).hexdigest()}\nsize {len(data)}\n"


@dataclass(frozen=True)
class Comment:
    id: int
    author: str
    body: str


@dataclass(frozen=True)
class InlineComment(Comment):
    path: str
    line: int


@dataclass(frozen=True)
class Pull:
    number: int
    title: str
    body: str
    state: str
    """open, closed or merged"""
    branch: str
    base: str
    head_sha: str
    draft: bool
    labels: list[str]
    reviewers: list[str]
    """Those whose review is requested. Only GitHub lists teams here, as `organisation/team`."""


@dataclass(frozen=True)
class Commit:
    sha: str
    author: str
    email: str
    message: str


class Site:
    """One forge, with the three users."""

    def __init__(self, kind, url, api_url, tokens, folder, project_class):
        self.url, self.api_url, self.folder = url, api_url, folder
        self.settings = {"kind": kind, "url": url, "token_env": f"{kind.upper()}_TOKEN"}
        """An item for the `forges` setting."""
        self._tokens = tokens
        self._project_class = project_class
        self._numbers = itertools.count(1)
        self._client = httpx.Client(base_url=api_url, timeout=60, trust_env=False)

    def close(self):
        self._client.close()

    def token(self, user):
        return self._tokens[user]

    def call(self, method, path, body=None, *, by="maintainer", check=True, headers=None, **query):
        sent = {"Authorization": f"Bearer {self.token(by)}", "Content-Type": "application/json"} | (headers or {})
        content = None if body is None else json.dumps(body)  # Gitea garbles long bodies that are not ASCII
        response = self._client.request(method, path, content=content, params=query or None, headers=sent)
        assert response.is_success or not check, f"{method} {path} gave {response.status_code}: {response.text}"
        return response

    def every(self, path, **query):
        response = self.call("GET", path, **query)
        listed = response.json()
        while "next" in response.links:
            response = self.call("GET", response.links["next"]["url"])
            listed += response.json()
        return listed

    def repository(self, files=None, default_branch="main", empty=False, private=False):
        project = self._project_class(self, f"shop-{next(self._numbers)}", default_branch)
        project.create(private)
        if not empty:
            project.push(default_branch, files or {"README.md": "# Shop\n"}, message="Begin")
        return project


class Project:
    """One repository as people see it. Each forge adds `create`, `grant`, `merge` and `review`."""

    def __init__(self, site, name, default_branch, owner="maintainer"):
        self.site = site
        self.repository = Repository(kind=site.settings["kind"], url=site.url, owner=owner, name=name)
        self.default_branch = default_branch
        self._clone = site.folder / "clones" / owner / name
        self._clone.mkdir(parents=True)
        git(self._clone, "init", "--template=")

    @property
    def clone_url(self):
        return f"{self.site.url}/{self.repository}.git"

    def call(self, method, path, body=None, **options):
        return self.site.call(method, f"/repos/{self.repository}{path}", body, **options)

    def fork(self, by, name):
        self.call("POST", "/forks", {"name": name}, by=by)
        fork = self.fork_named(by, name)
        wait_until(lambda: fork.call("GET", "/branches", by=by).json())
        return fork

    def fork_named(self, owner, name):
        """One that exists. What changes it must be done `by` its owner."""
        return type(self)(self.site, name, self.default_branch, owner)

    def rename(self, name):
        self.call("PATCH", "", {"name": name})
        self.repository = self.repository.but(name=name)

    def archive(self):
        self.call("PATCH", "", {"archived": True})

    def open_issue(self, title, body="", by="maintainer"):
        return self.call("POST", "/issues", {"title": title, "body": body}, by=by).json()["number"]

    def issue_url(self, number):
        return f"{self.site.url}/{self.repository}/issues/{number}"

    def issue_is_open(self, number):
        return self.call("GET", f"/issues/{number}").json()["state"] == "open"

    def edit_issue(self, number, by="maintainer", **changes):
        """Takes `title`, `body` and `state`."""
        self.call("PATCH", f"/issues/{number}", changes, by=by)

    def close_issue(self, number, by="maintainer"):
        self.edit_issue(number, by, state="closed")

    def comment(self, number, body, by="maintainer"):
        return self.call("POST", f"/issues/{number}/comments", {"body": body}, by=by).json()["id"]

    def comments(self, number):
        listed = self.site.every(f"/repos/{self.repository}/issues/{number}/comments")
        return [Comment(it["id"], it["user"]["login"], it["body"]) for it in listed]

    def reactions(self, comment_id):
        """Each is (login, content)."""
        listed = self.call("GET", f"/issues/comments/{comment_id}/reactions").json()
        return [(it["user"]["login"], it["content"]) for it in listed or []]

    def open_pull(self, branch, title="A change", body="", by="maintainer", base=None):
        opening = {"head": branch, "base": base or self.default_branch, "title": title, "body": body}
        return self.call("POST", "/pulls", opening, by=by).json()["number"]

    def allow_edits(self, number, by, allowed=True):
        """Lets this repository's writers push to the pull request's branch in a fork."""
        field = "maintainer_can_modify" if self.repository.kind == "github" else "allow_maintainer_edit"
        self.call("PATCH", f"/pulls/{number}", {field: allowed}, by=by)

    def pulls(self):
        """Open or not, oldest first."""
        listed = self.site.every(f"/repos/{self.repository}/pulls", state="all")
        return [
            Pull(
                number=it["number"],
                title=it["title"],
                body=it["body"] or "",
                state="merged" if it["merged_at"] else it["state"],
                branch=it["head"]["label"].rpartition(":")[2],  # Gitea's `ref` changes once the branch is deleted
                base=it["base"]["ref"],
                head_sha=it["head"]["sha"],
                draft=it["draft"],
                labels=[label["name"] for label in it["labels"] or []],
                reviewers=self._reviewers(it),
            )
            for it in sorted(listed, key=lambda it: it["number"])
        ]

    def close_pull(self, number):
        self.edit_pull(number, state="closed")

    def edit_pull(self, number, **changes):
        """Takes `title`, `body`, `base` and `state`."""
        self.call("PATCH", f"/pulls/{number}", changes)

    def edit_description(self, number, edit):
        """Saves `edit(body)` as a web form does, with CRLF."""
        body = self.call("GET", f"/pulls/{number}").json()["body"].replace("\r\n", "\n")
        self.edit_pull(number, body=edit(body).replace("\n", "\r\n"))

    def create_label(self, name):
        self.call("POST", "/labels", {"name": name, "color": "00aa00"})

    def withdraw_review_request(self, number, login):
        self.call("DELETE", f"/pulls/{number}/requested_reviewers", {"reviewers": [login]})

    def set_status(self, sha, state, context="ci", **details):
        """Also takes `description` and `target_url`."""
        self.call("POST", f"/statuses/{sha}", {"state": state, "context": context, **details})

    def branches(self):
        """The commit at the tip of each, by name."""
        listing = self._git("ls-remote", "--heads", self.clone_url).decode().splitlines()
        return {ref.removeprefix("refs/heads/"): sha for sha, ref in map(str.split, listing)}

    def read(self, branch, path):
        return self._git("cat-file", "blob", f"{self._fetch(branch)}:{path}")

    def files(self, branch):
        return self._git("ls-tree", "-r", "-z", "--name-only", self._fetch(branch)).decode().split("\0")[:-1]

    def log(self, branch):
        """Newest first."""
        listing = self._git("log", "-z", "--format=%H%n%an%n%ae%n%B", self._fetch(branch)).decode()
        return [Commit(*entry.strip().split("\n", 3)) for entry in listing.split("\0")[:-1]]

    def push(self, branch, files, by="maintainer", force=False, message="Change files"):
        """Adds a commit and returns its ID. A new branch, or a forced one, starts from the default branch."""
        self._switch(branch, force)
        return self._publish(branch, commit(self._clone, files, message, by), by, force)

    def revert(self):
        """Pushes a plain `git revert` of the default branch's last commit, and returns its ID."""
        self._switch(self.default_branch, force=False)
        self._git("revert", "--no-edit", "--mainline=1", "HEAD")
        return self._publish(self.default_branch, git_line(self._clone, "rev-parse", "HEAD"), "maintainer", False)

    def push_folder(self, folder, message="Add the source"):
        """Makes the default branch hold exactly this folder's files."""
        self._switch(self.default_branch, force=False)
        self._git("rm", "-r", "--ignore-unmatch", ".")
        shutil.copytree(folder, self._clone, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
        return self._publish(self.default_branch, commit(self._clone, {}, message), "maintainer", force=False)

    def push_submodule(self, path, url, sha):
        """Adds a submodule to the default branch, or moves it."""
        self._switch(self.default_branch, force=False)
        link_submodule(self._clone, path, url, sha)
        return self._publish(self.default_branch, commit(self._clone, {}, "Link a submodule"), "maintainer", False)

    def push_lfs(self, branch, files):
        """Pushes {name.bin: bytes} through Git LFS."""
        for data in files.values():
            self._lfs("PUT", f"{sha256(data).hexdigest()}/{len(data)}", data)
        pointers = {name: lfs_pointer(data) for name, data in files.items()}
        return self.push(branch, {".gitattributes": LFS_ATTRIBUTES, **pointers})

    def read_lfs(self, branch, path):
        return self._lfs("GET", self.read(branch, path).decode().split("sha256:")[1][:64])

    def _lfs(self, method, path, data=None):
        url, login = f"{self.clone_url}/info/lfs/objects/{path}", ("maintainer", self.site.token("maintainer"))
        return httpx.request(method, url, content=data, auth=login, trust_env=False).raise_for_status().content

    def tag(self, name):
        """Gives the tip of the default branch an annotated tag."""
        self._git("tag", "--message=Release", name, self._fetch(self.default_branch))
        self._git("push", self.clone_url, f"refs/tags/{name}")

    def delete_branch(self, branch):
        self._git("push", self.clone_url, f":refs/heads/{branch}")

    def _reviewers(self, pull):
        teams = pull.get("requested_teams", [])
        users = [user["login"] for user in pull["requested_reviewers"] or [] if user]
        return users + [f"{self.repository.owner}/{team['slug']}" for team in teams]

    def _switch(self, branch, force):
        branches = self.branches()
        start = branch if branch in branches and not force else self.default_branch
        if start in branches:
            self._git("switch", "--force", "--detach", self._fetch(start))

    def _publish(self, branch, sha, by, force):
        self._git("push", self.clone_url, f"{'+' if force else ''}{sha}:refs/heads/{branch}", by=by)
        return sha

    def _fetch(self, branch):
        self._git("fetch", self.clone_url, f"refs/heads/{branch}")
        return "FETCH_HEAD"

    def _git(self, *arguments, by="maintainer"):
        login = b64encode(f"{by}:{self.site.token(by)}".encode()).decode()
        # Not as an argument, which `ps` and a failure's report would show: the token may be a real one.
        header = {"GIT_CONFIG_KEY_0": "http.extraHeader", "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}"}
        return git(self._clone, *arguments, by=by, env=SecretVariables(header, GIT_CONFIG_COUNT="1"))
