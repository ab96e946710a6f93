pytest_plugins = [
    "tests.support.model.fixtures",
]
