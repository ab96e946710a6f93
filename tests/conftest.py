import signal

from hypothesis import settings

from tests.support.installed import A2d2

pytest_plugins = [
    "tests.support.forge_fixtures",
    "tests.support.model.fixtures",
    "tests.support.postgres",
    "tests.support.product",
]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# The folders with the longest tests come first, so that the short ones even out the workers at the end.
LONGEST_FIRST = ("product", "panel", "upgrades", "workspace", "forges")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Also run the tests that are marked slow.")


def pytest_collection_modifyitems(config, items):
    named = {(config.invocation_params.dir / argument.partition("::")[0]).resolve() for argument in config.args}
    slow = [item for item in items if item.get_closest_marker("slow")]
    left_out = [] if config.getoption("all") else [item for item in slow if item.path not in named]
    config.hook.pytest_deselected(items=left_out)
    slow_files = {item.path for item in slow if item not in left_out}

    def rank(item):
        folder = item.path.parent.name
        return item.path not in slow_files, (*LONGEST_FIRST, folder).index(folder)

    items[:] = sorted((item for item in items if item not in left_out), key=rank)


def pytest_configure():
    A2d2.preloads = True
    # A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
