from hypothesis import settings

pytest_plugins = [
    "tests.support.forge_fixtures",
    "tests.support.model.fixtures",
    "tests.support.postgres",
    "tests.support.product",
]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
