"""The names that clients and workers must agree on."""

TASK_QUEUE = "a2d2"

TASK_WORKFLOW = "task"
ASIDE_WORKFLOW = "aside"
WATCH_WORKFLOW = "watch"
ADMISSION_WORKFLOW = "admission"

STATUS = "status"
"""The key of a task's memo, and the query that returns the same."""

RING = "ring"
"""The signal that tells a task to look at the forge again."""

SUBSCRIBE = "subscribe"
"""The signal that tells a watch what a task listens for."""

ANSWER = "answer"
"""The signal that tells a task what one of its asides came to."""
