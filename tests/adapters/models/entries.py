"""Short ways to write a transcript."""

from a2d2.domain.transcript import Message, Result, ToolSpec

SCHEMA = {
    "type": "object",
    "properties": {"command": {"type": "string"}, "timeout": {"type": "integer"}},
    "required": ["command"],
}
TOOLS = [ToolSpec(name="bash", description="Run a command.", parameters=SCHEMA)]


def told(text):
    return Message(id="message", text=text)


def results(reply, text="ok"):
    return [Result(call_id=call.id, tool=call.name, text=text) for call in reply.calls]


async def step(chat, history, output="ok"):
    """Ask, and add the reply and its results to the history."""
    reply = await chat.ask(history, TOOLS)
    history += [reply, *results(reply, output)]
    return reply
