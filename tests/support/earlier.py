"""A `.dsh/` folder with one task in mid-work, in its third conversation."""

from a2d2.domain.documents.handoff_file import END, START


def handoff(source, hour, summary):
    front = f"version: 2\nsource: {source}\ntask: issue-1\ncreatedAt: 2026-12-03T0{hour}:00:00.000Z"
    return f"---\n{front}\n---\n\n- Stage: build\n\n{START}\n{summary}\n{END}\n"


EARLIER = {
    "a2d2/tasks/issue-1.yaml": """\
version: 2
id: issue-1
issue: {number: 1, mainSession: old-c}
name: Round totals
state: active
createdAt: 2026-12-03T00:15:00.000Z
sessions:
  - id: old-a
  - {id: old-b, handoffFrom: old-a}
  - {id: old-c, handoffFrom: old-b}
""",
    "a2d2/handoffs/old-a.md": handoff("old-a", 1, "Next: find the cause."),
    "a2d2/handoffs/old-b.md": handoff("old-b", 2, "Next: round once. API_KEY=a1b2c3d4e5f6a7b8"),
    "a2d2/SOUL.md": "Be frugal.\n",
    "a2d2/agents/engineer.md": "Use cents.\n",
    "task-stack/old-c.json": """{"version": 1, "sessionId": "old-c", "history": [], "stack": [
  {"id": "task-1", "description": "Round totals", "createdAt": "2026-12-03T02:20:00.000Z", "status": "active"}]}
""",
}
