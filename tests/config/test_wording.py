import re
from pathlib import Path

import a2d2
from a2d2.config.wording import Wording, packaged_templates
from a2d2.domain.text.lazy_text import Stored, lazy_text


def test_every_key_that_the_code_names_is_worded():
    source = "".join(
        file.read_text() for folder in Path(a2d2.__file__).parent.glob("*/") for file in folder.rglob("*.py")
    )
    named = set(re.findall(r'\b(?:lazy_text|word)\(\s*"([\w.]+)"', source))
    named |= {f"refused.{key}" for key in re.findall(r'\bCommandRefused\("(\w+)"', source)}

    assert len(named) > 80
    assert named - packaged_templates().keys() == set()


def test_braces_in_a_value_stay_text():
    word = Wording(packaged_templates(), {"ref": "acme/shop#1"}, read=lambda _: "{ref} {0.__class__}")

    assert word.fill(lazy_text("model.message", by="{text}", text=Stored(stored="x"))) == (
        "Message from {text}:\n\n{ref} {0.__class__}"
    )
