pytest_plugins = [
    "tests.support.forge_fixtures",
    "tests.support.model.fixtures",
    "tests.support.product",
]
