"""The packaged agents' real programs, each told nothing but a key and the scripted model's address. Opt-in."""

import json
import os
import socket
from dataclasses import dataclass

import pytest

from a2d2.domain.transcript import Reply, Result
from tests.product.test_external_agents import entries
from tests.support.model.answers import call, refuse, reply, say
from tests.support.model.server import ModelServer
from tests.support.product import HANDOFF, HOLD, PLAN_AND_BUILD, Service

pytestmark = pytest.mark.skipif(not os.environ.get("A2D2_TEST_AGENTS"), reason="set A2D2_TEST_AGENTS=1")

KEY = "sk-scripted-0123456789"


@dataclass
class Program:
    name: str
    variable: str
    prefix: str
    """Of a2d2's tools."""
    shell: str

    def env(self, url):
        only_here = {"provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}}
        downloads = {f"OPENCODE_DISABLE_{it}": "1" for it in ("MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")}
        return {
            "claude-code": {"ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_MAX_RETRIES": "0"},
            "codex": {"CODEX_CONFIG": json.dumps({"openai_base_url": f"{url}/v1"})},
            "gemini": {"GOOGLE_GEMINI_BASE_URL": url},
            "opencode": {"OPENCODE_CONFIG_CONTENT": json.dumps(only_here), "OPENCODE_PURE": "1"} | downloads,
        }[self.name]

    def call(self, tool, **arguments):
        if self.name == "codex":
            return call("exec", input=f"text(await tools.{tool}({json.dumps(arguments)}))")
        return call(tool, **arguments)

    def task_call(self, tool, **arguments):
        return self.call(self.prefix + tool, **arguments)

    def run(self, command):
        if self.name == "codex":
            return self.call(self.shell, cmd=command, yield_time_ms=30_000)
        return self.call(self.shell, command=command, description="A step")


CLAUDE, CODEX, *_ = PROGRAMS = (
    Program("claude-code", "ANTHROPIC_API_KEY", "mcp__a2d2__", "Bash"),
    Program("codex", "OPENAI_API_KEY", "mcp__a2d2__", "exec_command"),
    Program("gemini", "GEMINI_API_KEY", "mcp_a2d2_", "run_shell_command"),
    Program("opencode", "ANTHROPIC_API_KEY", "a2d2_", "bash"),
)
each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)


class LatestModel(dict):
    """Answers to any name, since each agent chooses its own model."""

    def get(self, _):
        return list(self.values())[-1]


@pytest.fixture
def service(tmp_path, gitea):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this as docs/development.md says."
    with ModelServer() as server:

        class NoWebSocket(server.RequestHandlerClass):
            def do_GET(self):  # Codex tries one first, and falls back at once only on this status
                self.send_error(426)

        server.models, server.RequestHandlerClass = LatestModel(), NoWebSocket
        providers = {program.name: {"env": program.env(server.url)} for program in PROGRAMS}
        sandbox = {"allow": [f"127.0.0.1:{server.server_port}"]}
        with Service(tmp_path, gitea, server, providers=providers, sandbox=sandbox) as service:
            yield service


def news(request):
    """All since the last reply: agents add messages of their own after a2d2's."""
    replies = [index for index, message in enumerate(request.messages) if message.role == "assistant"]
    return "\n".join(message.text for message in request.messages[max(replies, default=-1) + 1 :])


def on(*rules):
    def script(request):
        if not request.tools:
            return say("A title")
        return next((answer for words, answer in rules if words in news(request)), say("Waiting."))

    return script


def start(service, program, script, **settings):
    task = service.prepare(script=script, model=None, models={}, window=10**6, **settings)
    return task.start("--model", f"{program.name}/default")


@each_program
def test_it_takes_an_issue_through_a_review_a_rotation_and_a_crash_to_a_merge(service, program):
    service.save_secret(program.variable, KEY)
    hold = json.loads(HOLD.calls[0].arguments)["command"]
    script = on(
        ("Write the handoff", HANDOFF),
        ("was interrupted", program.task_call("open_pull_request", title="Mend the total", body="It was wrong.")),
        (HANDOFF.text, program.run(f"echo once >> ~/runs; printenv PATH > ~/path; {hold}")),
        ("Current stage: build", program.run(f"echo right > total.txt; {hold}")),
        ("Current stage: plan", reply("Plan: write it.", program.task_call("goto_stage", stage="build"))),
        ("released", program.run("sleep 5")),
    )
    task = start(service, program, script, stages=PLAN_AND_BUILD, reviews="always")

    task.review("r1")
    task.send("approve")
    task.until(holds=lambda status: status.tool and "total.txt" in status.tool.summary)
    task.holds()
    task.send("rotate")
    task.release()
    task.until(holds=lambda status: status.conversation.number == 2 or status.review, timeout=120)
    if task.status.review:
        task.send("approve")
    task.until(holds=lambda status: status.tool and "runs" in status.tool.summary)
    task.holds()
    service.kill_worker()
    task.until(holds=lambda status: status.pull_request, timeout=120)
    task.delivered()

    home = task.clone.with_name("home")
    assert (home / "runs").read_text() == "once\n"
    assert os.environ["PATH"].split(":")[0] in (home / "path").read_text()
    assert not [file for file in home.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]
    first = entries(task)
    assert [it.text for it in first if isinstance(it, Reply) and it.text] == ["Plan: write it.", HANDOFF.text]
    switch, command, *_ = (it for it in first if isinstance(it, Result))
    assert (switch.tool, switch.text) == ("goto_stage", "Requested; the answer follows.")
    assert "released" in command.text
    assert task.merge().spend.usd > 0
    assert task.project.read("main", "total.txt") == b"right\n"
    assert not task.model.violations
    assert "Traceback" not in "".join(log.read_text() for log in service.home.path.rglob("worker.log"))


@each_program
def test_its_trial_needs_a_working_key_and_a_call_of_a_tool(service, program):
    def trial(script):
        service.model_server.add(script, window=10**6)
        return service.json("models", "--test", "--model", f"{program.name}/default", check=False)[0]["trial"]

    service.save_secret(program.variable, KEY)

    assert trial(on(("MCP server `a2d2`", program.task_call("report_ready")))) == {"outcome": "ok", "cause": None}
    assert "did not call" in trial(on())["cause"]
    assert trial(lambda _: refuse(401, "The key is not valid."))["outcome"] == "refused"


def test_a_claude_subscription_costs_no_dollars_and_its_limit_is_waited_out(service):
    service.save_secret("ANTHROPIC_API_KEY", KEY)
    service.save_secret("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-scripted")
    ask, refused = on(("Current stage", CLAUDE.task_call("ask_user_question", question="Which total?"))), []

    def script(request):
        if refused or not request.tools:
            return ask(request)
        refused.append(resets_at := int(request.received_at) + 15)
        limit = {"status": "rejected", "reset": str(resets_at), "representative-claim": "five_hour"}
        return refuse(429, headers={f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()})

    task = start(service, CLAUDE, script)

    assert "5-hour limit" in task.until("waiting-event").reason
    spend = task.until("waiting-human").spend
    assert (spend.calls, spend.usd) == (2, None)
    assert task.model.requests[-1].received_at >= refused[0]
    assert task.model.requests[-1].headers["authorization"] == "Bearer sk-ant-oat01-scripted"


def test_a_rate_limit_that_codex_gives_as_a_reply_is_waited_out(service):
    service.save_secret(CODEX.variable, KEY)
    task = start(service, CODEX, lambda _: refuse(429))

    assert "is rate limited" in task.until("waiting-event", timeout=120).reason
