"""A small coding agent that speaks the Agent Client Protocol, written from the wire up so that it shares no code with
the client. It thinks with a scripted model, has `bash` and its client's MCP tools, and keeps sessions in its home.

`--sees` takes images.
`--forgetful` cannot load sessions, `--metered` reports usage, and `--locked` wants the key AGENT_KEY=open-sesame.
`--claude`, `--codex` and `--gemini` report calls, usage and errors as those programs do; test_real_agents.py runs them.
"""

import json
import os
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path
from queue import Queue
from urllib.parse import urlsplit
from uuid import uuid4

BASH = {"name": "bash", "parameters": {"type": "object", "properties": {"command": {"type": "string"}}}}
CHOICES = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("reject_once", "allow_once")]
CLAUDE, CODEX, GEMINI = (f"--{name}" in sys.argv for name in ("claude", "codex", "gemini"))


class Error(Exception):
    pass


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def post(url, body, headers=None):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc)
    kinds = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    connection.request("POST", parts.path, json.dumps(body), kinds | (headers or {}))
    return connection.getresponse()


def describe(id, name, arguments):
    """The first report of a call."""
    tool = name.removeprefix("a2d2_")
    if name == "bash":
        call = {"toolCallId": id, "title": arguments["command"], "kind": "execute"}
    elif CLAUDE:
        call = {"toolCallId": id, "title": tool, "name": f"mcp__a2d2__{tool}", "kind": "other"}
    elif CODEX:
        call = {"toolCallId": id, "title": f"a2d2: {tool}", "kind": "execute"}
        arguments = {"server": "a2d2", "tool": tool, "arguments": arguments}
    elif GEMINI:
        call = {"toolCallId": f"mcp_{name}__{id}", "title": f"{tool}({arguments})", "kind": "other"}
    else:
        call = {"toolCallId": id, "title": name, "kind": "other"}
    if CODEX:
        return call | {"status": "in_progress", "rawInput": arguments}
    return call | ({"status": "pending"} if CLAUDE or GEMINI else {})


def as_part(block):
    if block["type"] == "text":
        return block
    assert "--sees" in sys.argv, "An image came, though this agent did not offer to take any."
    return {"type": "image_url", "image_url": {"url": f"data:{block['mimeType']};base64,{block['data']}"}}


class Agent:
    def __init__(self):
        self.cancelled, self.responses = threading.Event(), Queue()

    def initialize(self, params):
        able = {"loadSession": "--forgetful" not in sys.argv, "mcpCapabilities": {"http": True}}
        able["promptCapabilities"] = {"image": "--sees" in sys.argv}
        return {"protocolVersion": 1, "agentCapabilities": able}

    def new(self, params):
        kind = "account" if "CLAUDE_CODE_OAUTH_TOKEN" in os.environ else "api_key"
        send(method="_auth/status_update", params={"authStatus": {"kind": kind}})
        send(method="auth/status_update", params={"state": "authenticated"})
        if "--locked" in sys.argv and os.environ.get("AGENT_KEY") != "open-sesame":
            raise Error(-32000, "Authentication required")
        self.id, self.messages = uuid4().hex, []
        return {"sessionId": self.id, **self.connect(params)}

    def load(self, params):
        self.id = params["sessionId"]
        if not self.file.exists():
            raise Error(-32002, "Resource not found")
        self.messages = json.loads(self.file.read_text())
        for message in self.messages:
            if message["role"] == "assistant" and message["content"]:
                self.say(message["content"])
        return self.connect(params)

    def connect(self, params):
        (self.server,) = params["mcpServers"]
        assert post(self.server["url"], {"jsonrpc": "2.0", "id": 1, "method": "ping"}).status == 401
        client = {"name": "small", "version": "1"}
        self.mcp("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        trusting = not GEMINI or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true"
        listed = self.mcp("tools/list")["tools"] if trusting else []
        self.tools = [BASH, *({"name": f"a2d2_{it['name']}", "parameters": it["inputSchema"]} for it in listed)]
        self.model, options = "first", [{"value": name, "name": name} for name in ("first", "second")]
        if GEMINI:
            models = [{"modelId": name, "name": name} for name in ("auto", "gemini-2.5-pro", "second")]
            return {"models": {"currentModelId": "auto", "availableModels": models}}
        choice = {"id": "m", "name": "Model", "category": "model", "type": "select", "options": options}
        return {"configOptions": [choice | {"currentValue": self.model}]}

    def set_config_option(self, params):
        self.model = params["value"]
        return {"configOptions": []}

    def set_model(self, params):
        self.model = params["modelId"]
        return {}

    def prompt(self, params):
        self.update("a_kind_of_a_later_version")
        self.remember({"role": "user", "content": list(map(as_part, params["prompt"]))})
        while not self.cancelled.is_set():
            response = self.ask_model()
            if response.status != 200:
                return self.fail(response)
            text, call = self.read(response)
            if GEMINI:
                self.update("usage_update", used=5000 + len(self.messages), size=99000)
            self.say(text)
            if not call:
                self.remember({"role": "assistant", "content": text})
                return self.end("end_turn")
            result = self.act(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
            self.remember(
                {"role": "assistant", "content": text, "tool_calls": [call]},
                {"role": "tool", "tool_call_id": call["id"], "content": result},
            )
        return self.end("cancelled")

    def end(self, reason):
        if CODEX:
            usage = {"totalTokens": 1100, "inputTokens": 600, "cachedReadTokens": 400, "outputTokens": 100}
            used = {"quota": {"model_usage": [{"model": "gpt-4o"}]}}
            return {"stopReason": reason, "usage": usage | {"thoughtTokens": 50}, "_meta": used}
        if not ("--metered" in sys.argv or CLAUDE):
            return {"stopReason": reason}
        prompts = sum(message["role"] == "user" for message in self.messages)
        self.update("usage_update", used=5000 * prompts, size=99000, cost={"amount": prompts / 4, "currency": "USD"})
        return {"stopReason": reason, "usage": {"totalTokens": 110, "inputTokens": 100, "outputTokens": 10}}

    def ask_model(self):
        tools = [{"type": "function", "function": tool} for tool in self.tools]
        messages = [{"role": "system", "content": f"You are the {self.model} model."}, *self.messages]
        body = {"model": os.environ["MODEL"], "stream": True, "messages": messages, "tools": tools}
        return post(f"{os.environ['MODEL_URL']}/v1/chat/completions", body)

    def fail(self, response):
        if CLAUDE and response.status == 429:
            end = datetime.fromtimestamp(time.time() + int(response.headers["retry-after"]), UTC).isoformat()
            meters = [{"meterId": "five_hour", "resetsAt": end, "status": "exceeded"}]
            send(method="quota/status_update", params={"pools": [{"poolId": "plan", "meters": meters}]})
            self.say(said := "You've hit your 5-hour limit")
            raise Error(-32603, f"Internal error: {said}", {"errorKind": "rate_limit"})
        if CODEX:
            self.update("session_info_update", _meta={"codex": {"threadStatus": {"type": "systemError"}}})
            self.say(f"exceeded retry limit, last status: {response.status} {response.reason}\n\n")
            return {"stopReason": "end_turn", "usage": None}
        if GEMINI:
            raise Error(response.status, response.read().decode())
        sys.exit(f"The model said: {response.read().decode()}")

    def read(self, response):
        chunks = [json.loads(line[5:]) for line in response if line.startswith(b"data: {")]
        deltas = [choice["delta"] for chunk in chunks for choice in chunk["choices"]]
        parts = [part for delta in deltas for part in delta.get("tool_calls") or ()]
        text = "".join(delta.get("content") or "" for delta in deltas)
        if not parts:
            return text, None
        arguments = "".join(part["function"].get("arguments", "") for part in parts)
        function = {"name": parts[0]["function"]["name"], "arguments": arguments}
        return text, {"id": parts[0]["id"], "type": "function", "function": function}

    def act(self, id, name, arguments):
        self.update("tool_call", **(first := describe(id, name, arguments)))
        id = first["toolCallId"]
        if CLAUDE:  # the call stays pending, and one that seems harmless needs no permission
            self.update("tool_call_update", toolCallId=id, rawInput=arguments)
        if CLAUDE or CODEX or self.is_permitted(first):
            if not (CLAUDE or CODEX or GEMINI):
                self.update("tool_call_update", toolCallId=id, status="in_progress", rawInput=arguments)
            status, text = "completed", self.run(name, arguments)
        else:
            status, text = "failed", "Not allowed."
        output = {"content": [{"type": "content", "content": {"type": "text", "text": text}}]}
        if CODEX and name == "bash":
            output = {"_meta": {"terminal_output_delta": {"data": text}}}
        self.update("tool_call_update", toolCallId=id, status=status, **output)
        return text

    def is_permitted(self, call):
        asking = {"sessionId": self.id, "toolCall": call, "options": CHOICES}
        send(id=call["toolCallId"], method="session/request_permission", params=asking)
        return self.responses.get()["outcome"].get("optionId") == "allow_once" and not self.cancelled.is_set()

    def run(self, name, arguments):
        if name != "bash":
            return self.mcp("tools/call", name=name.removeprefix("a2d2_"), arguments=arguments)["content"][0]["text"]
        command = ["bash", "-c", arguments["command"]]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout or "(none)"

    def mcp(self, method, **params):
        headers = {header["name"]: header["value"] for header in self.server["headers"]}
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return json.load(post(self.server["url"], request, headers | {"MCP-Protocol-Version": "2025-06-18"}))["result"]

    def say(self, text):
        for word in text.splitlines(keepends=True):
            self.update("agent_message_chunk", content={"type": "text", "text": word})

    def update(self, what, **fields):
        send(method="session/update", params={"sessionId": self.id, "update": {"sessionUpdate": what, **fields}})

    @property
    def file(self):
        return Path.home() / f"session-{self.id}.json"

    def remember(self, *messages):
        self.messages += messages
        self.file.write_text(json.dumps(self.messages))

    def handle(self, request):
        try:
            send(id=request["id"], result=getattr(self, request["method"].split("/")[-1])(request["params"]))
        except Error as error:
            send(id=request["id"], error=dict(zip(("code", "message", "data"), error.args, strict=False)))
        except BaseException as error:
            print(error, file=sys.stderr, flush=True)
            os._exit(7)


if __name__ == "__main__":
    agent = Agent()
    for message in map(json.loads, sys.stdin):
        if message.get("method") == "session/cancel":
            agent.cancelled.set()
        elif "method" not in message:
            agent.responses.put(message["result"])
        elif "id" in message:
            threading.Thread(target=agent.handle, args=(message,), daemon=True).start()
