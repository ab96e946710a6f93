import pkgutil
from importlib import import_module

import a2d2

# Programs that act when they are imported, and the demo's sample project.
LEFT_OUT = ("__main__", ".migrations.", ".demo.sample")


def test_every_module_imports():
    """Most are imported only when they are used, so a dependency that is too old would fail late."""
    for module in pkgutil.walk_packages(a2d2.__path__, "a2d2."):
        if not any(part in module.name for part in LEFT_OUT):
            import_module(module.name)
