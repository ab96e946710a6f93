"""Which tracked files decide what a set-up installs."""

import re
from collections.abc import Callable, Collection

from a2d2.domain.environment.detection.files import is_auxiliary, is_foreign, join
from a2d2.domain.environment.detection.native import MAKEFILES
from a2d2.domain.environment.detection.node.projects import LOCKS
from a2d2.domain.environment.detection.python.install import REQUIREMENTS
from a2d2.domain.environment.detection.versions import VERSION_FILES


def _named(*names: str) -> str:
    """A pattern for the paths that end in one of these names, in which `*` is a wildcard."""
    return "(^|/)(" + "|".join(names).replace(".", "[.]").replace("*", "[^/]*") + ")$"


_PYTHON_INSTALLERS = r"uvx?|pip[3x]?|python[0-9.]*|poetry|pdm|pipenv|hatch|tox|nox"
_NODE_INSTALLERS = r"npm|npx|pnpm|yarn|bun|corepack"
_NATIVE_SOURCES = _named("*.(c|cc|cpp|cxx|h|hpp|pyx|pxd|pxi|rs|f|f90)", "binding.gyp")
_MANIFESTS = {
    _PYTHON_INSTALLERS: REQUIREMENTS
    + "|"
    + _named(
        *("pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "uv.toml", "poetry.lock", "poetry.toml", "pdm.lock"),
        *("Pipfile", "Pipfile.lock", "pylock*.toml", "hatch.toml"),
    ),
    r"tox": _named("tox.ini", "tox.toml"),
    r"nox": _named("noxfile.py"),
    _NODE_INSTALLERS: _named(
        *("package.json", *LOCKS, "pnpm-workspace.yaml", ".pnpmfile.cjs", ".npmrc", ".yarnrc", ".yarnrc.yml"),
        *("bunfig.toml", "patches/*.patch", ".yarn/(releases|plugins|patches)/*"),
    ),
    r"go": _named("go.mod", "go.sum", "go.work", "go.work.sum"),
    r"cargo|rustup": _named("Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml", ".cargo/config.toml"),
    r"mvnw?": _named("pom.xml", ".mvn/*.(xml|config)", ".mvn/wrapper/*"),
    r"gradlew?": _named("*.gradle", "*.gradle.kts", "gradle.properties", "*.versions.toml", "gradle/wrapper/*"),
    r"bundler?|gem": _named("Gemfile", "Gemfile.lock", "*.gemspec", "gems.rb", "gems.locked"),
    r"composer": _named("composer.json", "composer.lock"),
    r"meson": _named("subprojects/*.wrap"),
    r"conan|vcpkg": _named("conanfile.(txt|py)", "conan.lock", "vcpkg.json"),
    r"dotnet": _named("*.[cf]sproj", "packages.lock.json", "Directory.*.props", "global.json"),
    r"mix": _named("mix.exs", "mix.lock"),
    r"(micro)?mamba|conda|pixi": _named("environment.ya?ml", "pixi.toml", "pixi.lock"),
}
"""The files that each group of programs reads."""
_BUILD_FILES = {
    "g?make": MAKEFILES,
    "just": ("justfile", "Justfile"),
    "rake": ("Rakefile",),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "cmake": ("CMakeLists.txt",),
}
"""The file that each program reads in the folder where it runs."""
_QUOTED = r"'([^']*)'" + r'|"([^"]*)"'
_ENTERS_FOLDER = re.compile(rf"(?:\bcd|-C|--directory|--prefix|--project)[ =]+(?:{_QUOTED}|([^\s;&|)]+))")
_TOOLS_THAT_ARE_TRACKED = re.compile("gradlew|mvnw")
_ANY_MANIFEST = re.compile("|".join([*_MANIFESTS.values(), _named(*VERSION_FILES)]))


def manifests(paths: Collection[str], setup: str) -> list[str]:
    """The tracked files whose content decides what this set-up installs."""
    tracked = set(paths)
    words = _words(setup)
    programs = {word.rpartition("/")[2] for word in words}
    folders = {"", *(join("".join(groups)) for groups in _ENTERS_FOLDER.findall(setup))}

    def runs(pattern: str) -> bool:
        return any(re.fullmatch(pattern, program) for program in programs)

    words |= {name for program, names in _BUILD_FILES.items() if runs(program) for name in names}
    named = {join(folder, word) for folder in folders for word in words} & tracked
    # A script or a Makefile may run any installer, and a program that is not known may read any manifest.
    is_opaque = any(map(_is_script, named)) or not any(map(runs, _MANIFESTS))
    patterns = [pattern for program, pattern in _MANIFESTS.items() if is_opaque or runs(program)]
    if _compiles_extensions(tracked, runs, is_opaque=is_opaque):
        patterns.append(_NATIVE_SOURCES)
    wanted = re.compile("|".join([*patterns, _named(*VERSION_FILES)]))
    used = folders | {join(word) for word in words}
    found = (path for path in tracked if any(map(wanted.match, _endings(path))))
    return sorted(named | {path for path in found if path.rpartition("/")[0] in used or _is_the_projects(path)})


def _compiles_extensions(tracked: set[str], runs: Callable[[str], bool], *, is_opaque: bool) -> bool:
    """Whether installing the project may compile its own sources, which the check would then not compile again."""
    names = {path.rpartition("/")[2] for path in tracked}
    python = (is_opaque or runs(_PYTHON_INSTALLERS)) and names & {"setup.py", "pyproject.toml"}
    return bool(python or ((is_opaque or runs(_NODE_INSTALLERS)) and "binding.gyp" in names))


def _words(setup: str) -> set[str]:
    """Everything in a command that could be a path or a program, also inside quotes and options."""
    bare = re.findall(r"""[^\s;&|()<>="'\[\]]+""", setup)
    quoted = map("".join, re.findall(_QUOTED, setup))
    return {re.sub(r"^(-r|\$PWD/|\$\{PWD\}/)", "", word) for word in (*bare, *quoted)}


def _endings(path: str) -> list[str]:
    """The file's name, then with one and with two folders. Matching these is much quicker than searching the path."""
    parts = path.split("/")
    return [parts[-1], "/".join(parts[-2:]), "/".join(parts[-3:])]


def _is_script(path: str) -> bool:
    name = path.rpartition("/")[2]
    return not _TOOLS_THAT_ARE_TRACKED.fullmatch(name) and not _ANY_MANIFEST.search(path) and not name.endswith(".txt")


def _is_the_projects(path: str) -> bool:
    """Whether a manifest is the project's own, and not that of a fixture, an example or vendored code."""
    # These folders belong to the manifest above them.
    path = re.sub(r"(^|/)(\.(yarn|mvn|cargo)|subprojects(?=/[^/]+$)|tests?(?=/[^/]+\.(txt|in)$))/", r"\1", path)
    is_for_docs = re.search(r"\bdocs?\b[^/]*\.(txt|in)$", path)
    return not is_for_docs and not is_foreign(path) and not is_auxiliary(path)
