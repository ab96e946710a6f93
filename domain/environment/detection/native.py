"""Rules for CMake, Meson and Make."""

import re
import shlex
from collections.abc import Iterator

from a2d2.domain.environment.detection.ci import CI
from a2d2.domain.environment.detection.files import ProjectFiles, is_inside
from a2d2.domain.environment.detection.machine import Machine, version_in
from a2d2.domain.environment.detection.part import Part, report_file, slug

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_TEST_OPTION = re.compile(r"(\w+[_-])?(build|enable|with)?(unit)?test(s|ing)?", re.IGNORECASE)
_OTHER_TESTS = re.compile(
    r"(^|[_-])(no|disable|skip|system|external|install|fuzz\w*|perf\w*|bench\w*|cuda|gpu|slow|long|stress|integration"
    r"|network|online|valgrind|coverage)[_-]",
    re.IGNORECASE,
)
_CMAKE_WITH_JUNIT = (3, 21)


def native_parts(files: ProjectFiles, machine: Machine, ci: CI) -> Iterator[Part]:
    for folder in files.projects("CMakeLists.txt", "meson.build"):
        packaging = "".join(files.text(folder, name) for name in ("pyproject.toml", "setup.py"))
        if re.search("scikit.build|mesonpy", packaging):  # installing the Python package builds it
            continue
        if part := _cmake(files, folder, machine) or _meson(files, folder, machine):
            yield part


def make_part(files: ProjectFiles, machine: Machine) -> Part | None:
    """The test target of the root's Makefile, or Automake's."""
    rules = "\n".join(map(files.text, MAKEFILES))
    packages = (*machine.packages_for("make"), *_compilers(files, machine))
    for target in ("test", "tests", "check"):
        if re.search(rf"(?m)^([\w-]+ +)*{target}( +[\w-]+)* *:(?!:?=)", rules):
            return Part(packages=packages, check=[f"make {target}"])
    if files.has("configure.ac") and files.has("Makefile.am"):
        tools = machine.packages_for("autoconf", "automake", "libtool", "pkg-config")
        return Part(packages=(*packages, *tools), check=["autoreconf --install && ./configure && make -j 4 check"])
    return None


def _cmake(files: ProjectFiles, folder: str, machine: Machine) -> Part | None:
    text = _build_files(files, folder, r"(^|/)CMakeLists\.txt$|\.cmake$")
    if not files.has(folder, "CMakeLists.txt") or not re.search(
        r"(?i)enable_testing|include *\( *CTest|add_test", text
    ):
        return None
    options = re.findall(r'(?i)option *\(\s*(\w+)\s+"[^"]*"\s*([^\s)]*)', text)
    switches = dict.fromkeys(f" -D{name}=ON" for name, default in options if _enables_tests(name) and default != "ON")
    build = _build_folder(folder)
    configure = f"cmake -S {_source(folder)} -B {build}{''.join(switches)}"
    downloads = bool(re.search(r"(?i)FetchContent_Declare|CPMAddPackage", text))
    required = re.search(r"(?i)cmake_minimum_required *\( *VERSION (\S+)", files.text(folder, "CMakeLists.txt"))
    oldest = version_in(required[1]) if required else ()
    is_usable = machine.version("cmake") >= max(oldest, _CMAKE_WITH_JUNIT)
    test = (
        f"ctest --test-dir {build} --output-on-failure --no-tests=error --output-junit {report_file('ctest', folder)}"
    )
    return Part(
        packages=(*([] if is_usable else ["cmake"]), *machine.packages_for("make"), *_compilers(files, machine)),
        setup=[f"{configure} -DFETCHCONTENT_UPDATES_DISCONNECTED=ON"] if downloads else [],
        check=[f"{configure} && cmake --build {build} -j 4 && {test}"],
        # CMake 4 refuses a project that declares a version before 3.5.
        env={"CMAKE_POLICY_VERSION_MINIMUM": "3.5"} if oldest < (3, 5) else {},
    )


def _meson(files: ProjectFiles, folder: str, machine: Machine) -> Part | None:
    if not files.has(folder, "meson.build") or not re.search(
        r"\btest *\(", _build_files(files, folder, r"meson\.build$")
    ):
        return None
    declared = files.text(folder, "meson_options.txt") + files.text(folder, "meson.options")
    switches = "".join(
        f" -D{name}={'enabled' if 'feature' in details else 'true'}"
        for name, details in re.findall(r"option *\(\s*'([\w-]+)'([^)]*)", declared)
        if _enables_tests(name) and re.search(r"value *: *(false|'disabled')", details)
    )
    build = _build_folder(folder)
    configure = f"meson setup {build} {_source(folder)}{switches}"
    wraps = any(path.endswith(".wrap") and is_inside(path, folder) for path in files.paths)
    # Meson takes the log's name as a path, and adds .junit.xml to it.
    report = report_file("meson", folder).replace(".xml", "")
    return Part(
        packages=(*machine.packages_for("meson", "ninja", "pkg-config"), *_compilers(files, machine)),
        setup=[f"{configure} && rm -r {build}"] if wraps else [],
        check=[f"{configure} && meson test -C {build} --print-errorlogs --logbase {report}"],
    )


def _build_files(files: ProjectFiles, folder: str, pattern: str) -> str:
    text = "\n".join(files.text(path) for path in files.matching(pattern) if is_inside(path, folder))
    return re.sub(r"(?m)^[ \t]*#.*", "", text)


def _enables_tests(option: str) -> bool:
    return bool(_TEST_OPTION.fullmatch(option)) and not _OTHER_TESTS.search(option)


def _source(folder: str) -> str:
    return shlex.quote(f"./{folder}") if folder else "."


def _build_folder(folder: str) -> str:
    """A folder in the private home, so that no build output can end up in a commit."""
    return f"~/{slug(folder, 'build')}"


def _compilers(files: ProjectFiles, machine: Machine) -> tuple[str, ...]:
    return machine.packages_for("cc", "c++") if files.matching(r"\.(c|cc|cpp|cxx)$") else ()
