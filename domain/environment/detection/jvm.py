"""Rules for Maven and Gradle.

Both download much of what tests need only as the tests start, so set-up runs them once, whatever their result.
"""

import re
from collections.abc import Iterator

from a2d2.domain.environment.detection.ci import CI
from a2d2.domain.environment.detection.files import ProjectFiles, is_inside
from a2d2.domain.environment.detection.machine import Machine, Version
from a2d2.domain.environment.detection.part import Part, check_in, setup_in
from a2d2.domain.environment.detection.versions import pinned_version

GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")

_RELEASES = (8, 11, 17, 21, 25)
"""The long-term releases of Java."""
_USUAL_RELEASE = 21
_LEVEL = re.compile(
    r"(?:<(?:maven\.compiler\.)?(?:release|source)>|<java\.version>|JavaVersion\.VERSION_|JavaLanguageVersion\.of\("
    r"|jvmToolchain\()(?:1[._])?([0-9]{1,2})"
)


def jvm_parts(files: ProjectFiles, machine: Machine, ci: CI) -> Iterator[Part]:
    for folder in files.projects("pom.xml", *GRADLE_FILES):
        is_tested = any(is_inside(path, folder) for path in files.matching(r"(?i)test.*\.(java|kt|scala|groovy)$"))
        if not is_tested or folder.rpartition("/")[2] == "android":  # conda-forge has no Android SDK
            continue
        jdk = _jdk(files, folder, machine, ci)
        java_home = {"JAVA_HOME": "$CONDA_PREFIX/lib/jvm"} if jdk else {}
        tool = "mvn" if files.has(folder, "pom.xml") else "gradle"
        is_wrapped = files.has(folder, f"{tool}w")
        program = f"./{tool}w" if is_wrapped else tool
        if tool == "mvn":
            setup = (f"{program} -B -q test -Dmaven.test.failure.ignore", f"{program} -B -q clean")
            check = f"{program} -B --offline --fail-at-end test"
            home = {}
        else:
            setup = (f"{program} testClasses", f"{{ {program} --continue test; {program} clean; }}")
            check = f"{program} --offline --no-build-cache --continue test"
            # A JVM takes its home from the user database, not from $HOME.
            home = {"GRADLE_USER_HOME": "$HOME/.gradle", "GRADLE_OPTS": "-Dorg.gradle.daemon=false"}
        yield Part(
            packages=(*jdk, *(() if is_wrapped else machine.packages_for(tool))),
            setup=setup_in(folder, *setup),
            check=[check_in(folder, check)],
            env=java_home | home,
        )


def _jdk(files: ProjectFiles, folder: str, machine: Machine, ci: CI) -> list[str]:
    """The package of the JDK, unless the machine's own will do."""
    build = "".join(files.text(folder, name) for name in ("pom.xml", *GRADLE_FILES))
    oldest = max(map(int, _LEVEL.findall(build)), default=0)
    job = ci.job_running(lambda command: re.search(r"mvn|gradle", command.words[0]))
    named = [pinned] if (pinned := pinned_version(files, folder, "java")) else job.versions("java-version")
    tried = [release for release in map(_release, named) if release >= oldest]
    own = _release(machine.version("java")) if machine.has("javac") else 0
    if own and (min(tried) <= own <= max(tried) if tried else own >= oldest):
        return []
    wanted = min(tried, key=lambda release: abs(release - _USUAL_RELEASE), default=max(oldest, _USUAL_RELEASE))
    return [f"openjdk={next((release for release in _RELEASES if release >= wanted), wanted)}"]


def _release(version: Version) -> int:
    """Java 8 calls itself 1.8."""
    return next((number for number in version if number != 1), 0)
