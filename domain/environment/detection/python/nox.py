"""Turns the test sessions of a noxfile into plain commands. The file is parsed, never run."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping

from a2d2.domain.environment.detection.files import ProjectFiles
from a2d2.domain.environment.detection.shell import UNKNOWN, Command


def nox_sessions(files: ProjectFiles, folder: str) -> Iterator[list[Command]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(files.text(folder, "noxfile.py"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for function in module.body:
        if isinstance(function, ast.FunctionDef) and re.fullmatch(r"(run_|unit_?|py)?tests?|unit", function.name):
            yield list(_commands(function, _assignments(module.body) | _assignments(function.body), folder))


def _assignments(body: list[ast.stmt]) -> dict[str, ast.expr]:
    assignments = (statement for statement in body if isinstance(statement, ast.Assign))
    return {target.id: each.value for each in assignments for target in each.targets if isinstance(target, ast.Name)}


def _commands(function: ast.FunctionDef, names: Mapping[str, ast.expr], folder: str) -> Iterator[Command]:
    for call in ast.walk(function):
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
            continue
        words = tuple(word for argument in call.args for word in _words(argument, names))
        if call.func.attr == "install":
            yield Command(("pip", "install", *words), folder)
        elif call.func.attr == "dependency_groups":
            yield Command(("pip", "install", *(f"--group={word}" for word in words)), folder)
        elif call.func.attr in ("run", "run_install", "run_always") and words:
            yield Command(words, folder, dict(_variables(call)))


def _words(node: ast.expr, names: Mapping[str, ast.expr]) -> list[str]:
    match node:
        case ast.Constant(value=str(word)):
            return [word]
        case ast.Starred(value=inner):
            # A list holds whole options, so the command still makes sense without it.
            words = _words(inner, names)
            return [] if UNKNOWN in words else words
        case ast.Subscript(
            value=ast.Subscript(slice=ast.Constant("dependency-groups")), slice=ast.Constant(str(group))
        ):
            return [f"--group={group}"]
        case ast.List(elts=elements) | ast.Tuple(elts=elements):
            return [word for element in elements for word in _words(element, names)]
        case ast.Name(id=name) if name in names:
            return _words(names[name], {})
        case ast.Attribute(attr="posargs"):
            return []
        case ast.BoolOp(op=ast.Or(), values=[ast.Attribute(attr="posargs"), default]):
            return _words(default, names)
    return [UNKNOWN]


def _variables(call: ast.Call) -> Iterator[tuple[str, str]]:
    for keyword in call.keywords:
        if keyword.arg == "env" and isinstance(keyword.value, ast.Dict):
            for key, value in zip(keyword.value.keys, keyword.value.values, strict=True):
                if isinstance(key, ast.Constant) and isinstance(value, ast.Constant):
                    yield str(key.value), str(value.value)
