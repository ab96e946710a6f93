"""Sample data that is kept beside the checkout. A test that needs it is skipped where it is absent."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data"


def shared_data(name):
    """The path of one file or folder of it."""
    if not (FOLDER / name).exists():
        pytest.skip(f"The sample data {name} is not in {FOLDER}.")
    return FOLDER / name
