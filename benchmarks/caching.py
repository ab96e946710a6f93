"""The share of input tokens that a provider's cache could serve over the demo's road, on each protocol."""

import json
import tempfile
import time

from a2d2.adapters.models.claude import NEWEST
from a2d2.interfaces.demo.provider import THINKING_SECONDS
from a2d2.interfaces.demo.script import Message, next_line
from tests.support.demo import Newcomer
from tests.support.model.answers import raw_call, reply
from tests.support.model.server import PROVIDERS, ModelServer


def main():
    print("| Protocol | Requests | Input tokens | Cached |\n|---|---|---|---|")
    rows = {api: (provider, None) for provider, api in PROVIDERS.items()}
    rows[f"anthropic, as {NEWEST}, which has no bootstrap"] = ("claude", NEWEST)
    for row, (provider, name) in rows.items():
        usages = play(provider, name)
        prompt, cached = sum(usage.prompt for usage in usages), sum(usage.cached for usage in usages)
        print(f"| {row} | {len(usages)} | {prompt:,} | {cached / prompt:.0%} |", flush=True)


def play(provider, name):
    with (
        tempfile.TemporaryDirectory(prefix="a2d2-caching-") as folder,
        ModelServer() as server,
        Newcomer(folder) as user,
    ):
        model = server.add(as_in_the_demo, name=name)
        user.configure({"providers": server.providers})
        user.run("demo", "--model", f"{provider}/{model.name}")
    return model.usages


def as_in_the_demo(request):
    time.sleep(THINKING_SECONDS)
    line = next_line([Message(role=message.role, content=message.text) for message in request.messages])
    return reply(line.say, *([raw_call(line.tool, json.dumps(line.arguments))] if line.tool else []))


if __name__ == "__main__":
    main()
