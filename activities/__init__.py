"""Temporal activities: all I/O. `registry.py` declares them, and `context.py` gives them their clients."""
