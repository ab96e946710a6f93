"""Resolves what a person types to an issue, a repository or a Project, with no network."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import SplitResult, urlsplit

from a2d2.adapters.forges.hosts import default_forge, known_forges, unknown_forge
from a2d2.adapters.forges.local.checkout import Checkout
from a2d2.adapters.forges.local.issue_file import read_issue_file
from a2d2.adapters.forges.local.registry import enrol
from a2d2.adapters.forges.ssh_aliases import ssh_hostname
from a2d2.config.home import Home
from a2d2.config.projects import claim_project, has_checkout, project_folder
from a2d2.config.settings import ForgeSettings, Settings
from a2d2.domain.errors import Problem
from a2d2.domain.forge.refs import IssueRef, Repository
from a2d2.domain.forge.sources import Project, Source

NAME = r"(?!\.\.?(?:[/#]|$))[\w.-]+"  # never . or .., since names become parts of paths
REPOSITORY = rf"(?P<owner>{NAME})/(?P<name>{NAME})"
NUMBER = r"(?P<number>[1-9]\d{0,9})"
FLAGS = re.ASCII | re.IGNORECASE

SHORT_REF = re.compile(rf"(?:{REPOSITORY}#|(?P<local>local)#|#)?{NUMBER}", FLAGS)
ISSUE_PATH = re.compile(rf"(?P<prefix>.*?)/{REPOSITORY}/(?:issues|pulls?)/{NUMBER}(?:/.*)?", FLAGS)
PROJECT_PATH = re.compile(rf"(?P<prefix>.*?)/(?P<owners>orgs|users)/(?P<owner>{NAME})/projects/{NUMBER}(?:/.*)?", FLAGS)
REMOTE_PATH = re.compile(rf"(?P<prefix>.*)/{REPOSITORY}", FLAGS)
PAGE_PATH = re.compile(rf"/(?!(?:orgs|users)/){REPOSITORY}(?P<page>/.+)", FLAGS)
SCP_REMOTE = re.compile(r"([^/:]+):(?!//)/?(.*)")

GITHUB_ALIASES = ("www.github.com", "ssh.github.com")
REMOTE_RANKS = {"upstream": 0, "origin": 1}


def checkout_root(cwd: Path) -> Path | None:
    return Checkout(cwd).root()


def checkout_repositories(cwd: Path, settings: Settings) -> list[Repository]:
    """Lists the checkout's remotes that are on known forges. A fork's issues are upstream, so that comes first."""
    root = checkout_root(cwd)
    remotes = re.findall(r"^(\S+)\t(\S+) \(fetch\)", Checkout(root).git("remote", "-v") if root else "", re.MULTILINE)
    repositories: dict[str, Repository] = {}
    for name, address in sorted(remotes, key=lambda remote: REMOTE_RANKS.get(remote[0], len(REMOTE_RANKS))):
        # git has applied `insteadOf`. That expands a shorthand, but may also lead from a known forge to a mirror.
        repository = _remote_repository(address, settings)
        if not repository and root and (written := Checkout(root).ask("config", "--get-all", f"remote.{name}.url")):
            first = written.partition("\n")[0]
            repository = _remote_repository(first, settings) if first != address else None
        if repository:
            repositories.setdefault(repository.key, repository)
    return list(repositories.values())


def project_around(cwd: Path, home: Home, settings: Settings) -> Path | None:
    """The project folder that a task started here would have. This does not claim the folder."""
    root = checkout_root(cwd)
    if root is None or root.is_relative_to(home.workspaces):
        return None
    repositories = checkout_repositories(cwd, settings)
    return project_folder(home, repositories[0]) if repositories and has_checkout(home, repositories[0]) else root


def claim_checkout(home: Home, repository: Repository, cwd: Path, settings: Settings) -> None:
    """Makes the checkout around `cwd` the repository's project folder, if it is a checkout of that repository."""
    if (root := checkout_root(cwd)) and repository.key in (each.key for each in checkout_repositories(cwd, settings)):
        claim_project(home, repository, root)


def locate_issue(text: str, cwd: Path, settings: Settings) -> IssueRef:
    """An issue or a pull request. They share their numbers, so only the forge can tell which."""
    text = text.strip()
    short = SHORT_REF.fullmatch(text)
    if not short:
        return _issue_at(text, settings)
    if short["local"]:
        repository = _local_checkout(cwd, text).repository
    elif short["owner"]:
        repository = _named_repository(short, cwd, settings)
    elif repositories := checkout_repositories(cwd, settings):
        repository = repositories[0]
    else:
        raise Problem(
            f"{text} names no repository, and {cwd} is not a checkout of one on a known forge. "
            f"Give the issue's URL or owner/repo#{short['number']}; for a task from a file, local#{short['number']}."
        )
    return IssueRef(repository=repository, number=int(short["number"]))


def locate_repository(text: str, cwd: Path, settings: Settings) -> Repository:
    """A repository by owner/repo, its clone URL, or a link to any of its pages but an issue's."""
    text = text.strip()
    if named := re.fullmatch(REPOSITORY, text, FLAGS):
        return _named_repository(named, cwd, settings)
    shown, (forge, path) = _without_login(text)[:200], _page_at(text, settings)
    if forge and (page := PAGE_PATH.fullmatch(path)):
        if re.match(r"/issues/\d", page["page"], FLAGS):
            raise Problem(f"{shown} is one issue. For all of its repository's, give {_repository(forge, page)}.")
        return _repository(forge, page)
    if repository := _remote_repository(text if ":" in text else f"https://{text}", settings):
        return repository
    if forge:
        raise Problem(f"{shown!r} is no page of a repository. Give a link such as {forge.url}/OWNER/REPO")
    raise Problem(
        f"{shown!r} is not a repository on a known forge. Give owner/repo or its URL; "
        "a forge other than github.com needs an entry under `forges` in your config.yaml."
    )


def locate_source(text: str, cwd: Path, settings: Settings) -> Source:
    """A Project by its URL, or else a repository."""
    text = text.strip()
    url = _split(text if "://" in text else f"https://{text}")
    if not url or not (path := PROJECT_PATH.fullmatch(url.path)):
        return locate_repository(text, cwd, settings)
    forge = _forge_at(url, path["prefix"], settings)
    if forge is None:
        raise unknown_forge(_without_login(f"{url.scheme}://{url.netloc}{path['prefix']}"))
    if not forge.traits.has_projects:
        raise Problem(f"Only GitHub's Projects can be read, and {forge.url} is not GitHub. Give a repository instead.")
    owners: Literal["orgs", "users"] = "orgs" if path["owners"].lower() == "orgs" else "users"
    return Project(url=forge.url, owners=owners, owner=path["owner"], number=int(path["number"]))


def enrol_issue_file(path: Path, cwd: Path) -> IssueRef:
    """Makes a file an issue of the checkout around `cwd`. The same file always gets the same number."""
    file = (cwd / path).resolve()
    text = read_issue_file(file)
    checkout = _local_checkout(cwd, str(path))
    return IssueRef(repository=checkout.repository, number=enrol(checkout, file, text))


def _local_checkout(cwd: Path, issue: str) -> Checkout:
    if root := checkout_root(cwd):
        return Checkout(root)
    raise Problem(f"{issue} needs a git checkout, and {cwd} is not in one. Run this in the checkout to work on.")


def _named_repository(named: re.Match[str], cwd: Path, settings: Settings) -> Repository:
    for repository in checkout_repositories(cwd, settings):
        if str(repository).lower() == f"{named['owner']}/{named['name']}".lower():
            return repository
    return _repository(default_forge(settings), named)


def _issue_at(text: str, settings: Settings) -> IssueRef:
    url = _split(text if "://" in text else f"https://{text}")
    path = url and url.hostname and url.scheme in ("http", "https") and ISSUE_PATH.fullmatch(url.path)
    if not url or not path:
        raise Problem(
            f"{_without_login(text)[:200]!r} is not an issue. "
            "Give its URL, owner/repo#12, or just 12 inside its repository's checkout."
        )
    forge = _forge_at(url, path["prefix"], settings)
    if forge is None:
        raise unknown_forge(_without_login(f"{url.scheme}://{url.netloc}{path['prefix']}"))
    return IssueRef(repository=_repository(forge, path), number=int(path["number"]))


def _remote_repository(address: str, settings: Settings) -> Repository | None:
    scp = SCP_REMOTE.fullmatch(address)
    url = _split(f"ssh://{scp[1]}/{scp[2]}" if scp else address)
    if not url or not (path := REMOTE_PATH.fullmatch(url.path.rstrip("/").removesuffix(".git"))):
        return None
    forge = _forge_at(url, path["prefix"], settings)
    # Not `url.hostname`, which is in lower case: ssh matches an alias as it is written.
    if not forge and "ssh" in url.scheme and (hostname := ssh_hostname(url.netloc.rpartition("@")[2].split(":")[0])):
        forge = _forge_at(url._replace(netloc=hostname), path["prefix"], settings)
    return _repository(forge, path) if forge else None


def _page_at(link: str, settings: Settings) -> tuple[ForgeSettings | None, str]:
    """The known forge that a link leads into, and the path below that forge's own."""
    url = _split(link if "://" in link else f"https://{link}")
    if url and url.scheme in ("http", "https"):
        for prefix in sorted({urlsplit(forge.url).path for forge in known_forges(settings)}, key=len, reverse=True):
            if f"{url.path}/".lower().startswith(f"{prefix}/".lower()) and (forge := _forge_at(url, prefix, settings)):
                return forge, url.path[len(prefix) :]
    return None, ""


def _forge_at(url: SplitResult, prefix: str, settings: Settings) -> ForgeSettings | None:
    hostname = "github.com" if url.hostname in GITHUB_ALIASES else url.hostname
    for forge in known_forges(settings):
        web = _split(forge.url)
        if not web or not hostname or web.hostname != hostname:
            continue
        # SSH has a port of its own, and no sub-path.
        if url.scheme not in ("http", "https") or (_port(web), web.path.lower()) == (_port(url), prefix.lower()):
            return forge
    return None


def _repository(forge: ForgeSettings, named: re.Match[str]) -> Repository:
    return Repository(kind=forge.kind, url=forge.url, owner=named["owner"], name=named["name"])


def _split(address: str) -> SplitResult | None:
    try:
        url = urlsplit(address)
        _port(url)  # urlsplit checks the port only when it is read
    except ValueError:
        return None
    return url


def _port(url: SplitResult) -> int | None:
    return None if url.port in (80, 443) else url.port


def _without_login(address: str) -> str:
    return re.sub(r"(^|://)[^/]*@", r"\1", address)
