"""Finds the files that a commit keeps in Git LFS."""

from tempfile import TemporaryDirectory

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.lfs import LFS_RULE, MAX_POINTER_BYTES, Pointer, find_pointers


async def uses_lfs(bare: Bare, commit: str) -> bool:
    search = ("grep", "--quiet", "--basic-regexp", LFS_RULE, commit, "--", ":(glob)**/.gitattributes")
    return not (await bare.ask(*search)).exit_code


async def lfs_files(bare: Bare, commit: str) -> dict[str, Pointer]:
    """Each LFS file's pointer, by path. A file that only looks like a pointer, such as a test's, is left out."""
    small = {path: blob for path, blob in (await bare.list_files(commit)).items() if blob.size < MAX_POINTER_BYTES}
    with TemporaryDirectory() as folder:
        env, paths = {"GIT_INDEX_FILE": f"{folder}/index"}, "".join(f"{path}\0" for path in small).encode()
        await bare.git("read-tree", commit, env=env)
        reply = await bare.git("check-attr", "--cached", "-z", "--stdin", "filter", env=env, stdin=paths)
    fields = reply.text.split("\0")[:-1]
    tracked = {path: small[path] for path, value in zip(fields[::3], fields[2::3], strict=True) if value == "lfs"}
    contents = await bare.read_files(tracked)
    return {path: pointer for path, data in contents.items() for pointer in find_pointers(data)}
