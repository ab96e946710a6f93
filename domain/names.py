"""The names that clients and workers must agree on, and one timeout."""

from datetime import timedelta

TASK_QUEUE = "a2d2"

WORKFLOW_TASK_TIMEOUT = timedelta(seconds=4)
"""How long a workflow stalls if its worker dies during a workflow task. A replay of its history must fit in it.

A watch, which may serve a thousand tasks, keeps Temporal's own 10 s.
"""

TASK_WORKFLOW = "task"
SIDE_CONVERSATION_WORKFLOW = "aside"
WATCH_WORKFLOW = "watch"
PREFLIGHT_WORKFLOW = "admission"
QUEUE_WORKFLOW = "queue"

STATUS = "status"
"""The key of a task's memo, and the query that returns the same."""

WAKE_UP = "ring"
"""The signal that tells a task or a queue to read the forge again."""

SUBSCRIBE = "subscribe"
"""The signal that tells a watch which issues and pull requests a task follows."""

ANSWER = "answer"
"""The signal that tells a task the result of one of its side conversations."""

HOLDUP = "holdup"
"""The signal that tells a task that a side conversation is delayed by a rate limit or an outage, or no longer is."""

WATCH_COMMANDS = "stand"
"""The signal that tells a watch to take commands on any issue, or with null to stop."""

POLL_RESULT = "news"
"""The signal with which a watch's own activity tells it what changed."""

FINISHED = "finished"
"""The signal that tells a task that one of its subtasks is over."""

SHARED_RESUME = "shared-resume"
"""The signal that tells a task that another with the same budget was resumed, and with what new totals."""

NEED = "need"
"""The signal that tells a queue whether one of its tasks wants a slot."""

GRANT = "grant"
"""The signal that gives a task a slot."""
