"""The least that an agent can do in a step. Its argument is the model's address."""

import json
import subprocess
import sys

import httpx

messages = [{"role": "user", "content": "Work."}]
with httpx.Client(base_url=sys.argv[1], timeout=None) as client:
    while True:
        reply = client.post("/chat/completions", json={"model": "instant", "messages": messages}).json()
        messages.append(message := reply["choices"][0]["message"])
        for call in message["tool_calls"]:
            command = json.loads(call["function"]["arguments"])["command"]
            output = subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
