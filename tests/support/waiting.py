"""Waiting on a condition instead of on the clock."""

import inspect
import time

import pytest


def wait_until(condition, timeout=60):
    """Returns the first true value that `condition()` gives.

    It asks less often as the wait grows, since asking takes processor time from what is awaited.
    """
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        if waited > timeout:
            pytest.fail(f"Still false after {timeout} s: {inspect.getsource(condition).strip()}")
        time.sleep(min(0.05 + waited / 10, 0.25))
    return value
