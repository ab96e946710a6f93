import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.installed import A2d2
from tests.support.model.answers import call, in_order

ROOT = Path(__file__).parents[2]


def road(edit):
    return (
        call("goto_stage", stage="implement", handoff="Mend parse.py."),
        call("bash", command=edit),
        call("goto_stage", stage="code-review", handoff="Mended."),
        call("open_pull_request", title="Take a sign", body="As the issue describes."),
    )


@pytest.mark.slow
def test_the_benchmark_tells_a_fix_from_a_delivery_that_is_none(tmp_path, model_server):
    (bug,) = (it for it in json.loads((ROOT / "benchmarks/bugs.json").read_bytes()) if it["package"] == "parse")
    (tmp_path / "bugs.json").write_text(json.dumps([bug, bug]))
    fix = """sed -i.old 's/^    zero = False$/    zero, format = False, format.lstrip("+- ")/' parse.py; rm *.old"""
    question = call("ask_user_question", question="All three signs?")
    model = model_server.add(in_order(question, *road(fix), *road("echo >> parse.py")))
    user, route = A2d2(tmp_path), f"chat/{model.name}"
    user.configure({"providers": model_server.providers, "models": {route: {"price": {"input": 10, "output": 10}}}})

    command = [sys.executable, "-m", "benchmarks.bugs", tmp_path / "bugs.json", "--model", route]
    run = subprocess.run(command, cwd=ROOT, env=user.env | {"TMPDIR": str(tmp_path)}, capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    rows = [line.strip("| ").split(" | ") for line in run.stdout.splitlines() if line.startswith("| parse")]
    assert [(*row[1:3], *row[7:]) for row in rows] == [
        ("fixed", "5", "1", "1"),
        ("not fixed: the hidden check fails", "4", "1", "0"),
    ]
    assert all(float(row[6]) > 0 for row in rows)
    assert "Use your recommendation." in model.requests[1].text
    assert not any(bug["check"].splitlines()[-1] in request.text for request in model.requests)
