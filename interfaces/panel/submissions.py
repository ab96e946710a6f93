"""Carries out a form's submission once, however often the browser sends it."""

import asyncio
from collections.abc import Awaitable, Callable

from a2d2.domain.value import Value

SUBMISSION_HEADER = "Idempotency-Key"
RESULTS_KEPT = 100


class Submissions:
    def __init__(self) -> None:
        self._results: dict[str, asyncio.Future[Value]] = {}

    async def once(self, key: str | None, act: Callable[[], Awaitable[Value]]) -> Value:
        """Runs the action, or returns what it gave for that key. One that failed is run again."""
        if not key:
            return await act()
        result = self._results.get(key)
        if result is None or (result.done() and result.exception()):
            result = asyncio.ensure_future(act())
            self._results = dict([*self._results.items(), (key, result)][-RESULTS_KEPT:])
        return await asyncio.shield(result)  # a browser that hangs up must not stop it halfway
