"""Tasks whose turns run in another coding agent."""

import json
import os
import sys
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from a2d2.adapters.acp import checks
from a2d2.adapters.acp.failures import AgentError, explain
from a2d2.adapters.models.routes import routes_for
from a2d2.config.loading import load_settings
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import BadCredentials, Fault, Problem, RateLimited, Unavailable
from a2d2.domain.transcript import Reply, Result
from tests.support import acp_agent
from tests.support.installed import A2d2
from tests.support.model.answers import call, in_order, refuse, reply, say
from tests.support.pictures import GREEN, RED, colours, picture
from tests.support.product import FIX, HANDOFF, HOLD, PLAN_AND_BUILD, REST, Service
from tests.support.waiting import wait_until

SANDBOX = {"read": [acp_agent.__file__, sys.prefix, sys.base_prefix]}
ASK = call("a2d2_ask_user_question", question="Which total?")


def sandbox_for(model_server):
    return SANDBOX | {"allow": [f"127.0.0.1:{model_server.server_port}"]}


def small_agent(model_server, model, *options):
    env = {"MODEL": model.name, "MODEL_URL": model_server.url}
    return {"api": "acp", "command": [sys.executable, "-I", "-S", acp_agent.__file__, *options], "env": env}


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


def as_packaged(service, name, script):
    """A task for a packaged provider, with the small agent in place of its program."""
    task = service.prepare(script=script, model=f"{name}/default")
    program = small_agent(service.model_server, task.model, f"--{name.removesuffix('-code')}")
    service.settings["providers"][name] = {"command": program["command"], "env": program["env"]}
    service.restore_settings()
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


def test_an_agent_takes_an_issue_through_a_review_a_rotation_and_a_crash_to_a_pull_request(service):
    hold = json.loads(HOLD.calls[0].arguments)["command"]
    script = on(
        ("Write the handoff", HANDOFF),
        ("interrupted", call("a2d2_open_pull_request", title="Mend the total", body="It was wrong.")),
        (HANDOFF.text, bash(f"echo once >> ~/runs; {hold}")),
        ("Current stage: build", bash(f"echo right > total.txt; {hold}")),
        ("Current stage: plan", reply("Plan: write it.", call("a2d2_goto_stage", stage="build"))),
        ("released", bash("sleep 5")),
    )
    task = prepare(service, script, stages=PLAN_AND_BUILD, reviews="always").start()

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


@pytest.mark.parametrize(
    ("name", "variable", "usd"),
    [
        ("claude-code", "ANTHROPIC_API_KEY", 0.25),
        ("codex", "OPENAI_API_KEY", (600 * 2.5 + 400 * 1.25 + 100 * 10) / 1e6),
        ("gemini", "GEMINI_API_KEY", None),
    ],
)
def test_a_packaged_agent_needs_only_a_key_and_each_call_is_shown_once_and_billed(service, name, variable, usd):
    hold = bash(json.loads(HOLD.calls[0].arguments)["command"])
    task = as_packaged(service, name, on(("Current stage", hold), ("released", ASK)))
    service.save_secret(variable, "a-working-key")
    task.start()

    task.until(holds=lambda status: status.tool and "held" in status.tool.summary)
    task.release()
    spend = task.until("waiting-human", lambda status: status.spend.usd).spend

    results = [(it.tool, it.text.strip()) for it in entries(task) if isinstance(it, Result)]
    assert results == [("execute", "released"), ("ask_user_question", "Requested; the answer follows.")]
    assert "held" in next(it for it in entries(task) if isinstance(it, Reply)).calls[0].arguments
    assert usd is None or spend.usd == pytest.approx(usd)
    assert (task.clone.with_name("home") / next(iter(load_settings(service.home).providers[name].files))).exists()


def test_a_subscription_costs_no_dollars_and_its_limit_is_waited_out(service):
    task = as_packaged(service, "claude-code", on(("Current stage", ASK), ("The grand", refuse(429, retry_after=7200))))
    service.save_secret("CLAUDE_CODE_OAUTH_TOKEN", "a-working-token")
    assert "budget.task_calls" in task.run("start", "--detach").stderr
    task.until("waiting-human")
    task.send("say", text="The grand one.")

    status = task.until("waiting-event")
    assert "5-hour limit" in status.reason
    assert (status.spend.calls, status.spend.input_tokens, status.spend.usd) == (2, 100, None)
    assert "Traceback" not in "".join(log.read_text() for log in service.home.path.rglob("*.log"))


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
    a2d2 = A2d2(tmp_path)
    calling, talking = model_server.add(on(("report_ready", call("a2d2_report_ready")))), model_server.add(on())
    providers = {
        "small": small_agent(model_server, calling),
        "absent": {"api": "acp", "command": ["no-such-agent"]},
        "talking": small_agent(model_server, talking),
        "untrusting": small_agent(model_server, talking, "--gemini"),
        "limited": small_agent(model_server, model_server.add(lambda _: refuse(429)), "--codex"),
        "codex": {"command": ["no-such-agent"]},
    }
    routes = ["small/third", "talking/default", "untrusting/second", "limited/default", "codex/default"]
    roles = {"ceo": ["small/default"], "engineer": ["absent/default"], "reviewer": routes}
    a2d2.configure({"providers": providers, "roles": roles, "sandbox": sandbox_for(model_server)})
    a2d2.save_secret("OPENAI_API_KEY", "a-working-key")

    offers = a2d2.json("models", "--test", check=False)

    causes = {offer["route"]: offer["trial"]["cause"] for offer in offers}
    assert (offers[0]["trial"]["outcome"], offers[0]["price"]) == ("ok", None)
    assert "not on the PATH" in causes["absent/default"]
    assert "has no model `third`" in causes["small/third"]
    assert "did not call a2d2's tool" in causes["talking/default"]
    assert "did not load a2d2's tools" in causes["untrusting/second"]
    assert "is rate limited" in causes["limited/default"]
    assert "npm install -g @agentclientprotocol/codex-acp" in causes["codex/default"]
    assert {offer["route"] for offer in a2d2.json("models", "--model", "gemini/default")} == {"gemini/default"}
    assert "no-such-agent" in a2d2.run("doctor", check=False).stdout


@pytest.fixture
def user(tmp_path, monkeypatch):
    a2d2 = A2d2(tmp_path)
    for provider in load_settings(a2d2.home).providers.values():
        for variable in provider.key_variables:
            monkeypatch.delenv(variable, raising=False)
    return a2d2


def route_of(user, name):
    return routes_for("ceo", load_settings(user.home), Secrets(user.home), route=name)[0]


def test_an_agent_gets_one_login_and_the_message_says_how_to_make_one(user):
    def variable(name):
        route = route_of(user, name)
        return route.provider.key_variable(Secrets(user.home).get, route.model)

    with pytest.raises(BadCredentials, match=r"CLAUDE_CODE_OAUTH_TOKEN or ANTHROPIC_API_KEY.*claude setup-token"):
        variable("claude-code/default")
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"):
        user.save_secret(name, "a-working-key")

    assert variable("claude-code/default") == "CLAUDE_CODE_OAUTH_TOKEN"
    assert variable("opencode/default") == "ANTHROPIC_API_KEY"
    assert variable("opencode/openai/gpt-4o") == "OPENAI_API_KEY"


def test_a_provider_of_the_users_may_have_a_packaged_agents_name(user):
    own = {"gemini": {"api": "openai", "base_url": "http://127.0.0.1"}, "opencode": {"api": "acp", "command": ["sh"]}}
    user.configure({"providers": own})

    assert not route_of(user, "gemini/flash").provider.external
    assert not route_of(user, "opencode/default").provider.key_variables


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (AgentError(said="Rate limit exceeded.", code=429), RateLimited),
        (AgentError(said="Usage limit", code=-32003, resets_at=datetime.now(UTC) + timedelta(days=1)), RateLimited),
        (AgentError(said="Spend limit", code=-32003), BadCredentials),
        (AgentError(said="API key not valid.", code=400), BadCredentials),
        (AgentError(said="API Error: 503", code=-32603, kind="server_error"), Unavailable),
        (AgentError(said="unexpected status 503 Service Unavailable"), Unavailable),
        (AgentError(said="Unknown stream execution error.", code=500), Fault),
    ],
)
def test_an_agents_error_says_whether_waiting_is_enough(user, error, kind):
    user.save_secret("CODEX_API_KEY", "a-working-key")

    assert type(explain(error, route_of(user, "codex/default"), Secrets(user.home))) is kind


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
        ({"api": "acp", "command": ["sh"], "files": {"../x": ""}}, "inside the agent's home"),
    ],
)
def test_a_provider_needs_the_settings_of_its_kind(tmp_path, provider, fault):
    a2d2 = A2d2(tmp_path)
    a2d2.configure({"providers": {"mine": provider}})

    with pytest.raises(Problem, match=fault):
        load_settings(a2d2.home)


@pytest.mark.parametrize("options", [["--sees"], []], ids=["it takes images", "it takes none"])
def test_an_agent_gets_each_image_once_if_it_takes_any(service, options):
    task = prepare(service, on(("And this", ASK), ("Mend them", ASK)), *options)
    task.project.upload(task.number, picture(RED))
    task.start().rests(1)

    task.send("say", text=f"And this: {service.client.attach(picture(GREEN), 'new.png')}")

    request = wait_until(lambda: next((each for each in task.model.requests if "And this" in each.last), None))
    assert colours(request) == ([RED, GREEN] if options else [])
    assert ("You cannot see the image new.png" in request.last) == (not options)
