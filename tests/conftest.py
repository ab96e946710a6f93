import signal

from hypothesis import settings

pytest_plugins = [
    "tests.support.forge_fixtures",
    "tests.support.model.fixtures",
    "tests.support.postgres",
    "tests.support.product",
]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
