"""What a list of commands, from tox, nox or CI, says about installing a Python project and running its tests."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement

from a2d2.domain.environment.detection.files import ProjectFiles, join
from a2d2.domain.environment.detection.shell import Command, is_literal

ALL = "*"
"""Stands for every extra or every group."""

_INSTALL = re.compile(r"(python -m |uv )?pip3? install |(uv|pdm|pipenv|poetry) (sync|install|run)\b")
_VALUED_OPTIONS = {
    *("-r", "--requirement", "-c", "--constraint", "-i", "--index-url", "--extra-index-url", "-f", "--find-links"),
    *("--extra", "--extras", "-E", "--group", "--only-group", "-G", "--with", "--only", "--without", "--no-group"),
    *("-p", "--python", "--no-binary", "--only-binary", "--resolution", "--package", "--upgrade-strategy"),
    *("--source", "--rcfile", "--include", "--omit", "--context", "--data-file", "--concurrency", "--prerelease"),
}
_TOOLING = re.compile(r"(pip|uv|wheel|build|twine|poetry|pdm|pipenv|hatch|codecov|coveralls|pre-commit|[tn]ox(-.*)?)")
_REPORT_OPTION = re.compile(r"--(cov|no-cov|junit-?xml|color|codspeed|report-log|html)|-v+$|--verbose$")


@dataclass
class Needs:
    """What to install besides the project. Files are relative to the root."""

    requirements: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)


def needs_of(commands: Iterable[Command], files: ProjectFiles) -> Needs:
    needs = Needs()
    for command in map(_with_plain_python, commands):
        if not (install := _INSTALL.match(command.text)):
            continue
        by_pip = "pip" in install[0].replace("pipenv", "")
        for option, value in _options(command.words[len(install[0].split()) :]):
            if not option and not by_pip:
                break
            if not is_literal(value):
                continue
            if option in ("-r", "--requirement") and files.has(command.folder, value):
                needs.files.append(join(command.folder, value))
            elif option in ("--extra", "--extras", "-E", "--all-extras"):
                needs.extras += value.replace(",", " ").split() or [ALL]
            elif option in ("--group", "--only-group", "-G", "--with", "--only", "--all-groups"):
                needs.groups += value.replace(",", " ").split() or [ALL]
            elif not option and (own := re.fullmatch(r"\./?\[(.+)\]", value)):
                needs.extras += own[1].replace(",", " ").split()
            elif not option and _is_library(value):
                needs.requirements.append(value)
    return needs


def test_command(command: Command, files: ProjectFiles) -> str | None:
    """The command as a check, without its wrappers and reports; None if it runs no Python tests."""
    words = unwrapped(command).words
    if {"--version", "--help", "--collect-only", "--co", "--fixtures"} & set(words):
        return None
    if words[:3] == ("python", "-m", "pytest"):
        return _joined(words[:3], list(_without_reports(words[3:])))
    if words[:3] in (("python", "-m", "unittest"), ("python", "-m", "nose2")):
        return _joined(words[:3], words[3:])
    if words[:4] == ("python", "-m", "django", "test"):
        return _joined(words[:4], words[4:])
    if len(words) > 1 and words[0] == "python" and files.has(command.folder, words[1]):
        if words[1].endswith("manage.py") and words[2:3] == ("test",):
            return _joined(words[:3], words[3:])
        if re.search(r"(^|/)(run_?tests?|tests?)\.py$", words[1]):
            return _joined(words[:2], words[2:])
    return None


def script_command(command: Command, files: ProjectFiles) -> str | None:
    """The command, if it runs a tracked shell script with a Python project's runner, such as `uv run`."""
    words = unwrapped(command).words
    script = words[words[:1] in (("bash",), ("sh",)) :]
    if command.words[1:2] == ("run",) and script and script[0].endswith(".sh") and files.has(command.folder, script[0]):
        return _joined(("bash", script[0]), script[1:])
    return None


def unwrapped(command: Command) -> Command:
    """The command without `uv run` and `coverage run`, and with `python` in front where that is what runs it."""
    words = command.words
    if words[0] in ("uv", "poetry", "pdm", "pipenv") and words[1:2] == ("run",):
        words = _after_options(words[2:]) or words
    words = _with_plain_python(command.with_words(*words)).words
    if words[:3] == ("python", "-m", "coverage"):
        words = words[2:]
    if words[:2] == ("coverage", "run"):
        words = ("python", *_after_options(words[2:]))
    if words[0] in ("pytest", "py.test", "nose2", "django-admin"):
        words = ("python", "-m", {"py.test": "pytest", "django-admin": "django"}.get(words[0], words[0]), *words[1:])
    elif words[0].endswith(".py"):
        words = ("python", *words)
    return command.with_words(*words)


def _with_plain_python(command: Command) -> Command:
    program, *arguments = command.words
    if not re.fullmatch(r"(.*/)?python[0-9.]*", program):
        return command
    while arguments and re.fullmatch(r"-([WX].*|[IbBuE]+m?)", arguments[0]):
        option = arguments.pop(0)
        if option in ("-W", "-X"):
            del arguments[:1]
        elif option[1] not in "WX" and option.endswith("m"):
            arguments.insert(0, "-m")
    return command.with_words("python", *arguments)


def _after_options(words: tuple[str, ...]) -> tuple[str, ...]:
    while words and words[0].startswith("-") and words[0] != "-m":
        words = words[2 if words[0] in _VALUED_OPTIONS else 1 :]
    return words


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each option with its value, and each other word with "" for an option."""
    rest = iter(words)
    for word in rest:
        if word in _VALUED_OPTIONS:
            yield word, next(rest, "")
        elif word.startswith("--"):
            option, _, value = word.partition("=")
            yield option, value
        elif word.startswith("-e"):
            yield "", word[2:] or next(rest, "")
        else:
            yield (word[:2], word[2:].strip()) if word.startswith("-") else ("", word)


def _is_library(text: str) -> bool:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return False
    return not (requirement.url or _TOOLING.fullmatch(requirement.name) or requirement.name.endswith((".whl", ".gz")))


def _without_reports(arguments: Sequence[str]) -> Iterator[str]:
    """Pytest's arguments without coverage and report options: a2d2 asks for its own report."""
    skip_value = False
    for word in arguments:
        is_report = bool(_REPORT_OPTION.match(word))
        if not is_report and not (skip_value and not word.startswith("-")):
            yield word
        skip_value = is_report and not re.search(r"=|^-v|verbose|branch|append|no-cov|codspeed", word)


def _joined(program: Sequence[str], arguments: Sequence[str]) -> str:
    # Dropping only the unknown word could leave an option without its value.
    return shlex.join([*program, *(arguments if all(map(is_literal, arguments)) else ())])
