"""Waiting on a condition instead of on the clock."""

import inspect
import time

import pytest


def wait_until(condition, timeout=60):
    """Returns the first true value that `condition()` gives."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"Still false after {timeout} s: {inspect.getsource(condition).strip()}")
        time.sleep(0.05)
    return value
