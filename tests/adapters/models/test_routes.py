import subprocess
import sys
from typing import get_args

import pytest

from a2d2.adapters.models.routes import held_keys, routes_for
from a2d2.domain.errors import BadCredentials, Problem
from a2d2.domain.task.stages import Role

KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY", "OPENROUTER_API_KEY")


@pytest.fixture
def names(secrets):
    return lambda role, settings, **task: [route.name for route in routes_for(role, settings, secrets, **task)]


def test_keys_alone_choose_the_models_in_the_providers_order(configure, secrets, names, monkeypatch):
    secrets.save("DEEPSEEK_API_KEY", "key")
    monkeypatch.setenv("OPENAI_API_KEY", "key")

    assert [name.partition("/")[0] for name in names("engineer", configure())] == ["openai", "deepseek"]
    assert held_keys(configure(), secrets) == ["OPENAI_API_KEY", "DEEPSEEK_API_KEY"]


@pytest.mark.parametrize("role", get_args(Role))
def test_every_packaged_model_has_a_published_price_and_window(configure, secrets, role):
    for variable in KEYS:
        secrets.save(variable, "key")

    routes = routes_for(role, configure(), secrets)

    assert [(route.priced, route.context_window > 100_000) for route in routes] == [(True, True)] * len(KEYS)


def test_a_tasks_route_beats_roles_which_beat_model(configure, names):
    settings = configure(model="ollama/any", roles={"engineer": ["ollama/large", "ollama/small"]})

    assert names("engineer", settings, route="ollama/org/own:7b") == ["ollama/org/own:7b"]
    assert names("engineer", settings) == ["ollama/large", "ollama/small"]
    assert names("ceo", settings) == names("consult", settings) == ["ollama/any"]


def test_a_consult_with_no_model_of_its_own_takes_the_ceos(configure, names):
    assert names("consult", configure(roles={"ceo": ["ollama/wise"]})) == ["ollama/wise"]


def test_a_candidate_without_its_key_is_passed_over(configure, names):
    assert names("ceo", configure(roles={"ceo": ["openai/gpt-5", "ollama/small"]})) == ["ollama/small"]


@pytest.mark.parametrize(("route", "variables"), [(None, KEYS), ("openai/gpt-5", ("OPENAI_API_KEY",))])
def test_with_no_key_the_variables_that_would_do_are_named(configure, secrets, names, route, variables):
    with pytest.raises(BadCredentials) as caught:
        names("ceo", configure(), route=route)

    assert caught.value.variables == variables
    assert all(word in str(caught.value) for word in (*variables, str(secrets.home.secrets_file)))


@pytest.mark.parametrize(
    ("route", "effort", "fix"),
    [
        ("antropic/claude", None, "Did you mean `anthropic`"),
        ("qwen3", None, "provider/model"),
        ("ollama/", None, "provider/model"),
        ("ollama/qwen3", "hihg", "Use one of: none, minimal, low, medium, high"),
        ("openai/gpt-4.1", "high", "It takes none"),
        ("openai/gpt-6.2-sol", "minimal", "Use one of"),
        ("anthropic/claude-opus-5-5", "none", "Use one of: low, medium, high, xhigh, max"),
        ("anthropic/claude-opus-4-5", "max", r"Use one of: low, medium, high\."),
    ],
)
def test_a_bad_route_or_effort_is_refused_with_the_fix(configure, secrets, names, route, effort, fix):
    for variable in KEYS:
        secrets.save(variable, "key")

    with pytest.raises(Problem, match=fix):
        names("ceo", configure(), route=route, effort=effort)


def test_a_tasks_effort_is_for_the_first_candidate_only(configure, secrets):
    settings = configure(roles={"ceo": [{"route": f"ollama/{name}", "reasoning_effort": "low"} for name in "ab"]})

    assert [route.reasoning_effort for route in routes_for("ceo", settings, secrets, effort="High")] == ["high", "low"]


def test_settings_tell_what_cannot_be_looked_up(configure, secrets):
    facts = {"ollama/told": {"context_window": 32_000, "price": {"input": 0, "output": 0}}}
    settings = configure(models=facts, roles={"ceo": ["ollama/told", "ollama/deepseek-v4-pro"]})

    told, unknown = routes_for("ceo", settings, secrets)

    assert (told.context_window, told.priced) == (32_000, True)
    assert (unknown.context_window, unknown.priced) == (None, False)


def test_each_slow_library_is_loaded_only_when_it_is_needed():
    code = """
import sys
def show(): print(*sorted({"openai", "anthropic", "pydantic_ai", "genai_prices"} & sys.modules.keys()))
import a2d2.adapters.models.routes; show()
from a2d2.adapters.models.chat import warm; warm(["anthropic"]); show()
"""
    shown = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True).stdout

    assert shown.splitlines() == ["", "anthropic genai_prices pydantic_ai"]
