"""Tasks whose turns run in another coding agent."""

import json
import os
import socket
import sys
from uuid import uuid4

import pytest

from a2d2.adapters.acp import checks
from a2d2.adapters.models.routes import routes_for
from a2d2.config.loading import load_settings
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import Problem
from a2d2.domain.transcript import Reply, Result
from tests.support import acp_agent
from tests.support.installed import A2d2
from tests.support.model.answers import call, in_order, refuse, reply, say
from tests.support.product import FIX, HANDOFF, HOLD, PLAN_AND_BUILD, REST, Service

OPENCODE = os.environ.get("A2D2_TEST_OPENCODE")
SANDBOX = {"read": [acp_agent.__file__, sys.prefix, sys.base_prefix, *filter(None, [OPENCODE])]}
ASK = call("a2d2_ask_user_question", question="Which total?")


def sandbox_for(model_server):
    return SANDBOX | {"allow": [f"127.0.0.1:{model_server.server_port}"]}


def small_agent(model_server, model, *options):
    env = {"MODEL": model.name, "MODEL_URL": model_server.url}
    return {"api": "acp", "command": [sys.executable, "-I", "-S", acp_agent.__file__, *options], "env": env}


def opencode(model_server, model):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{model_server.url}/v1", "apiKey": "none"}}
    config = {"provider": {"scripted": provider | {"models": {model.name: {}}}}, "model": f"scripted/{model.name}"}
    disabled = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    env = {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "OPENCODE_PURE": "1"}
    return {"api": "acp", "command": [OPENCODE, "acp"], "env": env | {f"OPENCODE_DISABLE_{it}": "1" for it in disabled}}


@pytest.fixture(scope="module")
def service(tmp_path_factory, gitea, model_server):
    with Service(tmp_path_factory.mktemp("agents"), gitea, model_server, sandbox=sandbox_for(model_server)) as service:
        yield service


def prepare(service, script, *options, agent=small_agent, choice="default", key=None, **settings):
    """A request or a yield may cancel the agent before or after it asks its model again, so scripts go by content."""
    name = f"agent{uuid4().hex[:6]}"
    task = service.prepare(script=script, model=f"{name}/{choice}", **settings)
    provider = agent(service.model_server, task.model, *options) | {"api_key_env": key}
    service.settings["providers"][name] = provider
    service.configure(service.settings)
    return task


def on(*rules):
    def script(request):
        if not request.tools:
            return say("A title")
        return next((answer for words, answer in rules if words in request.last), say("Waiting."))

    return script


def entries(task, conversation=1):
    return task.service.complete(task.service.client.entries(task.status, conversation, 0))


def bash(command):
    return call("bash", command=command, description="A step")


@pytest.mark.parametrize(
    "agent",
    [small_agent, pytest.param(opencode, marks=pytest.mark.skipif(not OPENCODE, reason="set A2D2_TEST_OPENCODE"))],
)
def test_an_agent_takes_an_issue_through_a_review_a_rotation_and_a_crash_to_a_pull_request(service, agent):
    if agent is opencode:
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this as docs/development.md says."
    hold = json.loads(HOLD.calls[0].arguments)["command"]
    script = on(
        ("Write the handoff", HANDOFF),
        ("interrupted", call("a2d2_open_pull_request", title="Mend the total", body="It was wrong.")),
        (HANDOFF.text, bash(f"echo once >> ~/runs; {hold}")),
        ("Current stage: build", bash(f"echo right > total.txt; {hold}")),
        ("Current stage: plan", reply("Plan: write it.", call("a2d2_goto_stage", stage="build"))),
        ("released", bash("sleep 5")),
    )
    task = prepare(service, script, agent=agent, stages=PLAN_AND_BUILD, reviews="always").start()

    task.review("r1")
    task.send("approve")
    task.holds()
    task.until(holds=lambda status: status.tool and "total.txt" in status.tool.summary)
    task.send("rotate")
    task.release()
    task.until(holds=lambda status: status.conversation.number == 2 or status.review)
    if task.status.review:
        task.send("approve")
    task.until(holds=lambda status: status.tool and "runs" in status.tool.summary)
    task.holds()
    service.kill_worker()
    task.until(holds=lambda status: status.pull_request, timeout=120)
    task.delivered()

    assert (task.clone.with_name("home") / "runs").read_text() == "once\n"
    restored = next(request for request in task.model.requests if request.tools and "interrupted" in request.last)
    assert "Totals are wrong" in restored.text
    assert "Totals are wrong" not in restored.last
    assert "a2d2_work_report" in restored.tools
    assert not {"a2d2_bash", "a2d2_str_replace_editor", "a2d2_write", "a2d2_run_with_network"} & set(restored.tools)
    first = entries(task)
    assert [it.text for it in first if isinstance(it, Reply) and it.text] == ["Plan: write it.", HANDOFF.text]
    assert [(it.tool, it.text.strip()) for it in first if isinstance(it, Result)][:2] == [
        ("goto_stage", "Requested; the answer follows."),
        ("execute", "released"),
    ]
    task.merge()
    assert task.project.read("main", "total.txt") == b"right\n"
    assert not task.model.violations
    if agent is small_agent:
        assert "model calls, tokens unknown" in task.project.pulls()[0].body
        assert "tokens unknown" in task.run("status").stdout


def test_an_agent_that_exits_loses_nothing_and_a_built_in_model_can_take_over(service):
    script = in_order(reply("Mending.", FIX), *[refuse(500, "Out of order.")] * 3, REST)
    task = prepare(service, script, "--forgetful", runtime={"max_failures": 1}).start()

    reason = task.until("blocked").reason
    assert "exited with code 7" in reason
    assert "Out of order." in reason
    (afresh,) = [message.text for message in task.model.requests[2].messages]
    assert all(words in afresh for words in ("How you work", "Totals are wrong", "Mending.", "echo right > total.txt"))

    task.send("set", model=task.route)
    task.send("resume")
    task.until("waiting-human")
    assert [message.role for message in task.model.requests[-1].messages][-2:] == ["assistant", "tool"]
    assert (task.clone / "total.txt").read_text() == "right\n"
    assert not task.model.violations


def test_what_an_agent_reports_is_billed_and_its_prompts_count_against_the_budget(service):
    script = on(("Current stage", ASK), ("The grand one", ASK))
    task = prepare(service, script, "--metered", choice="second", budget={"task_calls": 2}).start()
    task.until("waiting-human")
    task.send("say", text="The grand one.")
    task.until("waiting-human", lambda status: status.spend.calls == 2)
    task.send("say", text="As I said.")

    status = task.until("blocked")
    assert "its budget is 2" in status.reason
    spend = status.spend
    assert (spend.calls, spend.unreported, spend.input_tokens, spend.usd) == (2, 0, 200, 0.5)
    assert status.conversation.context_tokens >= 5000
    assert task.model.requests[0].system == "You are the second model."


def test_an_agent_gets_its_login_from_the_secrets_file(service):
    service.save_secret("AGENT_KEY", "stale")
    task = prepare(service, on(("Current stage", ASK)), "--locked", key="AGENT_KEY").start()
    assert "is not logged in" in task.until("blocked").reason

    service.save_secret("AGENT_KEY", "open-sesame")
    task.send("resume")

    assert task.until("waiting-human").spend.calls == 1


def test_an_agent_answers_a_consult(service):
    moves = [{"move": "continue", "reason": "Go on."}, {"move": "compact", "reason": "It is long."}]
    opinion = {"position": "road", "summary": "It asked.", "stage_finished": False, "next_stage": None}
    script = on(("stage_finished", say(json.dumps(opinion | {"suggestions": moves}))), ("Current stage", ASK))
    task = prepare(service, script).start()
    task.until("waiting-human")

    assert "It asked." in task.run("next").stdout
    assert "Which total?" in task.model.requests[-1].last


def test_start_refuses_an_agent_that_is_not_installed(service):
    task = prepare(service, on(), agent=lambda *_: {"api": "acp", "command": ["no-such-agent"]})

    assert "`no-such-agent`, which is not on the PATH" in task.refused("start", "--detach")


def test_models_tries_agents_and_doctor_looks_for_them(tmp_path, model_server):
    a2d2, model = A2d2(tmp_path), model_server.add(in_order(say("ready")))
    providers = {"small": small_agent(model_server, model), "absent": {"api": "acp", "command": ["no-such-agent"]}}
    roles = {"ceo": ["small/default"], "engineer": ["absent/default"], "reviewer": ["small/third"]}
    a2d2.configure({"providers": providers, "roles": roles, "sandbox": sandbox_for(model_server)})

    ceo, engineer, reviewer, _ = a2d2.json("models", "--test", check=False)

    assert (ceo["trial"]["outcome"], ceo["price"]) == ("ok", None)
    assert "not on the PATH" in engineer["trial"]["cause"]
    assert "has no model `third`" in reviewer["trial"]["cause"]
    assert "no-such-agent" in a2d2.run("doctor", check=False).stdout


def test_without_the_extra_the_message_names_it(tmp_path, monkeypatch):
    a2d2 = A2d2(tmp_path)
    a2d2.configure({"providers": {"mine": {"api": "acp", "command": ["sh"]}}, "model": "mine/default"})
    settings = load_settings(a2d2.home)
    (route,) = routes_for("ceo", settings, Secrets(a2d2.home))
    monkeypatch.setattr(checks, "find_spec", lambda _: None)

    with pytest.raises(Problem, match=r"`agents` extra.*\[agents\]"):
        checks.check_agent(route, settings.sandbox, os.defpath)


@pytest.mark.parametrize(
    ("provider", "fault"),
    [
        ({"api": "acp"}, "command"),
        ({"api": "openai"}, "base_url"),
        ({"api": "openai", "base_url": "http://127.0.0.1", "command": ["sh"]}, "only for `api: acp`"),
    ],
)
def test_a_provider_needs_the_settings_of_its_kind(tmp_path, provider, fault):
    a2d2 = A2d2(tmp_path)
    a2d2.configure({"providers": {"mine": provider}})

    with pytest.raises(Problem, match=fault):
        load_settings(a2d2.home)
