"""A figure means little without the machine's state, so each is printed with it."""

import os


def report(figure):
    print(f"{figure}. Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.", flush=True)
