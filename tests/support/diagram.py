"""The state diagram of docs/architecture.md, drawn from the table that the product uses."""

from a2d2.domain.task.states import STATES, State


def diagram():
    lines = ["flowchart TD"]
    for index, row in enumerate(STATES):
        otherwise = f"q{index + 1}" if index + 1 < len(STATES) else _node(State.RUNNING)
        lines += [f'  q{index}("{row.when}?") -- yes --> {_node(row.state)}', f"  q{index} -- no --> {otherwise}"]
    return "\n".join(["```mermaid", *lines, "```"])


def _node(state):
    return f'{state.name.lower()}["{state}"]'
