"""`doctor` and `models`, in homes where no service runs."""

import json

import pytest

from a2d2.adapters.service.record import running
from tests.support.installed import A2d2
from tests.support.model.answers import empty, refuse, say
from tests.support.people import git

KEY = "sk-not-to-be-shown"
FACTS = {"context_window": 32_000, "price": {"input": 1.0, "cached": 0.1, "output": 5.0}}


@pytest.fixture
def a2d2(tmp_path):
    return A2d2(tmp_path)


@pytest.fixture
def checkout(a2d2, gitea):
    folder = a2d2.folder / "checkout"
    (folder / ".a2d2" / "tasks").mkdir(parents=True)
    git(folder, "init")
    git(folder, "remote", "add", "origin", gitea.repository().clone_url)
    return folder


def findings(a2d2, *, code, **options):
    result = a2d2.run("doctor", "--json", check=False, **options)
    assert result.returncode == code, result
    assert KEY not in result.stdout + result.stderr
    return {each["subject"]: f"{each['verdict']}: {each['text']}" for each in json.loads(result.stdout)}


def test_a_new_user_is_told_which_key_to_set_and_nothing_is_made(a2d2):
    result = a2d2.run("doctor", check=False)

    assert result.returncode == 1
    (line,) = (line for line in result.stdout.splitlines() if line.split()[:2] == ["failure", "engineer"])
    assert "ANTHROPIC_API_KEY" in line
    assert "These would stop a task: ceo, engineer, reviewer." in result.stderr
    assert not a2d2.home.path.exists()


def test_a_sound_checkout_passes_with_no_service_and_no_model_call(a2d2, checkout, gitea, model_server):
    model = model_server.add(lambda _: say("ready"))
    provider = model_server.provider("openai") | {"api_key_env": "LOCAL_KEY"}
    a2d2.configure({"providers": {"local": provider}, "forges": [gitea.settings]})
    a2d2.save_secret("GITEA_TOKEN", gitea.token("bot"))
    (checkout / ".a2d2" / "config.yaml").write_text(f"model: local/{model.name}\n")

    found = findings(a2d2, code=0, cwd=checkout, env={"LOCAL_KEY": KEY})

    assert found["settings"].endswith(f"{a2d2.home.settings_file}, then {checkout}/.a2d2/config.yaml")
    assert found["keys"].startswith(f"warning: GITEA_TOKEN in {a2d2.home.secrets_file}. Only this shell has LOCAL_KEY.")
    assert found["forge"].startswith("ok: bot can push to maintainer/")
    assert found["reviewer"].startswith(f"warning: local/{model.name}. Dollar budgets do not hold")
    assert found["sandbox"].startswith("ok")
    assert not model.requests
    assert not running(a2d2.home)


def test_every_fault_is_named_in_one_run(a2d2, checkout, gitea):
    a2d2.configure({"forges": [gitea.settings], "sandbox": {"kind": "command", "command": ["false"]}})
    a2d2.save_secret("GITEA_TOKEN", KEY)
    a2d2.home.journal_file.write_text("This is no database. " * 100)
    (checkout / ".a2d2" / "config.yaml").write_text("modle: a/b\n")
    (checkout / ".a2d2" / "tasks" / "issue-3.yaml").write_text("[")

    found = findings(a2d2, code=1, cwd=checkout)

    causes = {
        "settings": "modle",
        "forge": "GITEA_TOKEN",
        "documents": "issue-3.yaml",
        "sandbox": "kind: none",
        "journal": "not a database",
    }
    for subject, cause in causes.items():
        assert found[subject].startswith("failure")
        assert cause in found[subject]


def test_doctor_reports_a_running_service(service):
    service.run("up")

    found = findings(service, code=1)  # its models are set per project

    assert found["service"].startswith(f"ok: version {running(service.home).version}")


def test_each_candidate_is_listed_and_only_a_test_calls_it_once(a2d2, model_server):
    answers = [say("ready"), refuse(401), refuse(429, retry_after=20), refuse(503), empty()]
    models = [model_server.add(lambda _, answer=answer: answer) for answer in answers]
    routes = [f"chat/{model.name}" for model in models]
    locked = model_server.provider("openai") | {"api_key_env": "LOCKED_KEY"}
    a2d2.configure(
        {
            "providers": model_server.providers | {"locked": locked},
            "model": routes[0],
            "roles": {"ceo": ["locked/large", *routes]},
            "models": {routes[0]: FACTS},
        }
    )

    rows = [line.split() for line in a2d2.run("models").stdout.splitlines()]
    assert ["ceo", "locked/large", "unknown", "unknown", "no", "key"] in rows
    assert ["ceo", "*", routes[0], "32K", "$1/0.1/5"] in rows
    assert not any(model.requests for model in models)

    result = a2d2.run("models", "--test", "--json", check=False)
    trials = [each["trial"] and each["trial"]["outcome"] for each in json.loads(result.stdout) if each["role"] == "ceo"]
    assert trials == [None, "ok", "refused", "rate-limited", "error", "error"]
    assert [len(model.requests) for model in models] == [1] * 5
    assert result.returncode == 1
    assert "empty reply" in result.stderr


def test_with_no_key_the_published_prices_are_listed_and_a_test_does_not_pass(a2d2):
    result = a2d2.run("models", "--test", "--json", check=False)

    first = json.loads(result.stdout)[0]
    assert (first["missing_key"], first["chosen"], first["trial"]) == ("ANTHROPIC_API_KEY", False, None)
    assert 0 < first["price"]["cached"] < first["price"]["input"] < first["price"]["output"]
    assert result.returncode == 4


def test_a_journal_address_that_is_none_is_named(a2d2):
    a2d2.configure({"journal": {"url": "nonsense"}})

    assert findings(a2d2, code=1)["journal"].startswith("failure: `journal.url` in")
