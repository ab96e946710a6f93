import pytest

from a2d2.config.secrets import Secrets
from a2d2.domain.errors import Problem
from tests.support.saving import however_saved, put


def test_the_file_beats_the_environment_and_is_read_at_each_use(home, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "from-shell")
    secrets = Secrets(home)
    assert secrets.get("SHOP_KEY") == "from-shell"

    secrets.save("SHOP_KEY", "it's ${HOME} #1")

    assert secrets.get("SHOP_KEY") == "it's ${HOME} #1"
    assert home.secrets_file.stat().st_mode & 0o077 == 0


@however_saved
def test_keys_are_read_and_replaced_however_the_file_was_saved(home, saved):
    put(home.secrets_file, saved('A=one\n# note\nexport B = "two"\nC=\n'))
    secrets = Secrets(home)
    assert secrets.saved() == {"A": "one", "B": "two"}

    secrets.save("A", "new")

    assert secrets.saved() == {"A": "new", "B": "two"}


def test_a_file_in_utf_16_is_refused_and_left_alone(home):
    content = "A=one\n".encode("utf-16")
    put(home.secrets_file, content)

    with pytest.raises(Problem, match="Save it as UTF-8"):
        Secrets(home).save("B", "two")
    assert home.secrets_file.read_bytes() == content


@pytest.mark.parametrize("line", ["set B=hunter2", "B: hunter2", 'B="hunter2', "B=\u201chunter2\u201d"])
def test_a_line_that_would_be_misread_is_named_but_not_shown(home, line):
    put(home.secrets_file, f"A=one\n\n{line}\n")

    with pytest.raises(Problem, match="line 3: write it as NAME=value") as problem:
        Secrets(home).get("B")
    assert "hunter2" not in str(problem.value)
