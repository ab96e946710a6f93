"""Chooses the version of Node.js for a project."""

import re

from a2d2.domain.environment.detection.ci import CiJob
from a2d2.domain.environment.detection.files import ProjectFiles, string
from a2d2.domain.environment.detection.machine import Machine, Version, version_in
from a2d2.domain.environment.detection.versions import pinned_version

_MAJORS = (24, 22, 20, 26, 18, 16, 14)
"""The long-term releases to try, in order."""
_OLDEST_MAINTAINED = 22


def node_packages(files: ProjectFiles, folder: str, machine: Machine, job: CiJob) -> list[str]:
    """The package of Node.js, unless the machine's own will do."""
    manifest = files.json(folder, "package.json")
    own = machine.version("node") if machine.has("npm") else ()
    if pinned := pinned_version(files, folder, "node") or version_in(string(manifest, "volta", "node")):
        return [] if own[:1] == pinned[:1] else [f"nodejs={pinned[0]}"]
    declared = string(manifest, "engines", "node")
    # `engines` speaks for the package's users. Its development tools often need the newer Node.js that CI runs.
    tried = [version[0] for version in job.versions("node-version")]
    tried += [_OLDEST_MAINTAINED for name in job.inputs.get("node-version", ()) if re.match("lts|latest|current", name)]
    oldest = min(max(tried, default=0), _OLDEST_MAINTAINED)
    if own and satisfies(own, declared) and (own[0] >= oldest or own[0] in tried):
        return []
    allowed = [major for major in _MAJORS if satisfies((major, 99, 0), declared)]
    return [f"nodejs={next((major for major in allowed if major in tried), (allowed or _MAJORS)[0])}"]


def satisfies(version: Version, wanted: str) -> bool:
    """Whether a version is in one of npm's ranges, such as `^18.17 || >=20`."""
    ranges = re.sub(r"([0-9][0-9.x]*) - ", r">=\1 <=", wanted[:200]).split("||")
    bounds = (re.findall(r"([<>]=?|[~^]|) *v?([0-9][0-9.x*]*)", each) for each in ranges)
    return any(all(_holds(version, operator, version_in(bound)) for operator, bound in each) for each in bounds)


def _holds(version: Version, operator: str, bound: Version) -> bool:
    head = version[: len(bound)]
    return {
        ">=": head >= bound,
        ">": head > bound,
        "<=": head <= bound,
        "<": head < bound,
        "^": head >= bound and head[:1] == bound[:1],
        "~": head >= bound and head[:2] == bound[:2],
        "": head == bound,
    }[operator]
