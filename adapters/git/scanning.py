"""Stores a work tree in the shadow repository, as `git add --all` would.

It does not run `git add`, which runs git, with the model's config, in every nested repository.
"""

import asyncio
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename

from a2d2.adapters.git.lfs import LFS_RULE
from a2d2.adapters.git.shadow_repo import ABSENT, Change, ShadowRepo, is_file, is_gitlink, parse_changes

UNREAD = "1" * 40
"""Stands in the index for content that is still to be read from the work tree."""


async def scan(shadow_repo: ShadowRepo, base: str, excluded: Iterable[str], staged: Sequence[Change] = ()) -> str:
    """Stores the work tree as a tree, and returns its ID.

    `excluded` are ignore patterns for untracked files. `staged` is how the model's index differs from `base`: it says
    which files are tracked, but their content comes from the work tree.
    """
    with shadow_repo.index() as file:
        index = _Index(shadow_repo, file)
        await index.git("read-tree", "--reset", base)
        unread = await index.stage(staged)
        touched = parse_changes(await index.git("diff-files", "--ignore-submodules=dirty", "-z"))
        gone = {each.path for each in touched if each.new == ABSENT}
        await index.update(gone, "--force-remove")
        # A nested repository is listed as a folder. Committed, it would be a link that nobody can follow.
        changed = {path for path in await index.others(excluded) if not path.endswith("/")}
        # Where a submodule's own .git points is the model's to say, and may be a commit that nobody else has.
        changed |= await index.edited([each for each in touched if each.new != ABSENT and not each.is_submodule])
        changed |= await index.start_lfs(base, changed | {each.path for each in staged if is_file(each.new)} - gone)
        await index.update(changed, "--add", "--remove", "--replace")
        await index.renormalize([each for each in unread if each.path not in changed and each.path not in gone])
        await index.restore_modes(touched, {each.path for each in staged if each.flips_executable})
        tree = await index.git("write-tree")
        file.replace(shadow_repo.index_file)
    return tree


async def nested_repositories(shadow_repo: ShadowRepo, tree: str, excluded: Iterable[str]) -> set[str]:
    with shadow_repo.index() as file:
        index = _Index(shadow_repo, file)
        await index.git("read-tree", "--reset", tree)
        return {path.removesuffix("/") for path in await index.others(excluded) if path.endswith("/")}


@dataclass(frozen=True)
class _Index:
    shadow_repo: ShadowRepo
    file: Path

    async def git(self, *arguments: str, stdin: str = "") -> str:
        return await self.shadow_repo.git(*arguments, stdin=stdin, index=self.file)

    async def update(self, paths: Iterable[str], *options: str) -> None:
        if listing := _listing(sorted(paths)):
            await self.git("update-index", *options, "-z", "--stdin", stdin=listing)

    async def others(self, excluded: Iterable[str]) -> list[str]:
        rules = self.file.with_name("excluded")
        rules.write_bytes("\n".join(excluded).encode(errors="surrogateescape"))
        return (await self.git("ls-files", "-z", "--others", "--exclude-standard", "-X", str(rules))).split("\0")[:-1]

    async def stage(self, staged: Sequence[Change]) -> list[Change]:
        """Takes over the model's index entries. Returns the edits of files whose staged content is not here."""
        if not staged:
            return []
        ids = "".join(f"{_id(each.new)}\n" for each in staged)
        kinds = (await self.git("cat-file", "--batch-check=%(objecttype)", stdin=ids)).split("\n")
        entries, unread = {}, []
        for change, kind in zip(staged, kinds, strict=True):
            if kind == "blob" or change.new == ABSENT or is_gitlink(change.new):
                entries[change.path] = change.new
            elif is_file(change.old) and is_file(change.new):
                # With `text=auto`, git converts a file's line ends only if its indexed content has no CRLF.
                entries[change.path] = f"{_mode(change.new)} {_id(change.old)}"
                unread.append(change)
            else:
                entries[change.path] = f"{_mode(change.new)} {UNREAD}"
        await self.shadow_repo.set_entries(self.file, entries)
        return unread

    async def edited(self, touched: Sequence[Change]) -> set[str]:
        """The touched paths whose bytes differ. Git alone reports a file with forbidden line ends as always changed."""
        ids = await self._hash(touched, "--no-filters")
        return {each.path for each in touched if each.old != f"{_mode(each.new)} {ids.get(each)}"}

    async def renormalize(self, staged: Sequence[Change]) -> None:
        """Takes over what `git add --renormalize` has staged: files whose bytes are as before, converted anew."""
        ids = await self._hash(staged, "-w")
        converted = {each.path: each.new for each in staged if ids.get(each) == _id(each.new)}
        await self.shadow_repo.set_entries(self.file, converted)

    async def restore_modes(self, touched: Sequence[Change], paths: set[str]) -> None:
        """Gives these paths their staged mode again: `git add --chmod` changes it in the index alone."""
        for mode, option in (("100755", "--chmod=+x"), ("100644", "--chmod=-x")):
            differing = (each for each in touched if _mode(each.old) == mode != _mode(each.new) and is_file(each.new))
            await self.update(paths & {each.path for each in differing}, option)

    async def start_lfs(self, base: str, changed: set[str]) -> set[str]:
        """Turns LFS on if a changed .gitattributes asks for it. Returns the tracked files that come under a new rule.

        They are taken out of the index, so that they are read again and become pointers, as after `git lfs track`.
        """
        attributes = [path for path in changed if basename(path) == ".gitattributes"]
        search = shlex.join(["sh", "-c", 'grep -hs -e "$0" "$@" || true', LFS_RULE])
        if not (attributes and await self.shadow_repo.on_files(search, attributes)):
            return set()
        await asyncio.to_thread(self.shadow_repo.install_lfs)
        entries = (await self.git("ls-files", "-z", "--stage", ":(attr:filter=lfs)")).split("\0")
        paths = _listing(entry.partition("\t")[2] for entry in entries if is_file(entry))
        before = _Index(self.shadow_repo, self.file.with_name("before"))
        await before.git("read-tree", base)
        fields = (await before.git("check-attr", "--cached", "-z", "--stdin", "filter", stdin=paths)).split("\0")[:-1]
        new = {path for path, value in zip(fields[::3], fields[2::3], strict=True) if value != "lfs"}
        await self.update(new, "--force-remove")
        return new

    async def _hash(self, changes: Sequence[Change], option: str) -> dict[Change, str]:
        """The ID of each regular file's content in the work tree."""
        if not (files := [each for each in changes if is_file(each.new) and not {"\r", "\n"} & set(each.path)]):
            return {}
        paths = "".join(f"./{each.path}\n" for each in files)
        ids = await self.shadow_repo.git("hash-object", option, "--stdin-paths", stdin=paths)
        return dict(zip(files, ids.split(), strict=True))


def _listing(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)


def _mode(side: str) -> str:
    return side.split()[0]


def _id(side: str) -> str:
    return side.split()[1]
