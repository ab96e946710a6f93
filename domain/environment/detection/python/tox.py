"""Turns tox's settings into plain commands. Tox itself is not run, because it installs as it tests."""

import configparser
import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import islice

from a2d2.domain.environment.detection.files import ProjectFiles, items, string, strings, table
from a2d2.domain.environment.detection.machine import Version
from a2d2.domain.environment.detection.shell import UNKNOWN, Command, commands, split

Sections = Mapping[str, Mapping[str, str]]

_MAX_ENVIRONMENTS = 200
_MAX_SETTING = 20_000
_UNUSUAL = re.compile(r"lint|doc|mypy|typ|pypy|latest|main|master|dev|nightly|min|low|old|warn|report|bench|integ")
_INTERPRETER = re.compile(r"(?:py)?3\.?([0-9]{1,2})")


def tox_environments(files: ProjectFiles, folder: str, python: Version) -> Iterator[list[Command]]:
    """The commands of each environment, the most ordinary one for this Python first."""
    manifest = files.toml(folder, "pyproject.toml")
    settings = files.toml(folder, "tox.toml") or table(manifest, "tool", "tox")
    texts = (files.text(folder, "tox.ini"), files.text(folder, "setup.cfg"), string(settings, "legacy_tox_ini"))
    sections = _ini(next((text for text in texts if "[testenv" in text), "")) or _from_toml(settings)
    listed = _setting(sections.get("tox") or sections.get("tox:tox", {}), "env_list")[:_MAX_SETTING]
    names = [name for entry in re.findall(r"(?:\{[^{}]*\}|[^\s,{])+", listed) for name in _expanded(entry)]
    names = sorted(names[:_MAX_ENVIRONMENTS], key=lambda name: _rank(name, python))
    for name in [*names, "py", "test", "tests"]:
        yield _commands(sections, name, folder)


def _rank(name: str, python: Version) -> tuple[bool, int, int]:
    minors = [int(match[1]) for factor in name.split("-") if (match := _INTERPRETER.fullmatch(factor))]
    return not minors, len(_UNUSUAL.findall(name)), abs(minors[0] - python[1]) if minors else 0


def _commands(sections: Sections, name: str, folder: str) -> list[Command]:
    def lines(key: str) -> list[str]:
        text = _setting(sections.get(f"testenv:{name}", {}), key) or _setting(sections.get("testenv", {}), key)
        applying = (_if_applies(line, name) for line in _with_references(text, sections, name).splitlines())
        return [_substituted(line) for line in applying if line]

    pairs = (line.partition("=") for line in lines("set_env"))
    env = {key.strip(): value.strip() for key, equals, value in pairs if equals}
    install = ["pip", "install"]
    for line in lines("deps"):
        install += split(line) if line.startswith("-") else [line.partition(" #")[0].strip()]
    install += [f".[{line}]" for line in lines("extras")]
    install += [f"--group={line}" for line in lines("dependency_groups")]
    place = "".join(f"cd {line}\n" for line in lines("change_dir")[:1] if UNKNOWN not in line)
    return [Command(tuple(install), folder), *commands(place + "\n".join(lines("commands")), folder, env)]


def _setting(section: Mapping[str, str], key: str) -> str:
    return section.get(key) or section.get(key.replace("_", ""), "")


def _with_references(text: str, sections: Sections, name: str) -> str:
    def referred(match: re.Match[str]) -> str:
        found = sections.get(match[2], {}).get(match[3], "")
        return found if not match[1] else found if _if_applies(f"{match[1]}x", name) else ""

    for _ in range(3):
        text = re.sub(r"(?m)(^[\w!,.{}-]+: +)?\{\[([^\]\n]+)\](\w+)\}", referred, text[:_MAX_SETTING], count=20)
    return text[:_MAX_SETTING].replace("\\\n", " ")


def _if_applies(line: str, name: str) -> str:
    """The line without its condition, such as `py311,!django42:`; "" if that excludes this environment."""
    condition = re.match(r"([\w!,.{}-]+(?:, [\w!,.{}-]+)*):(\s+|$)", line)
    if not condition:
        return line.strip()
    factors = set(name.split("-"))
    choices = [choice.strip() for each in _expanded(condition[1]) for choice in each.split(",")]
    holds = any(all((f.lstrip("!") in factors) != f.startswith("!") for f in each.split("-")) for each in choices)
    return line[condition.end() :].strip() if holds else ""


def _substituted(line: str) -> str:
    line = re.sub(r"\{env_?python\}", "python", line)
    line = re.sub(r"\{env_?bin_?dir\}/", "", line.replace("{/}", "/"))
    line = re.sub(r"\{(toxinidir|tox_root)\}", ".", line)
    line = re.sub(r"\{(?:posargs|env:\w+):([^{}]*)\}|\{posargs\}|(?<!\S)\[\]", r"\1", line)
    return re.sub(r"\{[^{}]*\}", UNKNOWN, line)


def _expanded(pattern: str) -> list[str]:
    """The names that `py{310-312}-{a,b}` stands for."""
    names = [""]
    for index, piece in enumerate(re.split(r"\{([^{}]*)\}", pattern)):
        choices = [each for choice in piece.split(",") for each in _range(choice.strip())] if index % 2 else [piece]
        names = list(islice((name + choice for name in names for choice in choices), _MAX_ENVIRONMENTS))
    return names


def _range(choice: str) -> list[str]:
    ends = re.fullmatch(r"([0-9]{1,3})-([0-9]{1,3})", choice)
    return [str(number) for number in range(int(ends[1]), int(ends[2]) + 1)] if ends else [choice]


def _ini(text: str) -> Sections:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def _from_toml(settings: Mapping[str, object]) -> Sections:
    def words(command: object) -> list[str]:
        return [word for item in items(command) for word in strings(item) or strings(item, "default")]

    def section(env: object) -> dict[str, str]:
        return {
            **{key: "\n".join(strings(env, key)) for key in ("deps", "extras", "dependency_groups", "change_dir")},
            "set_env": "\n".join(f"{key}={value}" for key, value in table(env, "set_env").items() if string(value)),
            "commands": "\n".join(shlex.join(words(command)) for command in items(env, "commands")),
        }

    return {
        "tox": {"env_list": ",".join(strings(settings, "env_list"))},
        "testenv": section(settings.get("env_run_base")),
        **{f"testenv:{name}": section(env) for name, env in table(settings, "env").items()},
    }
