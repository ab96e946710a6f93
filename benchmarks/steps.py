"""Times a step, from a model's reply to the next request, in a2d2, in mini-swe-agent and in a bare loop.

The three take turns step by step, so whatever else the machine does, it does to all of them.
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from queue import Queue

import psutil

from a2d2.adapters.programs import cache_folder
from a2d2.adapters.service.record import running
from benchmarks.figures import report
from tests.adapters.forges.checkouts import LocalProject
from tests.support.installed import A2d2
from tests.support.loopback import LoopbackServer, Reply
from tests.support.model import chat_completions
from tests.support.model.answers import raw_call
from tests.support.model.request import Usage
from tests.support.product import BUILD

MINI = "mini-swe-agent==2.4.6"
RIVALS = Path(__file__).with_name("rivals")
OUTPUT_BYTES = 2000
WINDOW_STEPS = 40
PATIENCE_SECONDS = 120


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.steps", description=__doc__)
    parser.add_argument("--at", type=int, nargs="+", default=[100, 500, 1000], help="the steps to report")
    marks = parser.parse_args().at
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="a2d2-steps-")))
        bare, mini, ours = models = [stack.enter_context(InstantModel()) for _ in range(3)]
        stack.enter_context(rival(sys.executable, "bare.py", bare, folder))
        stack.enter_context(rival(python_with_mini(), "mini.py", mini, folder))
        a2d2 = stack.enter_context(A2d2(folder))
        start_task(a2d2, ours)
        for model in models:
            model.requests.get(timeout=PATIENCE_SECONDS)
        columns = []
        for step in range(1, max(marks) + 1):
            for model in models:
                model.take_step(step)
            if step in marks:
                columns.append(column(a2d2, *models))
        a2d2.run("end", "local#1", cwd=folder / "project")
    print(f"| | {' | '.join(f'step {mark:,}' for mark in sorted(marks))} |\n{'|---' * (len(marks) + 1)}|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(each[name] for each in columns)} |")
    report(f"\nEach time is the median of the {WINDOW_STEPS} steps up to there")


class InstantModel(LoopbackServer):
    """Asks for one command each time that it is let go. It reads no request, so it takes no time from the others."""

    def __init__(self):
        super().__init__()
        self.requests, self.replies = Queue(), Queue()
        self.seconds, self.size, self.streams = [], 0, False

    def answer(self, request):
        arrived = time.perf_counter()
        if not self.size:
            self.streams = bool(request.json().get("stream"))
        self.size = len(request.body)
        self.requests.put(arrived)
        return self.replies.get()

    def take_step(self, step):
        arguments = json.dumps({"command": f"printf '%0{OUTPUT_BYTES}d\\n' {step}"})
        reply = (streamed if self.streams else whole)(f"call_{step}", arguments, self.size // 4)
        began = time.perf_counter()
        self.replies.put(reply)
        self.seconds.append(self.requests.get(timeout=PATIENCE_SECONDS) - began)

    @property
    def milliseconds(self):
        return 1000 * statistics.median(self.seconds[-WINDOW_STEPS:])


def whole(call_id, arguments, tokens):
    call = {"id": call_id, "type": "function", "function": {"name": "bash", "arguments": arguments}}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [call]}}
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    body = {"id": call_id, "object": "chat.completion", "created": 1, "model": "gpt-4o", "choices": [choice]}
    return Reply(200, json.dumps(body | {"usage": usage}).encode(), {"Content-Type": "application/json"})


def streamed(call_id, arguments, tokens):
    request = {"model": "instant", "stream_options": {"include_usage": True}}
    events = chat_completions.stream(request, raw_call("bash", arguments, id=call_id), Usage(tokens, 0, 0, 10), 1)
    return Reply(200, "".join(events).encode(), {"Content-Type": "text/event-stream"})


def python_with_mini():
    folder = cache_folder() / "benchmarks" / MINI
    if not (folder / "bin" / "mini").exists():
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", MINI], check=True)
    return folder / "bin" / "python"


@contextmanager
def rival(python, script, model, folder):
    quiet = {"MSWEA_SILENT_STARTUP": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}  # or it downloads a price list
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)} | quiet
    with subprocess.Popen([python, RIVALS / script, f"{model.url}/v1"], cwd=folder, env=env) as process:
        try:
            yield
        finally:
            process.kill()


def start_task(a2d2, model):
    """With the journal and the sandbox as they come. Only the limits that would end the conversation are lifted."""
    endless = 10**9
    a2d2.configure(
        {
            "providers": {"instant": {"api": "openai", "base_url": f"{model.url}/v1"}},
            "model": "instant/instant",
            "models": {"instant/instant": {"context_window": endless, "price": {"input": 1.0, "output": 1.0}}},
            "stages": BUILD,
            "runtime": {"rotate_tokens": endless // 2},
            "budget": {"task_usd": endless, "task_calls": endless, "daily_usd": endless},
        }
    )
    project = LocalProject(a2d2.folder / "project")
    (project.folder / "issue.md").write_text("# Work\n")
    a2d2.run("start", "issue.md", "--detach", cwd=project.folder)


def column(a2d2, bare, mini, ours):
    with closing(sqlite3.connect(a2d2.home.journal_file)) as journal:
        [(journal_bytes,)] = journal.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return {
        "bare loop, ms": f"{bare.milliseconds:.0f}",
        "mini-swe-agent, ms": f"{mini.milliseconds:.0f}",
        "a2d2, ms": f"{ours.milliseconds:.0f}",
        "a2d2 as a share of mini-swe-agent": f"{ours.milliseconds / mini.milliseconds:.2f}",
        "journal, bytes for each of the transcript": f"{journal_bytes / bare.size:.2f}",
        "worker, MB": f"{psutil.Process(running(a2d2.home).pids.worker).memory_info().rss / 1e6:.0f}",
    }


if __name__ == "__main__":
    main()
