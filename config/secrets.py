"""Keys and tokens: from the home's .env, else the environment. Read at each use, so a new one needs no restart."""

import os
from dataclasses import dataclass
from functools import lru_cache
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values, set_key
from dotenv.parser import parse_stream

from a2d2.config.files import read_if_present, writing
from a2d2.config.home import Home
from a2d2.domain.errors import Problem

CURLY_QUOTES = tuple("\u2018\u2019\u201c\u201d")


@dataclass(frozen=True)
class Secrets:
    home: Home

    def get(self, variable: str) -> str | None:
        return self.saved().get(variable) or os.environ.get(variable) or None

    def saved(self) -> dict[str, str]:
        return dict(_parse(self.home.secrets_file, read_if_present(self.home.secrets_file) or ""))

    def save(self, variable: str, value: str) -> None:
        self.saved()  # a file that cannot be read is refused, not rewritten
        with writing(self.home.secrets_file):
            self.home.create()
            self.home.secrets_file.touch(mode=0o600)
            set_key(self.home.secrets_file, variable, value)


@lru_cache(maxsize=1)  # each model call and forge request asks
def _parse(file: Path, text: str) -> dict[str, str]:
    for binding in parse_stream(StringIO(text)):
        # It would be skipped, or its quotes sent as part of the key. The line itself is never shown.
        if binding.error or (binding.value or "").startswith(CURLY_QUOTES):
            source = binding.original.string
            line = binding.original.line + source.removesuffix(source.lstrip()).count("\n")
            raise Problem(f"{file}, line {line}: write it as NAME=value, with no quotes.")
    values = dotenv_values(stream=StringIO(text), interpolate=False)
    return {variable: value for variable, value in values.items() if value}
